"""Ordering passages. The index finds candidates; here each is scored in its surroundings."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from memhub.search import Row
from memhub_mindpouch.engine.message import Message, asks_about_a_day
from memhub_mindpouch.engine.view import View
from memhub_mindpouch.engine.wording import MONTHS, WEEKDAYS, everyday_terms

K = TypeVar("K")

_BY_KEYWORDS = 60
_BY_MEANING = 30
_WITH_SURROUNDINGS = 40
_LONGEST_TITLE = 6
_MOST_DAYS = 14
_OPENING_PASSAGES = 8

# BM25's saturation and length normalisation, for passages of about `_USUAL_TERMS`.
_K1 = 1.2
_B = 0.4
_USUAL_TERMS = 20
_ABOUT = 0.5
"""What a term in the title, a heading, a tag or the date is worth, beside one in the passage."""

_NEARBY = {0: 1.0, -1: 0.8, 1: 0.6, -2: 0.6, 2: 0.4}
"""What a term is worth when it stands so many passages further on in the note."""


class _Shares(NamedTuple):
    """What a passage gets of a score: its own, its neighbours', and the best in its note."""

    own: float
    lead_in: float
    """That of the passage before, if it asks something or ends in a colon."""
    after: float
    note: float


# The weights are a logistic regression's, rounded; `benchmarks/vault_quality.py` scores them.
_WORDS = _Shares(own=1.8, lead_in=1.4, after=0.0, note=1.8)
_WORDS_BESIDE_MEANING = _Shares(own=1.0, lead_in=0.6, after=0.0, note=0.8)
_MEANING = _Shares(own=2.2, lead_in=0.8, after=0.5, note=1.4)
_COVERAGE = 3.4
_LEAD = 2.2
_TITLE = 2.2
_DATE = 3.2
_SAYS_WHEN = 1.7
_PARTICULAR = 0.5
_ONLY_ASKS = 0.6
_SIMILAR = 0.4

_NAME_OR_NUMBER = re.compile(r'(?<=[a-z] )[A-Z][a-z]|\d+|"[^"]+"')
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
    of_the_day: set[str] = field(default_factory=set)
    """The paths of the journal's entries for the days that the message names."""

    @property
    def has_footing(self) -> bool:
        return any(match.stands_alone for match in self.matches)

    def nearby(self, row: Row) -> Iterator[tuple[int, int]]:
        """The ids of a passage and its neighbours, each after its distance."""
        for step in _NEARBY:
            if (other := self.rows.get(row.id + step)) and other.path == row.path:
                yield step, other.id


def rank(view: View, message: Message, everything: bool = False) -> Ranking:
    """With `everything`, notes that were retracted or merged are ranked too."""
    reader, ranking = view.reader, Ranking()
    if not message.said:
        return ranking
    titled = _titled(view, message)
    days = reader.find(f"day:{day}" for day in message.dates.days[:_MOST_DAYS])
    of_the_day = {file for files in days.values() for file in files[:3]}
    ids = [id for file in (*titled, *of_the_day) for id in reader.ids(file)[:_OPENING_PASSAGES]]
    likeness = None
    # Other notes that say "yesterday" mean another day.
    if not (of_the_day and asks_about_a_day(message.text)):
        ids += reader.search(message.searched, _BY_KEYWORDS * (4 if everything else 1))
        if likeness := reader.likeness(message.meaning):
            ids += likeness.best(_BY_MEANING)
    rows = reader.rows(set(ids))
    usable = view.usable({row.path for row in rows.values()}, retired=everything)
    ranking.rows = {id: row for id, row in rows.items() if row.path in usable}
    ranking.titled = {file: said for file, said in titled.items() if file in usable}
    ranking.of_the_day = of_the_day & usable
    if not ranking.rows:
        return ranking
    words = _by_words(message, ranking, ranking.rows)
    if likeness:
        ranking.cosines, ranking.usual_cosine = likeness.of(ranking.rows), likeness.mean
    scaled = _scaled(words)
    meaning = _by_meaning(ranking, scaled)
    best = sorted(words, key=lambda id: -scaled[id] - meaning.get(id, 0))[:_WITH_SURROUNDINGS]
    around = reader.rows({id + step for id in best for step in _NEARBY} - rows.keys())
    around = {id: row for id, row in around.items() if row.path in usable}
    ranking.rows |= around
    words |= _by_words(message, ranking, around)
    if likeness:
        ranking.cosines |= likeness.of(around)
    ranking.matches = _in_context(view, message, ranking, _scaled(words))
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
    weights, forms, scores = message.weights, message.forms, {}
    abouts: dict[str, set[str]] = {}
    for id, row in rows.items():
        text, about = row.terms["text"].split(), f"{row.terms['about']} {row.terms['lead']}"
        if about not in abouts:
            abouts[about] = {forms[form] for form in about.split() if form in forms}
        said = [forms[form] for form in text if form in forms]
        found = ranking.found[id] = abouts[about].union(said)
        damping = _K1 * (1 - _B + _B * len(text) / _USUAL_TERMS)
        score = 0.0
        for term in found:
            if weight := weights.get(term):
                count = said.count(term) + _ABOUT * (term in abouts[about])
                score += weight * count / (count + damping)
        scores[id] = score
    return scores


