"""How common a word is in a language, and which language a collection is written in."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files

from memhub.search.text.english import STOP_WORDS
from memhub.search.text.folding import fold, script_language, split_words

_COMMON_RANK = 1000
# Specificity grows with the logarithm of a word's rank, from 0 to 1 between these ranks.
_SPECIFICITY_RANKS = (60, 20_000)
_STOP_WORD_SPECIFICITY = 0.05
_SAMPLE_WORDS = 300
_FEWEST_WORDS = 6
# Prose has about half of its words from its language's stop words, and notes far fewer.
_ENGLISH_SHARE = 0.1
_FOREIGN_SHARE = 0.2
_FOREIGN_DOCUMENTS = 0.2
_LEAD_OVER_ENGLISH = 1.5
_LATIN = "ca cs da de es et fi fr hr hu id it lt lv nl no pl pt ro sk sl sv tl tr vi".split()  # noqa: SIM905
# Other languages use these as often as English does: Dutch "is", Portuguese "do", German "was".
_HOMOGRAPHS = {
    *("also", "am", "an", "as", "at", "be", "by", "do", "for", "had", "has", "he", "her", "in"),
    *("is", "me", "my", "no", "of", "on", "over", "so", "to", "was", "we", "will"),
}
# The first of each is assumed when the words do not tell. "und" is ISO 639's "undetermined".
_BY_ALPHABET = {
    "CYRILLIC": ("ru", "uk", "bg"),
    "ARABIC": ("ar", "fa", "ur"),
    "GREEK": ("el",),
    "HEBREW": ("he",),
    "DEVANAGARI": ("hi",),
    "BENGALI": ("bn",),
    "TAMIL": ("ta",),
}
_UNDETERMINED = ("und",)


@cache
def english_ranks() -> Mapping[str, int]:
    """Return the rank by frequency of about 13,000 English words, none of them a proper name."""
    lines = files(__package__).joinpath("english_words.txt").read_text("utf-8").splitlines()
    words = " ".join(line for line in lines if not line.startswith("#")).split()
    return {word: rank for rank, word in enumerate(words, 1)}


@cache
def stop_words(language: str) -> frozenset[str]:
    """Return a language's folded stop words, or none if there is no list for it."""
    if language == "en":
        return STOP_WORDS
    from stopwordsiso import stopwords

    return frozenset(map(fold, stopwords(language)))


def specificity(word: str, language: str) -> float:
    """Rate a folded word from near 0 if any text may have it, to 1 if it names a subject.

    English words are rated in every language, because they turn up in notes of all of them.
    """
    if word in stop_words(script_language(word) or language):
        return _STOP_WORD_SPECIFICITY
    lowest, highest = _SPECIFICITY_RANKS
    rank = english_ranks().get(word, highest)
    return max(_STOP_WORD_SPECIFICITY, math.log(rank / lowest, highest / lowest))


def is_common(word: str) -> bool:
    """Return True for a folded word that turns up in texts on any subject."""
    is_stop_word = word in stop_words(script_language(word) or "en")
    return is_stop_word or english_ranks().get(word, math.inf) <= _COMMON_RANK


def is_rare(word: str) -> bool:
    """Return True for a folded word that is no ordinary English word, such as a name."""
    return word not in english_ranks()


def detect_language(documents: Iterable[str]) -> str:
    """Return the language of a collection's text, which is "en" by default.

    If a fifth of the text is not English, it is the commonest of the other languages.
    """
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
    best = max(_LATIN, key=lambda name: _hits(words, name))
    needed = max(_FOREIGN_SHARE * len(words), _LEAD_OVER_ENGLISH * _hits(words, "en"))
    return best if _hits(words, best) >= needed and _hits(set(words), best) > 1 else "en"


def _alphabet(word: str) -> str:
    """Return Unicode's name for the alphabet of a word's first letter, such as LATIN."""
    return unicodedata.name(word[0], "").partition(" ")[0]


def _hits(words: Iterable[str], language: str) -> int:
    """Count the words that are stop words of the language."""
    return sum(map(stop_words(language).__contains__, words))
