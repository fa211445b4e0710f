"""Which dated passages answer the same question, and which of them should lead."""

import re
from collections.abc import Callable, Sequence
from datetime import date

from memhub.search.scoring.candidates import Candidate
from memhub.search.scoring.query import Query
from memhub.search.store.reader import Row
from memhub.search.text.folding import split_words

_MOST_RIVALS = 4
_CLOSE_MEANING = 0.1
_DAYS = date.max.toordinal() + 1
_PAST = re.compile(
    r"\b(?:first|earliest|original(?:ly)?|initial(?:ly)?|before|previous(?:ly)?|used? to"
    r"|former(?:ly)?|old)\b",
    re.IGNORECASE,
)
# A name, a number, or a word of change.
_PARTICULAR = re.compile(
    r"(?<=[\w,] )[A-ZÀ-ÞА-Я]\w+|\d+"
    r"|(?i:\b(?:now|new|moved?|switched|changed|swapped|replaced|quit|stopped|instead|no longer)\b)"
)


def precedences(
    query: Query, ranked: Sequence[Candidate], day_of: Callable[[Row], str]
) -> dict[int, int]:
    """A sort key by entry id, for the few that are on the same subject as the best.

    It is higher for a later day, or for an earlier one if the query asks about the past. A passage
    that states something outranks one that only mentions the subject. If the query names a time,
    only passages of that time take part.
    """
    best, asked = ranked[0], set(split_words(query.text))
    subject = max(best.found, key=query.weights.__getitem__, default="")
    names_time = any(query.nearness(each.row.date) for each in ranked)
    keys = {}
    for each in ranked:
        is_close = each.cosine is not None and each.meaning > best.meaning - _CLOSE_MEANING
        day = _ordinal(day_of(each.row))
        if not day and each is best:
            return {}
        is_timely = not names_time or query.nearness(each.row.date) == 1
        if day and is_timely and (subject in each.found or is_close):
            states = set(split_words(" ".join(_PARTICULAR.findall(each.row.text)))) - asked
            recency = _DAYS - day if _PAST.search(query.text) else day
            keys[each.row.id] = recency + _DAYS * bool(states)
    stating = [id for id, key in keys.items() if key > _DAYS]
    return {id: keys[id] for id in (stating or list(keys))[:_MOST_RIVALS]}


def _ordinal(day: str) -> int:
    try:
        return date.fromisoformat(day[:10]).toordinal()
    except ValueError:
        return 0
