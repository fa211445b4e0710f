"""Clients for the public skill catalogs, one module for each catalog's API."""

import memhub
from memhub.web import web_of
from memhub_skillsearch.catalogs.clawhub import ClawHub
from memhub_skillsearch.catalogs.contract import Catalog
from memhub_skillsearch.catalogs.evermind import EverMind
from memhub_skillsearch.catalogs.service import Service
from memhub_skillsearch.catalogs.skillhub_cn import SkillHubCn
from memhub_skillsearch.settings import SkillSearchSettings


def open_catalogs(settings: SkillSearchSettings, host: memhub.Host) -> list[Catalog]:
    """Return a client for each catalog that is on."""
    known: list[tuple[type[Catalog], str, str]] = [
        (EverMind, settings.hub_endpoint, settings.hub_api_key.get_secret_value()),
        (ClawHub, settings.clawhub_endpoint, ""),
        (SkillHubCn, settings.skillhub_cn_endpoint, ""),
    ]
    return [
        kind(Service(web_of(host.home), endpoint, key, host.state_dir / "pauses" / kind.source))
        for kind, endpoint, key in known
        if endpoint
    ]
