"""Ranking one query's candidates, and choosing how much of each to quote.

The rank weights give each candidate its share of the probability, and the line weights divide that
among its lines. The gate weights give the probability that the best candidate helps at all, which
is its score. Every other text scores less if its share is small for its length.
"""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from operator import mul

from memhub.search.scoring.candidates import Candidate, Candidates, Line
from memhub.search.scoring.features import (
    BEYOND_UNRELATED,
    Features,
    follow_up_features,
    gate_features,
    line_features,
    rank_features,
    terms_by_line,
    update_features,
)
from memhub.search.store.reader import Row
from memhub.search.text.message import Message

Prior = Callable[[Row], float]

_FOLLOW_UP_BONUS = 1.0
"""Log-odds for a follow-up, since the exchange before it adds words that no answer needs."""
_KEYWORD_HANDICAP = 2.5
"""Keywords overrule a model that does not know a word, if they are this sure or all are found."""
_PART_PENALTY = 1.0
"""Log-odds against one sentence of a message, since each is another try at a match by accident."""
_OUT_OF_REACH = 20.0
_MOST_WORDS_SHOWN = 5

_SHARE_PER_CHAR = 1.7e-4
"""The share of the probability that pays for one character of the block."""
_LABEL_CHARS = 60
_ALLOWANCE = 3.0
"""How much smaller a share is enough in a conversation, whose answers are spread over its turns,
and in a document that the message names."""
# Beside a line that has this share of the message's key words, a short one that has only some of
# them is most likely another entry of the same list, such as the password of another network.
_EXACT_SHARE = 0.75
_LONGEST_NEIGHBOUR_CHARS = 120
_NEIGHBOUR_WORTH = 0.3
_PASSAGE_DECAY = 0.6
_DOCUMENT_DECAY = 0.1
"""A doubtful document is only named, which costs little, so its score falls slowly."""
_LEAST_DOCUMENT_SHARE = 0.03


@dataclass
class Scored:
    """A candidate with its score, and the score of each of its lines."""

    candidate: Candidate
    score: float
    lines: dict[Line, float]
    ranking: "Ranking"
    precedence: int = 0
    earlier_than: str = ""
    remark: str = ""
    """What to say before the basis."""

    @property
    def best_line(self) -> Line:
        return max(self.lines, key=self.lines.__getitem__)


