"""Matching a query against the documents' cues, one cue at a time."""

import math
from dataclasses import dataclass

from memhub.search.scoring.query import Query
from memhub.search.store.reader import Part, Reader
from memhub.search.text.languages import specificity
from memhub.search.text.tokenizer import words

_FETCHED = 40
_MOST_DOCUMENTS = 5
"""A cue counts for what it matches better than the cues of this many other documents do."""
_LEAST_COSINE = 0.35
_LEAST_OVERLAP = 0.15
_MOST_SEARCHED_TERMS = 6


@dataclass(frozen=True)
class CueMatch:
    text: str
    meaning: float
    keywords: float
    found: frozenset[str]
    """The query's terms that the cue has."""


def matching_cues(reader: Reader, query: Query, by_meaning: bool) -> dict[int, CueMatch]:
    """Return the best cue of each document whose cues match clearly better than the rest.

    The result is keyed by the id of the document's first entry.
    """
    heaviest = sorted(query.terms, key=lambda stem: -query.terms[stem].weight)
    ids = reader._search_cues(heaviest[:_MOST_SEARCHED_TERMS], _FETCHED)
    cosines: dict[int, float] = {}
    if by_meaning and (similarity := reader.similarity(query.meaning, "cues")):
        cosines = similarity.best(_FETCHED) | similarity.of(ids)
    cues = reader._parts("cues", dict.fromkeys([*ids, *cosines]))
    found = {cue.id: _shared_terms(query, cue) for cue in cues}
    overlaps = {cue.id: _overlap(query, cue, found[cue.id]) for cue in cues}
    meanings = _margins(cues, cosines, _LEAST_COSINE)
    keywords = _margins(cues, overlaps, _LEAST_OVERLAP)
    best: dict[int, CueMatch] = {}
    for cue in cues:
        if meanings[cue.id] or keywords[cue.id]:
            # "Help me with this" is close to many messages, and says nothing about any of them.
            worth = min(1.0, sum(specificity(w, query.language) ** 2 for w in words(cue.text)))
            match = CueMatch(
                cue.text, worth * meanings[cue.id], worth * keywords[cue.id], found[cue.id]
            )
            best[cue.entry] = max(match, best.get(cue.entry, match), key=_strength)
    strongest = sorted(best, key=lambda entry: -_strength(best[entry]))[:_MOST_DOCUMENTS]
    return {entry: best[entry] for entry in strongest}


def _strength(match: CueMatch) -> float:
    return 2 * match.meaning + match.keywords


def _shared_terms(query: Query, cue: Part) -> frozenset[str]:
    return frozenset(query.terms.keys() & {query.forms.get(t, t) for t in cue.terms.split()})


def _overlap(query: Query, cue: Part, shared: frozenset[str]) -> float:
    """Return the geometric mean of how much of the query and how much of the cue is shared."""
    total = sum(term.weight for term in query.terms.values()) or 1
    of_query = sum(query.terms[stem].weight for stem in shared) / total
    return math.sqrt(of_query * len(shared) / (len(set(cue.terms.split())) or 1))


def _margins(cues: list[Part], values: dict[int, float], least: float) -> dict[int, float]:
    """Return, by cue id, how far each cue's value is above a floor, or 0 if it is not.

    The floor is `least`, or the best value outside the top `_MOST_DOCUMENTS` documents if that is
    higher.
    """
    by_document: dict[int, float] = {}
    for cue in cues:
        by_document[cue.entry] = max(values.get(cue.id, 0), by_document.get(cue.entry, 0))
    floor = max([least, *sorted(by_document.values(), reverse=True)[_MOST_DOCUMENTS:]])
    return {cue.id: max(0.0, values.get(cue.id, 0) - floor) for cue in cues}
