"""From a message to each candidate's chance of helping.

A message is read in up to three ways: alone, with the exchange before it, and as the request
beside a pasted text. The likeliest reading wins. Its best candidate scores the gate's probability,
and each other one less, by how far behind it ranks. `benchmarks/recall_fit.py` fits the weights.
"""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from importlib.resources import files
from operator import mul

from memhub.api.values import QUOTE_THRESHOLD, Turn
from memhub.search.scoring.candidates import Candidate, Candidates, Keep
from memhub.search.scoring.features import (
    Features,
    follow_up_features,
    gate_features,
    rank_features,
)
from memhub.search.scoring.query import Query
from memhub.search.scoring.recency import precedences
from memhub.search.store.reader import Reader, Row
from memhub.search.text.message import Message, read_message

Weights = Mapping[str, Features]
"""By the stage that they are for: `rank`, `gate` or `follow_up`."""
Prior = Callable[[Row], float]

_CONTEXT_BONUS = 1.0
"""Added to the gate's log-odds for a follow-up, whose query is half made of chance words."""
_KEYWORD_HANDICAP = 2.5
"""Keywords overrule a model that does not know a name, if they are this sure or all are found."""
_REQUEST_PENALTY = 1.0
"""For judging one sentence of a long message, which gives chance several tries."""
_DECAY = 0.11
"""How fast the score falls with the distance from the best candidate's ranking logit."""
_BYSTANDER_PENALTY = 4.0
_OUT_OF_REACH = 20.0
_WITH_CONTEXT = 3
_DAY_SCORE = 0.9
_MOST_WORDS_SHOWN = 5


@dataclass(frozen=True)
class Match:
    """An entry that may help with a message."""

    row: Row
    score: float
    """The chance that it does, for `Item.score`."""
    basis: str
    """What the score came from, for `Item.basis`."""
    cosine: float | None = None
    """Its similarity to the message, if embeddings had a say."""
    precedence: int = 0
    """For `Item.precedence`: of dated entries that answer alike, the current one's is highest."""


def score(
    reader: Reader,
    query: str,
    earlier: Sequence[Turn] = (),
    *,
    keep: Keep | None = None,
    prior: Prior | None = None,
    day_of: Callable[[Row], str] = lambda row: row.date,
    today: date | None = None,
    limit: int = 40,
) -> list[Match]:
    """The entries of a collection's index that may help with a message, best first.

    `keep` is given the paths of candidates, and returns those that may be matched. `prior` gives
    log-odds to add for an entry: -1 makes it about a third as likely. `day_of` gives the day on
    which an entry was true, if that is not its `date`.
    """
    message = read_message(query, earlier)
    rankings = []
    for found in readings(reader, message, today or date.today(), keep):
        if found.query.asks_about_days and found.query.dated:
            rows = (found.by_id[id].row for id in found.query.dated if id in found.by_id)
            return [Match(row, _DAY_SCORE, f"it is about {row.date}") for row in rows][:limit]
        rankings.append(Ranking(found, message, weights_for(found), prior))
    if not rankings:
        return []
    best = max(rankings, key=lambda ranking: ranking.chance)
    matches = best.matches(limit)
    likely = [best.found.by_id[each.row.id] for each in matches if each.score >= QUOTE_THRESHOLD]
    keys = precedences(best.found.query, likely, day_of) if likely else {}
    return [replace(each, precedence=keys.get(each.row.id, 0)) for each in matches]


def readings(
    reader: Reader,
    message: Message,
    today: date,
    keep: Keep | None = None,
    also: Iterable[int] = (),
) -> Iterator[Candidates]:
    """The candidates for each way of reading the message that has any."""
    ways = [(message.text, ""), *((text, "") for text in message.requests)]
    for text, context in [*ways, (message.text, message.context)] if message.context else ways:
        query = Query(reader, text, context, today)
        if message.has_subject or context or (query.asks_about_days and query.dated):
            found = Candidates(reader, query, keep, also)
            if found.by_id:
                yield found


