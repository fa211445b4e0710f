"""Ordering passages. The index finds candidates; here each is scored in its surroundings."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from memhub.search import Row
from memhub_mindpouch.engine.message import Message
from memhub_mindpouch.engine.view import View
from memhub_mindpouch.engine.wording import MONTHS, WEEKDAYS

K = TypeVar("K")

_BY_KEYWORDS = 60
_BY_MEANING = 30
_WITH_SURROUNDINGS = 40
_LONGEST_TITLE = 6

# BM25's saturation and length normalisation, for passages of about `_USUAL_TERMS`.
_K1 = 1.2
_B = 0.4
_USUAL_TERMS = 20
_ABOUT = 0.5
"""What a term in the title, a heading, a tag or the date is worth, beside one in the passage."""

_MEANING = 1.0
_NEIGHBOURS = {-1: 0.25, 1: 0.3, -2: 0.2, 2: 0.2}
"""The share that a passage gets of the score of the one so many places after it."""
_SEQUEL = 0.7
"""The share instead when the passage before asks something, or ends in a colon."""
_WHOLE_NOTE = 0.3
_LEAD = 0.4
_TITLE = 0.4
_DATED = 0.2
_ONLY_ASKS = 0.1
_SIMILAR = 0.4

_TIME = re.compile(
    r"\b(?:yesterday|today|tomorrow|tonight|ago|last|next|since|week|weekend|month|years?"
    rf"|\d{{4}}|\d\d?:\d\d|{'|'.join([*MONTHS, *WEEKDAYS])}|Yesterday|Last|Next)\b"
)


class Match(NamedTuple):
    score: float
    row: Row
    stands_alone: bool
    """It matches by itself, not only by where it stands."""


@dataclass
class Ranking:
    matches: list[Match] = field(default_factory=list)
    rows: dict[int, Row] = field(default_factory=dict)
    found: dict[int, set[str]] = field(default_factory=dict)
    """The message's terms in each passage, and in what its note says about it."""
    cosines: dict[int, float] = field(default_factory=dict)
    usual_cosine: float = 0.0
    titled: dict[str, list[str]] = field(default_factory=dict)
    """The terms of each title or alias that the message holds whole, by the note's path."""

    @property
    def has_footing(self) -> bool:
        return any(match.stands_alone for match in self.matches)


def rank(view: View, message: Message, everything: bool = False) -> Ranking:
    """With `everything`, notes that were retracted or merged are ranked too."""
    reader, ranking = view.reader, Ranking()
    if not message.said:
        return ranking
    ids = list(reader.search(message.searched, _BY_KEYWORDS * (4 if everything else 1)))
    if likeness := reader.likeness(message.meaning):
        ids += likeness.best(_BY_MEANING)
    titled = _titled(view, message)
    ids += (id for file in titled for id in reader.ids(file)[:8])
    rows = reader.rows(set(ids))
    usable = (
        {
            row.path
            for row, note in zip(
                rows.values(), view.load(r.path for r in rows.values()), strict=True
            )
            if note.is_note
        }
        if everything
        else view.current(rows.values())
    )
    ranking.rows = {id: row for id, row in rows.items() if row.path in usable}
    ranking.titled = {file: said for file, said in titled.items() if file in usable}
    if not ranking.rows:
        return ranking
    words = _by_words(message, ranking, ranking.rows)
    if likeness:
        ranking.cosines, ranking.usual_cosine = likeness.of(ranking.rows), likeness.mean
    own = _fused(words, ranking)
    best = sorted(own, key=lambda id: -own[id])[:_WITH_SURROUNDINGS]
    around = reader.rows({id + step for id in best for step in _NEIGHBOURS} - rows.keys())
    around = {id: row for id, row in around.items() if row.path in usable}
    ranking.rows |= around
    words |= _by_words(message, ranking, around)
    if likeness:
        ranking.cosines |= likeness.of(around)
    ranking.matches = _in_context(message, ranking, _fused(words, ranking))
    return ranking


def _titled(view: View, message: Message) -> dict[str, list[str]]:
    keys = {
        f"title:{' '.join(said[start:end])}": said[start:end]
        for _, said in message.sentences
        for start in range(min(len(said), 30))
        for end in range(start + 1, min(len(said), start + _LONGEST_TITLE) + 1)
        if message.counts[said[start]] and message.counts[said[end - 1]]
    }
    found = sorted(view.reader.find(keys).items(), key=lambda pair: len(keys[pair[0]]))
    # A title that many notes have, such as "Index", names none of them.
    return {file: keys[key] for key, files in found[-5:] if len(files) <= 3 for file in files}


def _by_words(message: Message, ranking: Ranking, rows: dict[int, Row]) -> dict[int, float]:
    weights, wanted, scores = message.weights, set(message.counts), {}
    abouts: dict[str, set[str]] = {}
    for id, row in rows.items():
        text, about = row.terms["text"].split(), f"{row.terms['about']} {row.terms['lead']}"
        if about not in abouts:
            abouts[about] = wanted.intersection(about.split())
        found = ranking.found[id] = wanted.intersection(text) | abouts[about]
        damping = _K1 * (1 - _B + _B * len(text) / _USUAL_TERMS)
        score = 0.0
        for term in found:
            if weight := weights.get(term):
                count = text.count(term) + _ABOUT * (term in abouts[about])
                score += weight * count / (count + damping)
        scores[id] = score
    return scores


def _fused(words: dict[int, float], ranking: Ranking) -> dict[int, float]:
    scores = _scaled(words)
    if not ranking.cosines:
        return scores
    floor = min(ranking.usual_cosine, 0.3)
    meaning = _scaled({id: max(0.0, cosine - floor) for id, cosine in ranking.cosines.items()})
    # A passage that awaits its vector is taken to mean what it says.
    return {id: score + _MEANING * meaning.get(id, score) for id, score in scores.items()}


def _in_context(message: Message, ranking: Ranking, own: dict[int, float]) -> list[Match]:
    rows, weights = ranking.rows, message.weights
    shared = dict(own)
    in_notes: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for id, row in rows.items():
        for step, share in _NEIGHBOURS.items():
            if (other := rows.get(id + step)) and other.path == row.path:
                leads_in = step == -1 and ("?" in other.text[-80:] or other.text.endswith(":"))
                shared[id] += (_SEQUEL if leads_in else share) * own[id + step]
        for term in ranking.found[id]:
            in_notes[row.path][term] += 1
    whole = _scaled(
        {
            file: sum(
                weights.get(term, 0) * count / (count + _K1) for term, count in counts.items()
            )
            for file, counts in in_notes.items()
        }
    )
    matches = []
    for id, score in _scaled(shared).items():
        row = rows[id]
        lead = row.terms["lead"].split()
        score += _WHOLE_NOTE * whole.get(row.path, 0) + _TITLE * (row.path in ranking.titled)
        score += _LEAD * (bool(lead) and all(term in message.counts for term in lead))
        score += _DATED * bool(message.asks_when and _TIME.search(row.text))
        score -= _ONLY_ASKS * row.text.endswith("?")
        alone = bool(ranking.found[id]) or ranking.cosines.get(id, 0) >= _SIMILAR
        matches.append(Match(score, row, alone))
    return sorted(matches, key=lambda match: (-match.score, match.row.path, match.row.id))


def _scaled(scores: dict[K, float]) -> dict[K, float]:
    top = max(scores.values(), default=0) or 1
    return {key: score / top for key, score in scores.items()}
