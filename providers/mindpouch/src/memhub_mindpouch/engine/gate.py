"""Deciding whether the vault has anything to say to a message.

Points are won for key words that stand together in one place, and lost for those that are missing
there. The weights began as a logistic regression's, and `benchmarks/vault_quality.py` scores them.
Those for "I" and for names are held well below their fit: nearly every question there has one or
the other, and "When do the backups run?" has neither.
"""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from memhub.search import fold
from memhub_mindpouch.engine.message import Message, asks_about_a_day
from memhub_mindpouch.engine.ranking import Ranking, rank
from memhub_mindpouch.engine.view import View
from memhub_mindpouch.engine.wording import everyday_terms, framing_terms


class _Points(NamedTuple):
    start: float
    found: float
    missing: float
    cosine: float
    size: float
    """Lost each time the vault grows e-fold: chance matches grow with it."""
    lone: float
    """Lost when one word is found and as much is missing: "review my code" and a gate's code."""


_BY_KEYWORDS = _Points(start=0.4, found=4.3, missing=4.5, cosine=0, size=0.35, lone=0)
_BY_BOTH = _Points(start=-3.8, found=2.8, missing=4.2, cosine=18, size=0.45, lone=1.5)
_CUES = (
    # A vault is about its owner and their past, not about the assistant.
    (re.compile(r"\b(?:i|my|we|our)\b", re.IGNORECASE), 2.2),
    (re.compile(r"\b(?:did|was|were|has|had)\b", re.IGNORECASE), 2.0),
    (re.compile(r"\b(?:remind me(?! to)|do you remember|my notes|my vault)\b", re.IGNORECASE), 2.0),
    (re.compile(r"(?<!can )(?<!could )(?<!would )(?<!do )\byour?\b", re.IGNORECASE), -1.8),
)
_TITLE_WORD = 2.0
_NAME = 2.5
"""Won for a name that is part of a title, a heading or a bold lead-in: "Priya" of "Priya Nair"."""
_REMARK = 3.0
"""Lost by a few words about "that" or "it", which is something in the conversation."""
_POINTS_BACK = re.compile(r"\b(?:that|this|it)\b", re.IGNORECASE)
_NO_SUBJECT = 1.5
"""Lost when every key word is an everyday one."""
_ONE_SENTENCE = 5.0
"""Lost when only one sentence of the message is judged."""
_REQUEST = 1.0
"""Lost instead when the rest is a pasted text."""
_OVERRULES_MEANING = 3.0
_PLACES = 15
_MOST_FOUND = 3


@dataclass(frozen=True)
class Verdict:
    speaks: bool
    reason: str


def consult(view: View, message: Message) -> tuple[Message, Ranking, Verdict]:
    """Rank for the request in a long message, if the vault answers that; else for all of it."""
    for text in message.requests:
        request = Message(text, view.reader)
        ranking = rank(view, request)
        if (verdict := _judge(request, ranking, toll=_REQUEST)).speaks:
            return request, ranking, verdict
    ranking = rank(view, message)
    return message, ranking, _judge(message, ranking)


def _judge(message: Message, ranking: Ranking, toll: float = 0) -> Verdict:
    if not ranking.matches:
        return Verdict(False, "No note has any of the message's key words.")
    if ranking.of_the_day and asks_about_a_day(message.text):
        return Verdict(True, "The message asks about a day that has a note.")
    points = _points(message, ranking, _BY_KEYWORDS, cosine=0)
    best = [ranking.cosines.get(match.row.id) for match in ranking.matches[:10]]
    # To an English model, any two texts in another script look alike.
    if best[0] is not None and _is_latin(message.gist):
        both = _points(message, ranking, _BY_BOTH, max(filter(None, best), default=0))
        points = max(both, points - _OVERRULES_MEANING)
    points -= toll
    found = len(ranking.found[ranking.matches[0].row.id])
    account = f"The best passage has {found} of {len(message.counts)} key words"
    outcome = "enough" if points >= 0 else "too weak"
    return Verdict(points >= 0, f"{account}: {outcome} ({points:+.1f} points).")


def _points(message: Message, ranking: Ranking, scale: _Points, cosine: float) -> float:
    worth = {term: _worth(term, message) for term in message.counts}
    places = list(_places(ranking))
    names = _subjects(ranking) & {term for said in message.names.values() for term in said}

    def points_of(text: str, said: Collection[str]) -> float:
        found = max(
            (sum(worth[t] for t in passage if t in said) + sum(worth[t] for t in near if t in said))
            / 2
            for passage, near in places
        )
        missing = sum(worth[term] for term in said) - found
        titles = (title for title in ranking.titled.values() if all(t in said for t in title))
        titled = max((sum(worth[term] for term in title) for title in titles), default=0)
        is_named = not names.isdisjoint(said)
        return (
            scale.found * min(found, _MOST_FOUND)
            - scale.missing * math.log1p(max(missing, 0))
            + max(_TITLE_WORD * min(titled, 2), _NAME * is_named)
            - _REMARK * (len(said) <= 2 and not titled and bool(_POINTS_BACK.search(text)))
            - scale.lone * (found <= 1 and missing >= 0.8 * found and not (titled or is_named))
            - _NO_SUBJECT * (not titled and everyday_terms().issuperset(said))
            + (sum(points for cue, points in _CUES if cue.search(text)) if found or cosine else -9)
        )

    readings = [points_of(message.text, worth)]
    if len(message.sentences) > 1:
        readings += [points_of(text, set(said)) - _ONE_SENTENCE for text, said in message.sentences]
    size = math.log(min(max(message.size, 30), 3000))
    return scale.start + max(readings) + scale.cosine * cosine - scale.size * size


def _places(ranking: Ranking) -> Iterator[tuple[set[str], set[str]]]:
    """The message's terms in each of the best passages, and in it with its two neighbours."""
    for match in ranking.matches[:_PLACES]:
        near = (id for step, id in ranking.nearby(match.row) if abs(step) <= 1)
        yield ranking.found[match.row.id], {term for id in near for term in ranking.found[id]}


def _subjects(ranking: Ranking) -> set[str]:
    rows = (match.row for match in ranking.matches[:3])
    return {
        term for row in rows for field in ("about", "lead") for term in row.terms[field].split()
    }


def _worth(term: str, message: Message) -> float:
    """From 0 to 1: how much it says that a place has this term, or lacks it."""
    if term in framing_terms():
        return 0.1
    if not message.counts[term]:
        # In an unspaced script, half of all bigrams straddle two words, so no note has them.
        rarity = 0.0 if len(term) == 2 and term > "\u0e00" else 1.0
    else:
        rarity = min(1, message.rarity(term) / math.log(1 + (min(message.size, 1000) - 0.5) / 1.5))
    return (0.3 + 0.7 * rarity) * (0.4 if term in everyday_terms() or term.isdigit() else 1)


def _is_latin(text: str) -> bool:
    letters = [letter for letter in fold(text[:300]) if letter.isalpha()]
    return 2 * sum(map(str.isascii, letters)) >= len(letters)
