"""Words that say little about whether a message concerns the vault."""

from functools import cache

from memhub.search import terms

MONTHS = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]

# How one asks, rather than what about. A note that answers seldom repeats them.
_FRAMING = """
    according anyone anywhere currently describe exactly happen hello hey hi kind know likely long
    many mention notes often okay ok recall recently remember remind say sort tell thanks type
    usually vault
"""

# So common that two texts share them by chance.
_EVERYDAY = """
    able add ago already always amount answer ask available away back bad begin best better big
    bit bring call case change check come create current day different easy end enough even
    everything example feel find first five follow four full get give go good great group half
    hard help high hour idea important include keep large last later learn least leave less let
    like line list little live look lot love low main make man mean minute month move name need
    never new next nice now number old one open order part people per person place play point
    possible problem put question read ready real really return right run second see seem set
    short show simple since small someone start still stop sure take talk ten thing think three
    time today together tomorrow top total try turn two use want way week well without word work
    world write year yes yesterday
    0 1 2 3 4 5 10
"""

# The tokeniser drops only English stop words.
_OTHER_LANGUAGES = """
    al au aux avec ce como con cual cuando da dans das de del dem den der des di die do du e ein
    eine el elle em en es est et fur habe het ich il ist je la las le les los ma mein meine mes mi
    mit mon nicht o os ou para pas por pour qu quand que quel quelle qui se son sur um un una und
    une uma von wann welche wie wo y zu
    в где и как какой когда мне мой моя на не по с у что это я
    什么 怎么 么样 我们 你们 我的 时候 可以 一个 这个 那个 哪里 多少 是什 です ます した
"""


@cache
def framing_terms() -> frozenset[str]:
    return frozenset(terms(f"{_FRAMING} {_OTHER_LANGUAGES}"))


@cache
def everyday_terms() -> frozenset[str]:
    return frozenset(terms(_EVERYDAY)) | framing_terms()
