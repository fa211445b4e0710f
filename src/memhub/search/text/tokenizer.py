"""The one tokeniser: what is indexed and what is asked both pass through it."""

import re
import sqlite3
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import closing

from memhub.search.text.english import FILLERS, IRREGULAR, PLEASANTRIES, SET_PHRASES, STOP_WORDS

_LONGEST_WORD = 64
_MOST_STEMS_KEPT = 200_000

# Latin, Greek and Cyrillic accents, Hebrew and Arabic vowel points, and invisible hyphens.
_ACCENT = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u200b-\u200d\ufe00-\ufe0f]")
_UNDECOMPOSED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"}
)
_CONTRACTION = re.compile(r"\b[a-z]{2,6}n't\b|(?<=\w)'(?:s|re|ve|ll|d|m)\b")
_LANGUAGE_NAME = re.compile(r"\b(?:c\+\+|[cf]#)")
_LANGUAGE_NAMES = {"c++": "cpp ", "c#": "csharp ", "f#": "fsharp "}
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul: a space does not end each of their words.
_UNSPACED = (
    "\u0e01-\u0edf\u1000-\u1049\u1780-\u17d3\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7a3\U00020000-\U000323af"
)
# `\w` leaves out the vowel signs of the Indic scripts.
_WORD = re.compile(rf"[{_UNSPACED}]+|(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+")
_ASCII_WORD = re.compile("[a-z0-9]+")

_stems: dict[str, tuple[str, ...]] = {}


def fold(text: str) -> str:
    """The text without case or accents, for comparing names."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_UNDECOMPOSED)


def words(text: str) -> list[str]:
    """The folded words of a text, in order, without English stop words."""
    return [word for word in _every_word(text) if word not in STOP_WORDS]


def terms(text: str) -> list[str]:
    """What an index holds for a text: its `words`, stemmed, and bigrams for unspaced scripts."""
    global _stems
    found, known = words(text), _stems
    if new := {word for word in found if word not in known}:
        if len(known) > _MOST_STEMS_KEPT:
            # Replaced, not cleared: other threads may be reading it.
            known = _stems = {}
            new = set(found)
        known.update(_stem(new))
    return [term for word in found for term in known[word]]


def is_small_talk(text: str) -> bool:
    """True for a greeting, thanks or an acknowledgement, and for a message with no key word."""
    if len(text) > 200:
        return not text.strip()
    said = set(re.sub(rf"\b(?:{SET_PHRASES})\b", "ok", " ".join(_every_word(text))).split())
    rest = said - STOP_WORDS - PLEASANTRIES
    # One filler is no subject ("got it"), but "my course" and "work problem" are, unless polite.
    has_subject = len(rest) > (0 if said & {"my", "our"} else 1)
    return rest <= FILLERS and not (has_subject and said.isdisjoint(PLEASANTRIES))


def match_any(wanted: Iterable[str]) -> str:
    """An FTS5 expression for rows with any of these terms. No term is read as syntax."""
    usable = (term for term in dict.fromkeys(wanted) if term.isprintable())
    return " OR ".join('"' + term.replace('"', '""') + '"' for term in usable)


def _every_word(text: str) -> list[str]:
    text = fold(text)
    if "'" in text:
        text = _CONTRACTION.sub("", text)
    if "#" in text or "++" in text:
        text = _LANGUAGE_NAME.sub(lambda name: _LANGUAGE_NAMES[name[0]], text)
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text)


def _stem(new: Collection[str]) -> dict[str, tuple[str, ...]]:
    stems: dict[str, tuple[str, ...]] = {}
    english = []
    for word in new:
        if re.match(f"[{_UNSPACED}]", word):
            stems[word] = tuple(word[at : at + 2] for at in range(max(1, len(word) - 1)))
        elif word.isascii() and word.isalpha() and len(word) <= _LONGEST_WORD:
            english.append(word)
        else:
            stems[word] = (word[:_LONGEST_WORD],)
    if english:
        regular = _porter([IRREGULAR.get(word, word) for word in english])
        stems.update((word, (stem,)) for word, stem in zip(english, regular, strict=True))
    return stems


def _porter(english: list[str]) -> list[str]:
    # SQLite has a Porter stemmer in C, but shows its work only through an index.
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.execute("CREATE VIRTUAL TABLE t USING fts5(x, tokenize='porter ascii', content='')")
        db.execute("CREATE VIRTUAL TABLE v USING fts5vocab(t, instance)")
        db.execute("INSERT INTO t VALUES (?)", (" ".join(english),))
        return [stem for (stem,) in db.execute('SELECT term FROM v ORDER BY "offset"')]
