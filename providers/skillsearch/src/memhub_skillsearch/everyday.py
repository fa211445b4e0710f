"""Words that turn up in messages on any subject, so that sharing one proves little.

A folder cannot teach this: among five skills, or among a thousand on software, "week" is rare.
"""

import re
from functools import cache

from memhub import search

_WORDS = """
    able accept across act action actual actually add additional advice afternoon age ago agree
    air allow almost alone along already always amount animal answer anybody anyone anyway
    anywhere appear apply approach area around arrive ask assume available average avoid away baby
    back bad bag ball base based basic beautiful become bed begin behind believe benefit best
    better big bill bit black blue board body book born bottom box boy break bring brother brown
    build business busy buy call car care carry case cat catch cause cent certain chance change
    cheap check child choice choose city class clean clear close cold color colour come common
    company compare complete consider contain continue correct cost count country couple course
    cover create cup current currently cut dad daily dark date daughter day deal decide deep
    describe detail determine difference different difficult discuss dog dollar door double dozen
    draw drink drive drop due early earn easy eat effect eight else end enjoy enough ensure enter
    entire equal especially even evening event eventually everybody everyone everything exact
    exactly example exist expect experience explain extra eye face fact fair fall family famous far
    fast father favorite favourite feel feeling fewer fifth figure fill final finally find fine
    finish first fit five fix floor follow following food foot forget form forward four fourth free
    friday friend front full fun funny future game general get girl give go goal good great green
    ground group grow guess guy half hand happen happy hard head hear heavy help high hold home
    hope hot hour house however huge human hundred husband idea identify imagine important improve
    include increase information inside instead interest interesting involve issue item job join
    keep key kid kind know known large last late later lead learn least leave left less let letter
    level life light like likely line list listen little live long look lose lot love low lunch
    main major make man many matter may maybe mean meet member mention middle mile mind minute
    miss mom moment monday money month morning mother move mum name near nearly necessary need
    never new next nice night nine nobody none normal note nothing notice now number offer often
    okay old one open option order original otherwise outside overall pack page paper parent part
    particular party pass past pay people per percent perhaps period person personal pick picture
    piece place plan play plus point popular possible pound prefer prepare present pretty previous
    price probably problem process produce provide pull purpose push put quarter question quick
    quickly quite rate rather reach read ready real really reason receive recent recently red
    remain remember remove require rest result return right room round rule run sale saturday save
    say school second see seem sell send sense sentence set seven several shop short show side
    simple simply since single sister sit six size sleep slow small somebody someone sometimes
    somewhere son soon sort sound speak special specific spend stand start state stay step still
    stop store story straight street strong student study stuff subject suggest sunday suppose sure
    table take talk teach teacher team tell ten term thing think third thousand three throw
    thursday time today together tomorrow tonight top topic total town tree trip true try tuesday
    turn twelve twenty twice two type understand unless use useful usual usually value various
    visit wait walk want warm watch water way wear wednesday week weekend weight well white whole
    wife win wish without woman wonder word work world worth write wrong year yellow yes yesterday
    young
    一下 一个 一些 不是 不能 为什么 今天 什么 他们 你们 可以 告诉 哪里 因为 多少 如何 如果 帮我 应该
    怎么样 我们 我想 所以 时候 时间 明天 昨天 是不是 有没有 现在 知道 能不能 请问 这个 那个 需要
"""


@cache
def everyday_terms() -> frozenset[str]:
    return frozenset(search.terms(_WORDS))


def without_unspaced_fillers(text: str) -> str:
    """Cut Chinese at its everyday words and particles, which is where its other words begin."""
    return _unspaced_fillers().sub(" ", text)


@cache
def _unspaced_fillers() -> re.Pattern[str]:
    fillers = sorted((word for word in _WORDS.split() if not word.isascii()), key=len, reverse=True)
    return re.compile("|".join([*fillers, r"\b请", "[的吗呢吧]"]))