class Ranking:
    """One reading's candidates in order, and the chance that the first of them helps."""

    def __init__(
        self, found: Candidates, message: Message, weights: Weights, prior: Prior | None = None
    ) -> None:
        self.found, self._message, self._weights, self._prior = found, message, weights, prior
        logits = [
            logit(features, weights["rank"]) + (prior(each.row) if prior else 0)
            for each, features in zip(found.by_id.values(), rank_features(found), strict=True)
        ]
        best = max(logits)
        pairs = sorted(zip(logits, found.by_id.values(), strict=True), key=lambda pair: -pair[0])
        # One that a prior has ruled out must not lend the gate its matching words.
        pairs = [pair for pair in pairs if pair[0] > best - _OUT_OF_REACH]
        self.ranked = [each for _, each in pairs]
        self.gaps = [value - best for value, _ in pairs]
        self.chance = self.chance_of(self.ranked)

    def chance_of(self, ranked: Sequence[Candidate]) -> float:
        """The chance that the first of these candidates helps."""
        found, message, weights = self.found, self._message, self._weights
        features = gate_features(found, ranked, message)
        odds = logit(features, weights["gate"])
        if found.background is not None:
            handicap = _KEYWORD_HANDICAP * (1 - features["complete"])
            odds = max(odds, logit(features, weights["keyword_gate"]) - handicap)
        odds -= _REQUEST_PENALTY * (found.query.text != message.text)
        odds += self._prior(ranked[0].row) if self._prior else 0
        if not found.query.context:
            return _sigmoid(odds)
        follows = logit(follow_up_features(found, ranked, message), weights["follow_up"])
        return _sigmoid(odds + _CONTEXT_BONUS) * _sigmoid(follows)

    def matches(self, limit: int) -> list[Match]:
        matches: dict[int, Match] = {}
        pairs = zip(self.ranked, self.gaps, strict=True)
        for place, (each, gap) in enumerate(self._without_routine(pairs)):
            if place >= limit:
                break
            gap -= _BYSTANDER_PENALTY * self._is_bystander(each)
            chance = self.chance * math.exp(_DECAY * gap)
            matches.setdefault(each.row.id, Match(each.row, chance, self.basis(each), each.cosine))
            if place < _WITH_CONTEXT and (other := _completion(each)):
                basis = "it completes the passage beside it"
                matches.setdefault(other.row.id, Match(other.row, chance, basis, other.cosine))
        return sorted(matches.values(), key=lambda match: -match.score)[:limit]

    def _without_routine(
        self, pairs: Iterable[tuple[Candidate, float]]
    ) -> Iterator[tuple[Candidate, float]]:
        """Of a line that a journal repeats word for word, only the first and the latest."""
        days: dict[str, list[str]] = defaultdict(list)
        for each in self.ranked if not self.found.query.days else ():
            days[each.row.text].append(each.row.date)
        for each, gap in pairs:
            dates = days[each.row.text] or [each.row.date]
            if each.row.date in ("", min(dates), max(dates)):
                yield each, gap

    def _is_bystander(self, each: Candidate) -> bool:
        """A journal's line that shares only its day with the match, and answers no question."""
        before, background = each.neighbours.get(-1), self.found.background
        is_reply = each.row.terms["lead"] or (before and "?" in before.row.text)
        is_close = background is not None and each.meaning > background
        is_matched = each is self.ranked[0] or each.found or is_close
        return bool(each.row.date) and not (is_matched or is_reply)

    def basis(self, each: Candidate) -> str:
        query, background = self.found.query, self.found.background
        terms = query.terms

        def listed(stems: Iterable[str]) -> str:
            best = sorted(stems, key=lambda stem: (-terms[stem].weight, stem))[:_MOST_WORDS_SHOWN]
            return " ".join(terms[stem].correction or terms[stem].word for stem in best)

        has, lacks = listed(each.found), listed(terms.keys() - each.found - each.in_body)
        parts = [
            "keywords only"
            if background is None
            else f"meaning {each.meaning:.2f} (chance {background:.2f})",
            has and f"has {has}",
            lacks and f"lacks {lacks}",
            query.context and "as a follow-up",
        ]
        return ", ".join(filter(None, parts))


def _completion(each: Candidate) -> Candidate | None:
    """The block that a passage announces with a colon, or the line that so announces it."""
    before = each.neighbours.get(-1)
    if each.row.text.endswith(":"):
        return each.neighbours.get(1)
    return before if before and before.row.text.endswith(":") else None


def weights_for(found: Candidates) -> Weights:
    keywords = fitted()["keywords"]
    if found.background is None:
        return keywords
    return {**fitted()["embeddings"], "keyword_gate": keywords["gate"]}


@cache
def fitted() -> dict[str, Weights]:
    weights: dict[str, Weights] = json.loads(
        files(__package__).joinpath("weights.json").read_bytes()
    )
    return weights


def logit(features: Features, weights: Features) -> float:
    return float(sum(map(mul, map(features.__getitem__, weights), weights.values())))


def _sigmoid(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2
