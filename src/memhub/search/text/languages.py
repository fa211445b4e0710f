"""How common a word is in a language, and which language a collection is written in."""

import gzip
import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path

from memhub.search.text.english import STOP_WORDS
from memhub.search.text.folding import fold, script_language, split_words

UNLISTED_ZIPF = 2.5
"""The frequency given to a word that the lists, which end at 3, do not have."""

_COMMON_ZIPF = 5.0
_SAMPLE_WORDS = 300
_FEWEST_WORDS = 6
_TOP_WORDS = 300
_TIE_BREAKING_WORDS = 3000
# Prose has about half of its words from its language's top list, and notes far fewer.
_ENGLISH_SHARE = 0.1
_FOREIGN_SHARE = 0.2
_FOREIGN_DOCUMENTS = 0.2
_LEAD_OVER_ENGLISH = 1.5
# Other languages use these as often as English does: Dutch "is", Portuguese "do", German "was".
_HOMOGRAPHS = {
    *("also", "am", "an", "as", "at", "be", "by", "do", "for", "had", "has", "he", "her", "in"),
    *("is", "me", "my", "no", "of", "on", "over", "so", "to", "was", "we", "will"),
}
# The first of each is assumed when the words do not tell. "und" is ISO 639's "undetermined".
_BY_ALPHABET = {
    "CYRILLIC": ("ru", "uk", "bg", "mk"),
    "ARABIC": ("ar", "fa", "ur"),
    "GREEK": ("el",),
    "HEBREW": ("he",),
    "DEVANAGARI": ("hi",),
    "BENGALI": ("bn",),
    "TAMIL": ("ta",),
}
_UNDETERMINED = ("und",)


@lru_cache(maxsize=6)
def zipf_table(language: str) -> Mapping[str, float]:
    """Each folded word's Zipf frequency: the base-10 logarithm of its uses in a billion words."""
    table: dict[str, float] = {}
    for centibels, bucket in enumerate(_word_list(language)):
        for word in bucket:
            table.setdefault(fold(word), 9 - centibels / 100)
    return table


def zipf(word: str, language: str) -> float:
    """The word's frequency in this language, or in English, which turns up in all of them."""
    languages = {"en", language, script_language(word) or language}
    return max(zipf_table(each).get(word, UNLISTED_ZIPF) for each in languages)


def is_common(word: str) -> bool:
    """Whether a folded word turns up in texts on any subject, so that sharing it says little."""
    return zipf(word, "en") >= _COMMON_ZIPF


def is_rare(word: str) -> bool:
    """Return True for a folded word that is not an ordinary English word, such as a name."""
    return zipf(word, "en") < 4


def detect_language(documents: Iterable[str]) -> str:
    """The commonest language other than English, if a fifth of the text is not English."""
    votes: Counter[str] = Counter()
    for document in documents:
        words = split_words(document[: 10 * _SAMPLE_WORDS])[:_SAMPLE_WORDS]
        votes[_language_of(words)] += math.ceil(math.sqrt(len(words)))
    english = votes.pop("en", 0)
    if votes.total() > _FOREIGN_DOCUMENTS * (english + votes.total()):
        return votes.most_common(1)[0][0]
    return "en"


def _language_of(words: Sequence[str]) -> str:
    scripts: Counter[str] = Counter()
    for word in words:
        scripts[script_language(word)] += len(word)
    # A character of those scripts says about as much as three letters.
    if scripts.pop("", 0) < 3 * scripts.total():
        return "ja" if scripts["ja"] else scripts.most_common(1)[0][0]
    words = [word for word in words if len(word) > 1 and not any(map(str.isdigit, word))]
    alphabets = Counter(map(_alphabet, words))
    if alphabets.pop("LATIN", 0) < alphabets.total():
        names = _BY_ALPHABET.get(alphabets.most_common(1)[0][0], _UNDETERMINED)
        return max(names, key=lambda name: _hits(words, name))
    english = sum(word in STOP_WORDS and word not in _HOMOGRAPHS for word in words)
    is_short = len(words) < _FEWEST_WORDS and all(map(str.isascii, words))
    if is_short or english >= _ENGLISH_SHARE * len(words):
        return "en"
    # Chinese and Japanese lists hold English words too, and their scripts tell them anyway.
    hits = {name: _hits(words, name) for name in sorted(_word_lists().keys() - {"zh", "ja", "ko"})}
    most = max(hits.values())
    if most < max(_FOREIGN_SHARE * len(words), _LEAD_OVER_ENGLISH * hits["en"]):
        return "en"
    tied = (name for name in hits if hits[name] == most)
    best = max(tied, key=lambda name: _hits(words, name, _TIE_BREAKING_WORDS))
    return best if _hits(set(words), best) > 1 else "en"


def _alphabet(word: str) -> str:
    """Unicode's name for the alphabet of a word's first letter, such as LATIN."""
    return unicodedata.name(word[0], "").partition(" ")[0]


def _hits(words: Iterable[str], language: str, top: int = _TOP_WORDS) -> int:
    """How many of the words are among the language's commonest."""
    return sum(map(_top_words(language, top).__contains__, words))


@cache
def _top_words(language: str, count: int) -> frozenset[str]:
    return frozenset(map(fold, islice(chain.from_iterable(_word_list(language)), count)))


def _word_list(language: str) -> list[list[str]]:
    """The words by frequency, in steps of a centibel."""
    import msgpack

    file = _word_lists().get(language)
    return msgpack.unpackb(gzip.decompress(file.read_bytes()))[1:] if file else []


@cache
def _word_lists() -> dict[str, Path]:
    # wordfreq's own files: importing it would take twenty times as long as reading one.
    spec = find_spec("wordfreq")
    assert spec and spec.origin, "wordfreq is a dependency"
    files = Path(spec.origin).with_name("data").glob("small_*.msgpack.gz")
    return {file.name.partition(".")[0].removeprefix("small_"): file for file in files}
