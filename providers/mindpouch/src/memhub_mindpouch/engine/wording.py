"""Words that say little about whether a message concerns the vault."""

import re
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

PLACEHOLDER = re.compile(r"\{\{[^{}\n]*\}\}|<%[^%\n]*%>")
"""What a template leaves to be filled in."""
HYPHENATED = re.compile(r"\b([A-Za-z]{1,2})-([A-Za-z]{2,})\b")
"""Words that are as often written without their hyphen: wi-fi, e-mail, co-op."""

# How one asks, rather than what about. A note that answers seldom repeats them.
_FRAMING = """
    according anyone anywhere currently describe exactly happen hello hey hi kind know likely long
    many mention notes often okay ok recall recently remember remind say sort summarise
    summarize tell thanks type usually vault
"""

# So common that two texts share them by chance.
_EVERYDAY = """
    able accept actually add ago allow almost along already always amount answer appear apply area
    around ask attempt available away back bad base become begin behind believe best better big
    bit break bring call care carry case catch cause certain chance change check choose clear
    close come common complete consider continue correct cover create current day decide detail
    develop different difficult discuss early easy effect end enjoy enough entire especially even
    everything example expect experience explain fact fail far fast favorite favourite feel final
    find fine finish first five fix follow forget form forward four free full general get give go
    good great group grow guess half hard hear help high hold hope hour however idea important
    improve include instead interest issue item join keep large last later lead learn least leave
    less let level like line list listen little live look lose lot love low main make man matter
    maybe mean meet method mind minute miss moment month move multiple name near need never new
    next nice normal now number offer old one open order part pass past people per perhaps person
    pick piece place plan play point popular possible prefer prepare present pretty probably
    problem process provide put question quick quite rather reach read ready real really reason
    receive remain repeat require result return right run second see seem send sense set several
    share short show side similar simple since situation slow small someone soon sound speak
    special specific spend stand start stay step still stop stuff subject suggest suppose sure
    take talk ten thing think three time today together tomorrow top topic total toward true try
    turn two understand use usual various wait want watch way week well whole wish without wonder
    word work world write wrong year yes yesterday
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
