"""How common a word is in a language, and which language a collection is written in."""

import gzip
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from memhub.search.text.english import STOP_WORDS
from memhub.search.text.folding import fold, script_language, split_words

UNLISTED_ZIPF = 2.5
"""The frequency given to a word that the lists, which end at 3, do not have."""

_COMMON_ZIPF = 5.0
_SAMPLE_WORDS = 300
_FEWEST_WORDS = 6
_TOP_WORDS = 300
# Prose has about half of its words from its language's top list, and notes far fewer.
_ENGLISH_SHARE = 0.2
_FOREIGN_SHARE = 0.2
_FOREIGN_DOCUMENTS = 0.2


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
    words = [word for word in words if len(word) > 1 and word.isalpha()]
    english = sum(word in STOP_WORDS for word in words)
    is_short = len(words) < _FEWEST_WORDS and all(map(str.isascii, words))
    if is_short or english >= _ENGLISH_SHARE * len(words):
        return "en"
    hits = {name: sum(word in top for word in words) for name, top in _top_words().items()}
    best = max(hits, key=lambda name: (hits[name], name == "en"))
    distinct = len(_top_words()[best].intersection(words))
    return best if hits[best] >= _FOREIGN_SHARE * len(words) and distinct > 1 else "en"


@cache
def _top_words() -> dict[str, frozenset[str]]:
    def top(language: str) -> frozenset[str]:
        words = [word for bucket in _word_list(language)[:400] for word in bucket]
        return frozenset(map(fold, words[:_TOP_WORDS]))

    # Chinese and Japanese lists hold English words too, and their scripts tell them anyway.
    names = sorted(_word_lists().keys() - {"zh", "ja", "ko"})
    return {language: top(language) for language in names}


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
