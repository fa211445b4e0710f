"""A message as a query: its terms, what each is worth, and which are worth searching for."""

import math
import re
from datetime import date
from functools import cached_property

from memhub.search import Reader, fold, terms
from memhub_mindpouch.engine.dates import Dates, without_dates
from memhub_mindpouch.engine.links import name_of
from memhub_mindpouch.engine.view import View
from memhub_mindpouch.engine.wording import (
    HYPHENATED,
    MONTHS,
    WEEKDAYS,
    everyday_terms,
    framing_terms,
)

# Of a pasted text, the request is at the start or at the end.
_EDGE_CHARS = 4000
_MOST_TERMS = 24
_EDGE_SENTENCES = 2
# BM25 costs time for every passage that has a term, and the commonest terms change it least.
_POSTINGS_FLOOR = 3000
_POSTINGS_SHARE = 0.1
_SHORTEST_ROOT = 6
_MOST_FORMS = 4

_SENTENCE = re.compile(r"(?<=[.!?:])\s+|(?<=[。！？])|\n+")
_NAME = re.compile(
    r"""\[\[([^][|#\n]{2,60})[]|#]|["“`]([^"“”`\n]{2,40})["”`]"""
    r"|(?<=[\w,] )([^\W\d_a-z][\w-]+(?: [^\W\d_a-z][\w-]+){0,3})"
)
_ABOUT_MY_DAY = re.compile(r"(?!i\b|we\b).*\b(?:i|my|we|our|happened|what(?:'s| is) on)\b", re.I)


class Message:
    def __init__(self, text: str, reader: Reader) -> None:
        if len(text) > 2 * _EDGE_CHARS:
            text = f"{text[:_EDGE_CHARS]}\n{text[-_EDGE_CHARS:]}"
        self.text = text.strip()
        spelt = HYPHENATED.sub(lambda word: _as_the_vault_spells(word, reader), self.text)
        self._parts = [(part, terms(part)) for part in _SENTENCE.split(spelt)]
        self._parts = [(part, said) for part, said in self._parts if said]
        self.said = [term for _, said in self._parts for term in said]
        self.size = reader.size
        self.counts = reader.frequencies(self.said)
        """How many passages have each term."""
        self.is_long = len(self.counts) > _MOST_TERMS * (1 if "\n" in self.text else 2)
        self.forms = {term: term for term in self.counts}
        """The term of the message that each term of the vault stands for."""
        if len(self.counts) <= _MOST_TERMS:
            self._add_other_forms(reader)

    def _add_other_forms(self, reader: Reader) -> None:
        """The stemmer keeps "allergic" from "allergies", and "Postgres" from "PostgreSQL"."""
        for term in self.counts:
            if len(term) < _SHORTEST_ROOT or not term.isalpha():
                continue
            roots = reader.frequencies(term[:end] for end in range(_SHORTEST_ROOT, len(term)))
            for form, count in (roots | reader.completions(term, _MOST_FORMS)).items():
                if count and form not in self.forms:
                    self.forms[form] = term
                    self.counts[term] = min(self.counts[term] + count, self.size)

    @cached_property
    def dates(self) -> Dates:
        return Dates(self.gist, date.today())

    @cached_property
    def sentences(self) -> list[tuple[str, list[str]]]:
        """Those that might be the request, with their terms."""
        parts = self._parts
        if len(parts) > 2 * _EDGE_SENTENCES:
            return parts[:_EDGE_SENTENCES] + parts[-_EDGE_SENTENCES:]
        return parts

    @cached_property
    def weights(self) -> dict[str, float]:
        """What it is worth to find each term. Only terms that the vault has are here."""
        known = {term: self.rarity(term) for term, count in self.counts.items() if count}
        for term in known.keys() & framing_terms():
            known[term] *= 0.3
        if len(self._parts) > 1:
            asked = {term for text, said in self.sentences if is_question(text) for term in said}
            edges = asked or {t for _, said in (self._parts[0], self._parts[-1]) for t in said}
            for term in known.keys() - edges:
                known[term] *= 0.6
        return dict(sorted(known.items(), key=lambda pair: -pair[1])[:_MOST_TERMS])

    @cached_property
    def searched(self) -> list[str]:
        """The terms that fetch candidates. The others still count when those are scored."""
        room = max(_POSTINGS_FLOOR, _POSTINGS_SHARE * self.size)
        chosen: list[str] = []
        for term in self.weights:
            if len(chosen) < 2 or self.counts[term] <= room:
                chosen.append(term)
                room -= self.counts[term]
        return [form for form, term in self.forms.items() if term in chosen]

    def rarity(self, term: str) -> float:
        """BM25's inverse document frequency, in the form that stays positive in a tiny vault."""
        count = self.counts[term]
        return math.log(1 + (self.size - count + 0.5) / (count + 0.5))

    @cached_property
    def asks_when(self) -> bool:
        return bool(re.search(r"\b(?:when|how long|what (?:time|day|date))\b", self.gist, re.I))

    @property
    def meaning(self) -> str:
        """What to embed. A word that half the vault has would only pull the vector towards it."""
        everywhere = {term for term, count in self.counts.items() if count > 20 + 0.4 * self.size}
        if not everywhere or len(everywhere) == len(self.counts):
            return self.gist
        return re.sub(
            r"\w+(?:'s)?",
            lambda word: "" if everywhere & set(terms(word[0])) else word[0],
            self.gist,
        )

    @property
    def gist(self) -> str:
        """As much as is worth reading closely."""
        return self.text if len(self.text) <= 600 else f"{self.text[:300]} {self.text[-300:]}"

    @property
    def requests(self) -> list[str]:
        """Of a long message, the last and the first sentence: one may ask about what was pasted."""
        edges = [self._parts[-1][0], self._parts[0][0]] if self.is_long else []
        short = [text for text in dict.fromkeys(edges) if len(text) <= 300]
        return sorted(short, key=lambda text: not is_question(text))

    @cached_property
    def names(self) -> dict[str, set[str]]:
        """What the message names, by a capital, quotes or a link, with the key words of each."""
        found: dict[str, str] = {}
        for match in _NAME.finditer(self.gist):
            name = (match[1] or match[2] or match[3]).strip()
            if not match[3] or (name[0].isupper() and name not in (*MONTHS, *WEEKDAYS)):
                found.setdefault(fold(name), name)
        return {name: set(terms(name)) - everyday_terms() for name in found.values()}

    def unknown_names(self, view: View) -> list[str]:
        """Those that no note has heard of."""
        return [
            name
            for name, said in self.names.items()
            if not all(self.counts.get(term, 1) for term in said)
            and not view.having(f"name:{name_of(name)}")
        ]


def asks_about_a_day(text: str) -> bool:
    """As "What did I do yesterday?" does: the day is its only subject."""
    if len(text) > 200 or (rest := without_dates(text)) == text:
        return False
    return bool(_ABOUT_MY_DAY.match(text.strip().replace("’", "'"))) and all(
        term in everyday_terms() for term in terms(rest)
    )


def _as_the_vault_spells(word: re.Match[str], reader: Reader) -> str:
    joined = word[1] + word[2]
    apart, together = reader.frequencies(terms(word[0])), reader.frequencies(terms(joined))
    return joined if any(together.values()) and not (apart and all(apart.values())) else word[0]


def is_question(sentence: str) -> bool:
    return sentence.rstrip().endswith(("?", "？"))