class Ranking:
    """One query's candidates in order, with or without the help of their documents' cues."""

    def __init__(
        self, found: Candidates, message: Message, prior: Prior | None = None, cued: bool = False
    ) -> None:
        self.found, self.cues = found, found.cues if cued else {}
        self._message, self._prior = message, prior or (lambda _: 0.0)
        candidates = list(found.by_id.values()) if cued else found.without_cues
        rows = rank_features(found, candidates, self.cues)
        logits = [
            self._logit("rank", each, features) + self._prior(each.row)
            for each, features in zip(candidates, rows, strict=True)
        ]
        pairs = sorted(zip(logits, candidates, strict=True), key=lambda pair: -pair[0])
        # One that a prior has ruled out must not lend the gate its matching words.
        pairs = [pair for pair in pairs if pair[0] > pairs[0][0] - _OUT_OF_REACH]
        self.ranked = [each for _, each in pairs]
        self._shares = _softmax([logit for logit, _ in pairs])

    @cached_property
    def score(self) -> float:
        """The probability that the best candidate helps."""
        return self.probability(self.ranked)

    def share_of(self, best: Candidate) -> float:
        """Return the share of the probability that this candidate's document has."""
        pairs = zip(self.ranked, self._shares, strict=True)
        return sum(share for each, share in pairs if each.row.path == best.row.path)

    def probability(self, ranked: Sequence[Candidate]) -> float:
        """Return the probability that the first of these candidates helps."""
        found, message, best = self.found, self._message, ranked[0]
        features = gate_features(found, ranked, self.share_of(best), message, self.cues)
        odds = self._logit("gate", best, features)
        if found.background is not None:
            handicap = _KEYWORD_HANDICAP * (1 - features["complete"])
            odds = max(odds, self._logit("gate", best, features, "keywords") - handicap)
        odds += self._prior(best.row) - _PART_PENALTY * (found.query.text != message.text)
        if not found.query.context:
            return _sigmoid(odds)
        follows = self._logit("follow_up", best, follow_up_features(found, ranked, message))
        return _sigmoid(odds + _FOLLOW_UP_BONUS) * _sigmoid(follows)

    def scores(self, limit: int) -> Iterator[Scored]:
        """Yield the best candidates with their scores."""
        lines_by_id = self.found.lines_of(self.ranked[:limit])
        best, answer = self.ranked[0], set[str]()
        for each, share in zip(self.ranked[:limit], self._shares, strict=False):
            worths = self._worth_of_lines(each, share, lines_by_id[each.row.id])
            has = terms_by_line(self.found.query, each, list(worths))
            if each is best:
                # The gate has judged the best candidate, so its best line has the full score.
                line = max(worths, key=lambda line: (worths[line], len(has[line])))
                worths = {other: worth / worths[line] for other, worth in worths.items()}
                answer = has[line] if self._is_exact(each, has[line]) else answer
            for line in worths:
                is_neighbour = each.row.path == best.row.path and has[line] < answer
                is_short = len(line.text) <= _LONGEST_NEIGHBOUR_CHARS
                is_unrelated = not (has[line] or self._is_related(each, line))
                is_beside = is_short and (is_neighbour or is_unrelated)
                if is_beside or self._is_off_subject(each, line):
                    worths[line] *= _NEIGHBOUR_WORTH
            lines = {line: self.score * worth for line, worth in worths.items()}
            yield Scored(each, max(lines.values()), lines, self)

    def replaces(self, each: Candidate, line: Line, older: Line) -> float:
        """Return the probability that a line of this candidate replaces an older line."""
        features = update_features(self.found.query, each, line, older)
        return _sigmoid(self._logit("update", each, features))

    def basis(self, each: Candidate) -> str:
        """Return what a candidate's score came from, in a line for `memhub why`."""
        query, background = self.found.query, self.found.background
        terms, path = query.terms, each.row.path

        def listed(stems: Iterable[str]) -> str:
            best = sorted(stems, key=lambda stem: (-terms[stem].weight, stem))[:_MOST_WORDS_SHOWN]
            return " ".join(terms[stem].correction or terms[stem].word for stem in best)

        has, lacks = listed(each.found), listed(terms.keys() - each.found - each.in_body)
        parts = [
            f'cue "{self.cues[path].text}"' if path in self.cues else "",
            f'name "{query.named[path]}"' if path in query.named else "",
            "keywords only"
            if background is None
            else f"meaning {each.best_meaning:.2f} against {background:.2f} for unrelated messages",
            has and f"has {has}",
            lacks and f"lacks {lacks}",
            query.context and "as a follow-up",
        ]
        return ", ".join(filter(None, parts))

    def _is_related(self, each: Candidate, line: Line) -> bool:
        """Return True if a short line that has none of the query's terms should keep its score.

        It should if it is a chat message or follows a question, if it is closer in meaning than
        unrelated messages are, if a name or a cue chose its document, or if its entry is a whole
        document or has no date.
        """
        found, before = self.found, each.neighbours.get(-1)
        is_reply = each.is_turn or bool(before and before.row.text.endswith("?"))
        is_close = found.background is not None and line.meaning > found.background
        is_chosen = each.row.path in found.query.named or each.row.path in self.cues
        return is_reply or is_close or is_chosen or each.has_body or not each.row.date

    def _is_off_subject(self, each: Candidate, line: Line) -> bool:
        """Return True if the query names a document, and nothing ties this line to the query.

        A name makes the gate sure. That must not let in a line from another document that has
        none of the query's terms, and is barely closer in meaning than unrelated messages are.
        """
        found = self.found
        if not found.query.named or found.background is None or each.has_body or each.is_turn:
            return False
        matched = {other.row.path for other in self.ranked if other.found}
        is_tied = each.row.path in {*matched, *found.query.named, *self.cues}
        return not is_tied and line.meaning <= found.background + BEYOND_UNRELATED

    def _is_exact(self, each: Candidate, stems: set[str]) -> bool:
        """Return True if a line with these stems is an exact answer to the query.

        That takes at least two stems, with `_EXACT_SHARE` of the query's weight between them. A
        chat message never counts as exact.
        """
        terms = self.found.query.terms
        share = sum(terms[stem].weight for stem in stems) / (
            sum(t.weight for t in terms.values()) or 1
        )
        return len(stems) > 1 and share >= _EXACT_SHARE and not each.is_turn

    def _worth_of_lines(
        self, each: Candidate, share: float, lines: Sequence[Line]
    ) -> dict[Line, float]:
        if each.has_body:
            return {lines[0]: share**_DOCUMENT_DECAY * min(1, share / _LEAST_DOCUMENT_SHARE)}
        if each.is_turn or each.row.path in self.found.query.named:
            share *= _ALLOWANCE
        if len(lines) == 1:
            return {lines[0]: _worth(share, len(lines[0].text))}
        rows = (line_features(self.found.query, each, line) for line in lines)
        shares = _softmax([self._logit("line", each, features) for features in rows])
        pairs = zip(lines, shares, strict=True)
        return {line: _worth(share * part, len(line.text)) for line, part in pairs}

    def _logit(self, stage: str, each: Candidate, features: Features, mode: str = "") -> float:
        mode = mode or ("keywords" if self.found.background is None else "embeddings")
        weights = fitted()[mode]["documents" if each.has_body else "passages"][stage]
        return float(sum(map(mul, map(features.__getitem__, weights), weights.values())))


@cache
def fitted() -> dict[str, dict[str, dict[str, Features]]]:
    """Return the weights by the mode of search, the kind of entry and the stage."""
    weights: dict[str, dict[str, dict[str, Features]]] = json.loads(
        files(__package__).joinpath("weights.json").read_bytes()
    )
    return weights


def _worth(share: float, chars: float) -> float:
    """Return a factor up to 1 for a text's score, from its share of the probability.

    A longer text needs a larger share to get the full factor.
    """
    return float(min(1.0, share / (_SHARE_PER_CHAR * (chars + _LABEL_CHARS))) ** _PASSAGE_DECAY)


def _softmax(logits: Sequence[float]) -> list[float]:
    best = max(logits, default=0)
    odds = [math.exp(logit - best) for logit in logits]
    total = sum(odds)
    return [each / total for each in odds]


def _sigmoid(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2
