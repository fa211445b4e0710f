"""The tokeniser for both documents and queries."""

import re
import threading
from functools import cache, lru_cache

import Stemmer

from memhub.search.text.english import IRREGULAR, STOP_WORDS
from memhub.search.text.folding import script_language, split_words
from memhub.search.text.languages import is_rare, stop_words

HYPHENATED = re.compile(r"\b([A-Za-z]{1,2})-([A-Za-z]{2,})\b")
"""Words that are as often written without their hyphen: wi-fi, e-mail, co-op."""

_LONGEST_WORD = 64
_CAMEL_CASE = re.compile(
    r"\b(?=[A-Za-z0-9]{0,60}?(?:[a-z][A-Z]|[A-Z]{2}[a-z]{2}))[A-Za-z0-9]{1,64}\b"
)
_CAMEL_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CAPITALISED = re.compile(r"\b[A-Z][A-Za-z]{1,9}\b")
_SNOWBALL_NAMES = {"nb": "no", "sh": "sr"}

_stemming = threading.Lock()


def words(text: str) -> list[str]:
    """Return the folded words of a text, in order, without English stop words."""
    return [word for word in split_words(text) if word not in STOP_WORDS]


def terms(text: str, language: str = "en") -> list[str]:
    """Return the stems of a text's `words`, and bigrams for scripts without spaces."""
    return [term for word in words(text) for term in terms_of(word, language)]


def variants(text: str) -> list[str]:
    """Return the extra words under which a text is indexed, besides its own.

    These are the parts of camelCase names, hyphenated words joined, single Han characters, and stop
    words with a capital, which may be names such as Will or IT.
    """
    found = [word for each in _CAPITALISED.findall(text) if (word := each.lower()) in STOP_WORDS]
    found += (part for name in _CAMEL_CASE.findall(text) for part in camel_parts(name))
    if "-" in text:
        found += (f"{start}{end}".lower() for start, end in HYPHENATED.findall(text))
    if not text.isascii():
        found += re.findall("[\u3400-\u9fff]", text)
    return found


def camel_parts(name: str) -> list[str]:
    """Return the words in a name such as parseTideTable, and none for any other text."""
    return words(" ".join(_CAMEL_PART.findall(name))) if _CAMEL_CASE.fullmatch(name) else []


@lru_cache(maxsize=100_000)
def terms_of(word: str, language: str) -> tuple[str, ...]:
    """Return the stem of a folded word, or its bigrams."""
    if script_language(word):
        return tuple(word[at : at + 2] for at in range(max(1, len(word) - 1)))
    if len(word) > _LONGEST_WORD or not word.isalpha():
        return (word[:_LONGEST_WORD],)
    # Notes mix their language with English, so each word goes to the stemmer that it belongs to.
    if language == "en" or not (is_rare(word) or word in stop_words(language)):
        word, language = IRREGULAR.get(word, word), "en"
    with _stemming:
        return (((stemmer := _stemmer(language)) and stemmer.stemWord(word)) or word,)


@cache
def _stemmer(language: str) -> "Stemmer.Stemmer | None":
    try:
        return Stemmer.Stemmer(_SNOWBALL_NAMES.get(language, language), 0)
    except KeyError:
        return None
