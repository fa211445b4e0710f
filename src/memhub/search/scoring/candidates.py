"""Fetching the entries that might answer a query, and measuring how each matches it."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from memhub.search.models.files import ENGLISH_MODEL
from memhub.search.scoring.cues import CueMatch, matching_cues
from memhub.search.scoring.query import Query
from memhub.search.store.reader import Reader, Row
from memhub.search.store.vectors import Similarity
from memhub.search.text.folding import is_latin

FIELDS = {"title": 2.0, "context": 1.0, "lead": 0.5, "text": 1.0, "body": 0.1}
"""The fields of a collection's entries, and their weights when candidates are fetched."""

Keep = Callable[[Collection[str]], Collection[str]]
"""Given paths, returns those that may be matched."""

_BY_KEYWORDS = 40
_BY_MEANING = 30
_BY_LINE = 20
_DEPTH = 10
"""How many times as far a search looks if its first results are hidden or repeat each other."""
_OF_A_DOCUMENT = 10
_WITH_NEIGHBOURS = 20
_STEPS = (-2, -1, 1, 2)
_ASSUMED_MEANING = 0.7
_LONGEST_AMBIGUOUS_CHARS = 40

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
    line_meaning: float = 0.0
    """The same for its closest line, if that is among the closest of the collection."""
    neighbours: dict[int, "Candidate"] = field(default_factory=dict)
    """The entries around it in its document, by their distance."""

    @property
    def is_turn(self) -> bool:
        """True if the entry is one person's message in a dated conversation."""
        return bool(self.row.date and self.row.terms["lead"])

    @property
    def best_meaning(self) -> float:
        return max(self.meaning, self.line_meaning)


class Line(NamedTuple):
    """A part of a candidate that can be quoted alone."""

    text: str
    terms: str
    meaning: float


