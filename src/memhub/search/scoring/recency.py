"""Finding the later passage that replaces an answer, and putting the current one first."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date

from memhub.api.values import QUOTE_THRESHOLD
from memhub.search.scoring.candidates import Line
from memhub.search.scoring.ranking import Scored
from memhub.search.store.reader import Row
from memhub.search.text.folding import split_words
from memhub.search.text.speech import asks_about_past, states_change

DayOf = Callable[[Row], str]

_MOST_CHECKED = 3
_MOST_UPDATES = 2
# The probability at which a later line is quoted beside the best passage or beside another, and at
# which that passage is marked as earlier. A needless line costs far less than an outdated answer.
_UPDATES_BEST = 0.04
_UPDATES_OTHER = 0.1
_SURELY_UPDATES = 0.25
_MOST_RIVALS = 4
_CLOSE_MEANING = 0.1
_DAYS = date.max.toordinal() + 1
_NAME_OR_NUMBER = re.compile(r"(?<=[\w,] )[A-ZÀ-ÞА-Я]\w+|\d+")


def with_updates(scored: list[Scored], day_of: DayOf) -> list[Scored]:
    """Return the entries best first, with `precedence` and `earlier_than` set.

    A later passage that may replace one of the best is given that one's score, since an outdated
    fact must not be quoted alone.
    """
    quoted = [each for each in scored if each.score >= QUOTE_THRESHOLD]
    if not quoted:
        return scored
    query = quoted[0].ranking.found.query
    days = {id(each): ordinal(day_of(each.candidate.row)) for each in scored}
    timely = [each for each in quoted if query.nearness(each.candidate.row.date) == 1]
    is_past = asks_about_past(query.text)
    rivals = _rivals(timely or quoted, days) if days[id(quoted[0])] else []
    for older in quoted[:_MOST_CHECKED] if not (is_past or timely) else ():
        updates = [
            (older.ranking.replaces(each.candidate, line, older.best_line), each, line)
            for each, line in later_lines(older, scored, days)
        ]
        least = _UPDATES_BEST if older is quoted[0] else _UPDATES_OTHER
        for probability, newer, line in sorted(updates, key=lambda u: -u[0])[:_MOST_UPDATES]:
            if probability >= least:
                if newer.score < QUOTE_THRESHOLD:
                    newer.remark = "it may replace an earlier match; "
                newer.lines[line] = max(newer.lines[line], older.score)
                newer.score = max(newer.score, older.score)
                rivals += (older, newer)
            if probability >= _SURELY_UPDATES and not older.earlier_than:
                older.earlier_than = date.fromordinal(days[id(newer)]).isoformat()
    for each in rivals:
        recency = _DAYS - days[id(each)] if is_past else 1 + days[id(each)]
        each.precedence = recency + _DAYS * bool(days[id(each)] and _states_something(each))
    return sorted(scored, key=lambda each: -each.score)


def later_lines(
    older: Scored, scored: Sequence[Scored], days: dict[int, int]
) -> Iterator[tuple[Scored, Line]]:
    """Yield the lines that were written later. A passage without a day counts as the oldest."""
    for each in scored:
        if days[id(each)] > days[id(older)]:
            # A journal tells what happened on its day. Another note may be merely newer.
            is_journal = bool(each.candidate.row.date)
            yield from ((each, x) for x in each.lines if is_journal or states_change(x.text))


def ordinal(day: str) -> int:
    """Return the number of a day, or 0 for a text that is no date."""
    try:
        return date.fromisoformat(day[:10]).toordinal()
    except ValueError:
        return 0


def _rivals(quoted: Sequence[Scored], days: dict[int, int]) -> list[Scored]:
    """Return the dated passages that may be on the same subject as the best match.

    They have its highest-weighted term, or are nearly as close in meaning.
    """
    best, weights = quoted[0].candidate, quoted[0].ranking.found.query.weights
    subject = max(best.found, key=weights.__getitem__, default="")

    def is_rival(each: Scored) -> bool:
        is_close = each.candidate.meaning > best.meaning - _CLOSE_MEANING
        return subject in each.candidate.found or (is_close and each.candidate.cosine is not None)

    rivals = [each for each in quoted if days[id(each)] and is_rival(each)]
    return (list(filter(_states_something, rivals)) or rivals)[:_MOST_RIVALS]


def _states_something(each: Scored) -> bool:
    """Return False for a passage that only mentions the subject, as in "Emailed the landlord"."""
    text, asked = each.best_line.text, split_words(each.ranking.found.query.text)
    particulars = split_words(" ".join(_NAME_OR_NUMBER.findall(text)))
    return bool(set(particulars).difference(asked)) or states_change(text)
