"""The key formats that services issue, which are secrets wherever they appear."""

import re

# Each is followed by a random string. They are grouped by the kind of service.
PREFIXES = """
    sk- sk_ pk-helicone- hf_ api_org_ gsk_ xai- pplx- fw_ r8_ tgp_v1_ tvly- nvapi- csk- csk_ rpa_
    lsv2_ pcsk_ e2b_ fc- ak_ oak_ uak_ dtn_ bb_live_ bb_test_ wandb_v1_ apify_api_ b10_ pylf_v
    ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gloas- gldt- glrt- glrtr- glcbt- glptt- glft- glimt-
    glagent- glwt- glsoat- glffct- sgp_ squ_ sqa_ sqp_ bkua_ bkur_ bktx_ bkaa_ bkar_ bkct_ bkcqt_
    bkaj_ bkjat_ bkpt_ bkrt_ bktr_ bkat_ bkpat_ bkps_
    npm_ pypi-Ag rubygems_ CLOJARS_ cio_tp_ dckr_pat_ dckr_oat_
    AIza GOCSPX- ya29. ABSK bedrock-api-key- dop_v1_ doo_v1_ dor_v1_ cfut_ cfat_ cfk_ HRKU- nfp_
    vcp_ vca_ vcr_ vci_ vck_ fm1r_ fm1a_ fm2_ fo1_ pul- sb_secret_ sbp_ napi_ xau_ xao_ signkey-
    tr_dev_ tr_stg_ tr_prod_ tr_preview_ tr_pat_ unkey_ ory_
    hvs. hvb. hvr. dp.st. dp.pt. dp.ct. dp.sa. dp.said. dp.scim. dp.audit. ops_eyJ AGE-SECRET-KEY-
    xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxe. xapp- xwfp- SG. re_ key- secret_ ntn_ lin_api_
    lin_oauth_ ATATT PMAK- PMAT- figd_
    rk_live_ rk_test_ whsec_ shpat_ shppa_ shpca_ shpss_ sq0atp- sq0csp- sq0csb- polar_ pdl_
    sntryu_ sntrys_ glsa_ glc_ NRAK- ddapp_ phx_ phs_ xaat- xapt- sk.eyJ
"""

_BODY = r"[\w+/=~-]{12,}+(?:(?:\.\w\w)?\.[\w+/=~-]{6,}+)*"
# Formats that have no prefix, or whose prefix also begins ordinary words.
_SHAPES = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}",  # AWS
    r"eyJ[\w-]{7,2048}+\.[\w-]{8,}+\.[\w-]{8,}+",  # JSON Web Token
    r"(?:bot)?\d{5,16}:AA[\w-]{30,}|(?:bot)?\d{5,16}:[\w-]{34,35}(?!-)",  # Telegram
    r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,38}",  # Discord
    r"hooks\.slack\.com/(?:services|workflows)/[\w/]{30,}",
    r"[\w~.-]{3}\dQ~[\w~.-]{31,34}",  # Microsoft Entra
    r"[A-Za-z0-9]{75,76}AZDO[A-Za-z0-9]{4,5}",  # Azure DevOps
    r"AAAA[\w-]{7}:[\w-]{140}",  # Firebase
    r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}",  # Terraform
    r"[0-9a-f]{32}-us\d{1,2}",  # Mailchimp
    r"[A-Za-z0-9]{36}NRAL",  # New Relic
    r"dapi[0-9a-f]{32}(?:-\d)?",  # Databricks
    r"(?:pat[A-Za-z0-9]{14}\.|[\w:-]{3,80}\|01)[0-9a-f]{64,}",  # Airtable, Convex
    r"0\.[0-9a-f-]{36}\.[A-Za-z0-9]{20,}:[\w+/]{20,}=*",  # Bitwarden
    r"dt0[a-z]\d\d\.[A-Z0-9]{8,}\.[A-Z0-9]{64}",  # Dynatrace
    r"cio[A-Za-z0-9]{32}|4b1d[A-Za-z0-9]{38}|hc[a-z]i[kc]_[a-z0-9]{58}",  # Crates, ClickHouse, ...
    r"(?:cflt|EAAA)[\w+/=-]{56,}",  # Confluent, Square
)

PREFIXED_KEY = re.compile(
    rf"(?<![A-Za-z0-9])(?:{'|'.join(map(re.escape, PREFIXES.split()))})({_BODY})", re.ASCII
)
SHAPED_KEY = re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(_SHAPES)})(?![A-Za-z0-9])", re.ASCII)
