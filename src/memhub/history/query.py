"""Turning any text into a search. Only a pair of double quotes is read as syntax."""

import json
import re
import string
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

from memhub.api.errors import ToolError

Stems = Callable[[str], list[str]]
"""Returns the stems of a text's words, or none if it has only stop words."""

_MAX_KEY_WORDS = 16
_SHORTEST_PREFIX = 4
_EXCERPT_CHARS = 240
_LEAD_CHARS = 60
_LONGEST_KEY = 300

_TERM = re.compile(r'(?<!\S)"([^"]+)"(?!\S)|(\S+)')
_WORD = re.compile(r"[^\W_]+")
_EDGE_SIGNS = string.punctuation + "“”‘’«»…¿¡"
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Thai, Lao, Burmese, Khmer, Chinese, Japanese and Korean, whose words the index cannot tell apart.
# Compiled on first use: that takes milliseconds, and Hermes loads this module at every start.
_UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"
)


@dataclass(frozen=True)
class Query:
    """A message matches when it has every word and every fragment."""

    words: tuple[str, ...]
    fragments: tuple[str, ...]
    """Terms that are looked for inside words: unspaced scripts, emoji and bare signs."""
    is_prefix: bool = False
    """True if the last word may be the start of a longer one, as "backup" is of "backups"."""

    @classmethod
    def of(cls, text: str) -> Self:
        text = unicodedata.normalize("NFC", _UNSTORABLE.sub(" ", text))
        terms = [term for match in _TERM.finditer(text) if (term := (match[1] or match[2]).strip())]
        if not terms:
            raise ToolError("`query` is empty. Give words to look for.")
        words, fragments = [], []
        for term in dict.fromkeys(terms):
            if not term.isascii() and re.search(_UNSPACED, term):
                fragments += _without_punctuation(term)
            elif _WORD.search(term):
                words.append(term.strip(_EDGE_SIGNS))
                # The index drops signs, but 50% is not 50, and C++ is not C.
                fragments += [term] * term.endswith(("%", "+", "#"))
            elif not term.isascii():
                fragments += _without_punctuation(term)
        return cls(tuple(words), tuple(fragments if words or fragments else terms))

    @property
    def terms(self) -> tuple[str, ...]:
        return self.words + self.fragments

    def key_words(self, stems: Stems) -> list["Query"]:
        """Return a query for each term that is not a stop word, matching its other endings too."""
        queries = [_any_ending(word, stem) for word in self.words for stem in stems(word)[:1]]
        for fragment in self.fragments:
            if re.search(_UNSPACED, fragment):
                queries += (Query((), (part,)) for part in stems(fragment))
        return list(dict.fromkeys(queries))[:_MAX_KEY_WORDS]

    def escaped_match(self) -> str:
        """Return an FTS expression for the terms as they are indexed inside ASCII-escaped JSON."""
        return " AND ".join(f"({' OR '.join(_escaped_forms(term))})" for term in self.terms)

    def longest_run(self) -> str:
        """Return the longest run of letters and digits in the terms, without case or accents."""
        return max(_WORD.findall(_fold(" ".join(self.terms))), key=len, default="")

    def is_in(self, text: str) -> bool:
        """Return True if the text has every term."""
        folded = _fold(text)
        return all(pattern.search(folded) for pattern in self._patterns)

    def excerpt(self, text: str) -> str:
        """Return the part of the text around the first term, cut between words."""
        start = 0
        if len(text) > _EXCERPT_CHARS:
            folded = _fold(text)
            places = (match.start() for each in self._patterns if (match := each.search(folded)))
            start = max(0, min(places, default=0) - _LEAD_CHARS)
        end = start + _EXCERPT_CHARS
        # Half of a key would not be recognised, and so not be masked.
        start -= len(_ascii_run(text[max(0, start - _LONGEST_KEY) : start][::-1]))
        end += len(_ascii_run(text[end : end + _LONGEST_KEY]))
        return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))

    @cached_property
    def _patterns(self) -> list[re.Pattern[str]]:
        words = (r"[\W_]+".join(_WORD.findall(_fold(word))) for word in self.words)
        return [*map(re.compile, words), *(re.compile(re.escape(_fold(f))) for f in self.fragments)]


def match_all(terms: Iterable[str]) -> str:
    """Return an FTS expression that takes each term as a literal phrase."""
    return " ".join(map(_phrase, terms))


def like(fragment: str) -> str:
    """Return a pattern for `LIKE ? ESCAPE '!'` that finds the fragment anywhere."""
    return "%" + re.sub("[!%_]", r"!\g<0>", fragment) + "%"


def _ascii_run(text: str) -> str:
    """Return the start of the text, up to its first space or non-ASCII character."""
    return re.split("[^!-~]", text, maxsplit=1)[0]


def _any_ending(word: str, stem: str) -> Query:
    word = re.sub(r"['’]s$", "", word.lower())
    # A stemmer may change the last letter: "ferry" becomes "ferri".
    stem = stem if word.startswith(stem) else stem[:-1]
    if word.isalpha() and len(stem) >= _SHORTEST_PREFIX and word.startswith(stem):
        return Query((stem,), (), is_prefix=True)
    return Query((word,), ())


def _without_punctuation(term: str) -> list[str]:
    return "".join(" " if unicodedata.category(c)[0] == "P" else c for c in term).split()


def _phrase(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'


def _escaped_forms(term: str) -> list[str]:
    forms = []
    for spelling in {term, term.lower(), term.capitalize(), term.upper()}:
        escaped = json.dumps(spelling)[1:-1].lower()
        if not _WORD.search(escaped):
            escaped = "json"  # Punctuation is not indexed, but every JSON message has this word.
        # The index joins an escape to the letters after it, so `\nword` is indexed as "nword".
        star = "" if spelling.isascii() else "*"
        forms += [_phrase(lead + escaped) + star for lead in ("", "n", "t")]
    return sorted(set(forms))


def _fold(text: str) -> str:
    """Return the text without case or accents, at the same length so that positions hold."""
    return text.lower() if text.isascii() else "".join(map(_fold_letter, text))


@lru_cache(maxsize=8192)
def _fold_letter(letter: str) -> str:
    lower = letter.lower()[0]
    base = unicodedata.normalize("NFD", lower)[0]
    return base if base.isascii() else lower
