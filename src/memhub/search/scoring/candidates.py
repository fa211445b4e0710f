"""Fetching the entries that might answer a query, and what each has of it."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from memhub.search.models.files import ENGLISH_MODEL
from memhub.search.scoring.query import Query
from memhub.search.store.reader import Reader, Row
from memhub.search.store.vectors import Similarity
from memhub.search.text.folding import is_latin

FIELDS = {"title": 2.0, "context": 1.0, "lead": 0.5, "text": 1.0, "body": 0.1}
"""The fields of a collection's entries, and their weights when candidates are fetched."""

Keep = Callable[[Collection[str]], Collection[str]]
"""Given paths, returns those that may be matched."""

_BY_KEYWORDS = 50
_BY_MEANING = 40
_WITH_NEIGHBOURS = 25
_STEPS = (-2, -1, 1, 2)
_ASSUMED_MEANING = 0.7

# BM25's saturation and length normalisation.
_K1 = 1.2
_B = 0.5
_USUAL_TERMS = 25
_USUAL_BODY_TERMS = 800


@dataclass
class Candidate:
    row: Row
    found: set[str]
    """The query's terms that it has, outside its body."""
    in_body: set[str]
    in_headings: set[str]
    """Those in its title, its other names, its headings or its tags."""
    has_body: bool
    title_share: float
    """How much of its title the query holds."""
    lead_matches: bool
    phrases: int
    keywords: float
    cosine: float | None = None
    meaning: float = 0.0
    """The cosine on the collection's scale: 0 is usual for an unrelated message, and 1 is equal."""
    neighbours: dict[int, "Candidate"] = field(default_factory=dict)
    """The entries around it in its document, by their distance."""


class Candidates:
    def __init__(
        self, reader: Reader, query: Query, keep: Keep | None = None, also: Iterable[int] = ()
    ) -> None:
        self.query, self._reader = query, reader
        self.by_id: dict[int, Candidate] = {}
        self.background: float | None = None
        """The `meaning` that an unrelated message's best entry has. None without embeddings."""
        self._similarity: Similarity | None = None
        self._mean = 0.0
        if query.asks_about_days and query.dated:
            self._add(query.dated, keep)
            return
        calibration = reader._calibration()
        if calibration and (reader.model != ENGLISH_MODEL or is_latin(query.meaning)):
            self._similarity, self._mean = reader.similarity(query.meaning), calibration.mean
            self.background = self._scaled(calibration.best) if self._similarity else None
        # The wider search is for when most of the nearest documents are hidden.
        for depth in (1, 15):
            ids = {*also, *query.dated, *reader.search(query.searched, _BY_KEYWORDS * depth)}
            ids.update(self._similarity.best(_BY_MEANING * depth) if self._similarity else ())
            self._add(ids, keep)
            if len(self.by_id) >= len(ids) / 4:
                break
        self._add_neighbours()

    def _scaled(self, cosine: float) -> float:
        return (cosine - self._mean) / (1 - self._mean)

    def _add(self, ids: Iterable[int], keep: Keep | None) -> None:
        rows = self._reader.rows(sorted(set(ids) - self.by_id.keys()))
        if keep:
            kept = set(keep({row.path for row in rows.values()}))
            rows = {id: row for id, row in rows.items() if row.path in kept}
        self.by_id |= {id: _matched(self.query, row) for id, row in rows.items()}
        for id, cosine in self._similarity.of(rows).items() if self._similarity else ():
            self.by_id[id].cosine, self.by_id[id].meaning = cosine, self._scaled(cosine)

    def _add_neighbours(self) -> None:
        candidates = self.by_id.values()
        most = max((each.keywords for each in candidates), default=0) or 1
        best = sorted(candidates, key=lambda each: -each.meaning - 0.2 * each.keywords / most)
        ids = (
            each.row.id + step
            for each in best[:_WITH_NEIGHBOURS]
            for step in _STEPS
            if not each.has_body
        )
        self._add(ids, {each.row.path for each in best}.intersection)
        total = sum(term.weight for term in self.query.terms.values()) or 1
        for each in candidates:
            near = ((step, self.by_id.get(each.row.id + step)) for step in _STEPS)
            each.neighbours = {s: c for s, c in near if c and c.row.path == each.row.path}
            if self._similarity and each.cosine is None:
                # An entry that awaits its vector is taken to mean what its words say.
                share = sum(self.query.weights[stem] for stem in each.found) / total
                each.meaning = _ASSUMED_MEANING * math.sqrt(share)


def _matched(query: Query, row: Row) -> Candidate:
    forms = query.forms
    title, context, lead, text, body = (row.terms[name].split() for name in FIELDS)
    counts: dict[str, float] = {}
    for terms, worth in (
        (title, 1.0),
        (context, 0.5),
        (lead, 0.5),
        (text, 1 / (1 - _B + _B * len(text) / _USUAL_TERMS)),
    ):
        for form in filter(forms.__contains__, terms):
            counts[forms[form]] = counts.get(forms[form], 0) + worth
    found, in_body = set(counts), set()
    if body:
        worth = 0.12 / (0.2 + 0.8 * len(body) / _USUAL_BODY_TERMS)
        for form, count in Counter(filter(forms.__contains__, body)).items():
            counts[forms[form]] = counts.get(forms[form], 0) + worth * count
            in_body.add(forms[form])
    keywords = sum(query.weights[stem] * count / (count + _K1) for stem, count in counts.items())
    phrases = 0
    if len(found) > 1:
        phrases = len(query.pairs.intersection(pairwise(map(forms.get, [*title, "", *text]))))
    return Candidate(
        row,
        found,
        in_body,
        in_headings={forms[form] for form in (*title, *context) if form in forms},
        has_body=bool(body),
        title_share=sum(form in forms for form in title) / (len(title) or 1),
        lead_matches=bool(lead) and all(form in forms for form in lead),
        phrases=phrases,
        keywords=keywords,
    )