class Candidates:
    def __init__(
        self, reader: Reader, query: Query, keep: Keep | None = None, also: Iterable[int] = ()
    ) -> None:
        self.query, self._reader, self._keep = query, reader, keep
        self.by_id: dict[int, Candidate] = {}
        self.without_cues: list[Candidate] = []
        """The candidates that there would be if no document had cues."""
        self.cues: dict[str, CueMatch] = {}
        """The best matching cue of each document that has one, by path."""
        self.background: float | None = None
        """The `meaning` that an unrelated message's best entry has. None without embeddings."""
        self.personal_match = 0.0
        """Above 0 if both the message and the collection are about the person's own life."""
        self._entries: Similarity | None = None
        self._lines: Similarity | None = None
        self._mean = 0.0
        self._texts: set[str] = set()
        self._add([*also, *query.dated], skip_copies=False)
        if query.is_about_days:
            return
        calibration = reader._calibration()
        if calibration and (reader.model != ENGLISH_MODEL or is_latin(query.meaning)):
            self._entries, self._mean = reader.similarity(query.meaning), calibration.mean
        self._add_best(reader.search(query.searched, _DEPTH * _BY_KEYWORDS), _BY_KEYWORDS)
        self._add_documents(query.named)
        if calibration and self._entries:
            self.background = self._scaled(calibration.best)
            self.personal_match = calibration.personal_match(self._entries.vector)
            self._add_best(self._entries.best(_DEPTH * _BY_MEANING // 2), _BY_MEANING)
            self._add_by_line()
        self._add_neighbours()
        self.without_cues = list(self.by_id.values())
        self._add_by_cue()
        self._link_neighbours()

    def lines_of(self, candidates: Sequence[Candidate]) -> dict[int, list[Line]]:
        """Return the lines of each candidate by its id. One that has none is a single line."""
        parts = self._reader._parts("lines", (each.row.id for each in candidates), by="entry")
        cosines = self._lines.of(part.id for part in parts) if self._lines else {}
        lines: dict[int, list[Line]] = {}
        for part in parts:
            meaning = self._scaled(cosines.get(part.id, self._mean))
            lines.setdefault(part.entry, []).append(Line(part.text, part.terms, meaning))
        return {
            each.row.id: [Line(each.row.text, each.row.terms["text"], each.meaning)]
            for each in candidates
        } | lines

    def _scaled(self, cosine: float) -> float:
        return (cosine - self._mean) / (1 - self._mean)

    def _add(self, ids: Iterable[int], skip_copies: bool = True) -> int:
        """Add those of these entries that may be matched, and return how many are now there."""
        ids = list(ids)
        rows = list(self._reader.rows(id for id in ids if id not in self.by_id).values())
        while rows:
            # `keep` is slow, so it is asked about a copy only if it refuses the text's first row.
            batch: dict[object, Row] = {}
            copies = []
            for row in rows:
                key = row.text if skip_copies and self._stands_for_copies(row) else row.id
                if key not in self._texts and batch.setdefault(key, row) is not row:
                    copies.append(row)
            paths = {row.path for row in batch.values()}
            kept = set(self._keep(paths)) if self._keep and paths else paths
            for row in batch.values():
                if row.path in kept:
                    self.by_id[row.id] = _matched(self.query, row)
                    self._texts.add(row.text)
            rows = copies
        return sum(id in self.by_id for id in ids)

    def _stands_for_copies(self, row: Row) -> bool:
        """Return True if other entries with the same text can be skipped as copies of this one.

        They cannot if the text is short or dated, since it may then be about its own document or
        day, or if the query names its document.
        """
        is_ambiguous = row.date or len(row.text) <= _LONGEST_AMBIGUOUS_CHARS
        return not is_ambiguous and row.path not in self.query.named

    def _add_best(self, ranked: Iterable[int], wanted: int) -> None:
        ids, start = list(ranked), 0
        while start < len(ids) and wanted > 0:
            batch = ids[start : start + max(wanted, start // 2)]
            start, wanted = start + len(batch), wanted - self._add(batch)

    def _add_documents(self, paths: Iterable[str]) -> None:
        self._add(id for path in paths for id in self._reader.ids(path)[:_OF_A_DOCUMENT])

    def _add_by_line(self) -> None:
        self._lines = self._reader.similarity(self.query.meaning, "lines")
        cosines = self._lines.best(_BY_LINE) if self._lines else {}
        parts = self._reader._parts("lines", cosines)
        self._add(part.entry for part in parts)
        for part in parts:
            if each := self.by_id.get(part.entry):
                each.line_meaning = max(each.line_meaning, self._scaled(cosines[part.id]))

    def _add_by_cue(self) -> None:
        cues = matching_cues(self._reader, self.query, self.background is not None)
        paths = {id: row.path for id, row in self._reader.rows(cues).items()}
        self._add_documents(paths.values())
        kept = {each.row.path for each in self.by_id.values()}
        self.cues = {paths[id]: cue for id, cue in cues.items() if paths[id] in kept}
        self._compare_meanings()

    def _compare_meanings(self) -> None:
        if not self._entries:
            return
        new = {id: each for id, each in self.by_id.items() if each.cosine is None}
        cosines, weights = self._entries.of(new), self.query.weights
        total = sum(term.weight for term in self.query.terms.values()) or 1
        for id, each in new.items():
            if id in cosines:
                each.cosine, each.meaning = cosines[id], self._scaled(cosines[id])
            else:  # Until an entry has its vector, its keywords stand in for its meaning.
                share = sum(map(weights.__getitem__, each.found)) / total
                each.meaning = _ASSUMED_MEANING * math.sqrt(share)

    def _add_neighbours(self) -> None:
        self._compare_meanings()
        candidates = [each for each in self.by_id.values() if not each.has_body]
        most = max((each.keywords for each in candidates), default=0) or 1
        candidates.sort(key=lambda each: -each.meaning - 0.2 * each.keywords / most)
        best = [each.row for each in candidates[:_WITH_NEIGHBOURS]]
        spans = {path: self._reader.ids(path) for path in {row.path for row in best}}
        near = (
            row.id + step for row in best for step in _STEPS if row.id + step in spans[row.path]
        )
        self._add(dict.fromkeys(near))

    def _link_neighbours(self) -> None:
        for each in self.by_id.values():
            near = ((step, self.by_id.get(each.row.id + step)) for step in _STEPS)
            each.neighbours = {s: c for s, c in near if c and c.row.path == each.row.path}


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