def _by_meaning(ranking: Ranking, words: dict[int, float]) -> dict[int, float]:
    if not ranking.cosines:
        return {}
    floor = min(ranking.usual_cosine, 0.3)
    meaning = _scaled({id: max(0.0, cosine - floor) for id, cosine in ranking.cosines.items()})
    # A passage that awaits its vector is taken to mean what it says.
    return words | meaning


def _in_context(
    view: View, message: Message, ranking: Ranking, words: dict[int, float]
) -> list[Match]:
    scores = {id: _COVERAGE * share for id, share in _coverage(message, ranking).items()}
    if meaning := _by_meaning(ranking, words):
        _add_shares(scores, meaning, _MEANING, ranking.rows)
    _add_shares(scores, words, _WORDS_BESIDE_MEANING if meaning else _WORDS, ranking.rows)
    of_notes = {
        file: _TITLE * (file in ranking.titled)
        + _DATE * max(file in ranking.of_the_day, message.dates.nearness(note.date))
        for file, note in {row.path: view.note_of(row) for row in ranking.rows.values()}.items()
    }
    telling = message.weights.keys() - everyday_terms() or message.weights.keys()
    on_topic = {*ranking.titled, *ranking.of_the_day}
    matches = []
    for id, row in ranking.rows.items():
        is_similar = ranking.cosines.get(id, 0) >= _SIMILAR
        if is_similar or not telling.isdisjoint(ranking.found[id]):
            on_topic.add(row.path)
        score = scores[id] + of_notes[row.path] + _of_itself(message, row)
        alone = is_similar or bool(ranking.found[id]) or row.path in ranking.of_the_day
        matches.append(Match(score, row, alone))
    matches.sort(key=lambda match: (-match.score, match.row.path, match.row.id))
    # A note that shares only a word such as "give" with the message is about something else.
    return [match for match in matches if match.row.path in on_topic] or matches


def _coverage(message: Message, ranking: Ranking) -> dict[int, float]:
    """How much of the message each passage holds, together with its neighbours."""
    weights, scores = message.weights, {}
    for id, row in ranking.rows.items():
        nearest: dict[str, float] = {}
        for step, other in ranking.nearby(row):
            for term in ranking.found[other]:
                nearest.setdefault(term, _NEARBY[step])
        scores[id] = sum(weights.get(term, 0) * share for term, share in nearest.items())
    return _scaled(scores)


def _add_shares(
    totals: dict[int, float], scores: dict[int, float], shares: _Shares, rows: dict[int, Row]
) -> None:
    best: dict[str, float] = defaultdict(float)
    for id, row in rows.items():
        best[row.path] = max(best[row.path], scores[id])
    for id, row in rows.items():
        totals[id] += shares.own * scores[id] + shares.note * best[row.path]
        if (following := rows.get(id + 1)) and following.path == row.path:
            totals[id] += shares.after * scores[id + 1]
            if "?" in row.text[-80:] or row.text.endswith(":"):
                totals[id + 1] += shares.lead_in * scores[id]


def _of_itself(message: Message, row: Row) -> float:
    """What the form of a passage says of its being an answer."""
    lead = row.terms["lead"].split()
    return (
        _LEAD * (bool(lead) and all(term in message.forms for term in lead))
        + _SAYS_WHEN * bool(message.asks_when and _TIME.search(row.text))
        + _PARTICULAR * min(2, len(_NAME_OR_NUMBER.findall(row.text)))
        - _ONLY_ASKS * row.text.endswith("?")
    )


def _scaled(scores: dict[K, float]) -> dict[K, float]:
    top = max(scores.values(), default=0) or 1
    return {key: score / top for key, score in scores.items()}
