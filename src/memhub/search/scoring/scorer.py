"""From a message to the entries that may help with it, each with a score.

A message makes several queries: itself, each request in it, and itself with the exchange before it.
Each query is ranked without cues and with them, and an entry keeps its highest score. So a message
can find two subjects, and a cue never lowers a score.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from memhub.api.values import QUOTE_THRESHOLD, Turn
from memhub.search.scoring.candidates import Candidate, Candidates, Keep
from memhub.search.scoring.query import Query
from memhub.search.scoring.ranking import Prior, Ranking, Scored
from memhub.search.scoring.recency import with_updates
from memhub.search.store.reader import Reader, Row
from memhub.search.text.message import Message, read_message

_WITH_CONTINUATION = 3
_DAY_SCORE = 0.9


@dataclass(frozen=True)
class Match:
    """An entry that may help with a message."""

    row: Row
    score: float
    """The probability that it does, for `Item.score`."""
    basis: str
    """What the score came from, for `Item.basis`."""
    cosine: float | None = None
    """Its similarity to the message, if embeddings were used."""
    precedence: int = 0
    """For `Item.precedence`: of entries that answer alike, the current one's is highest."""
    excerpt: str = ""
    """The text to quote: `row.text` without those of its `Entry.lines` that do not help."""
    earlier_than: str = ""
    """The day of a later match that seems to replace this one."""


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
    """Return the entries of a collection's index that may help with a message, best first.

    `keep` is given the paths of candidates, and returns those that may be matched. `prior` gives
    log-odds to add for an entry: -1 makes it about a third as likely. `day_of` gives the day on
    which an entry was true, if that is not its `date`.
    """
    message = read_message(query, earlier)
    rankings: list[Ranking] = []
    for found in searches(reader, message, today or date.today(), keep):
        if found.query.is_about_days:
            rows = [each.row for each in found.by_id.values()][:limit]
            return [Match(r, _DAY_SCORE, f"it is about {r.date}", excerpt=r.text) for r in rows]
        rankings += rankings_of(found, message, prior)
    return best_matches(rankings, day_of, limit)


def searches(
    reader: Reader,
    message: Message,
    today: date,
    keep: Keep | None = None,
    also: Iterable[int] = (),
) -> Iterator[Candidates]:
    """Yield the candidates of each query that the message makes, if it has any."""
    ways = [(message.text, ""), *((text, "") for text in message.requests)]
    for text, context in [*ways, (message.text, message.context)] if message.context else ways:
        query = Query(reader, text, context, today)
        if message.has_subject or context or query.is_about_days:
            found = Candidates(reader, query, keep, also)
            if found.by_id:
                yield found


def rankings_of(found: Candidates, message: Message, prior: Prior | None = None) -> list[Ranking]:
    """Return the ranking without cues, and the one with them if any matched."""
    ways = [False] * bool(found.without_cues) + [True] * bool(found.cues)
    return [Ranking(found, message, prior, cued) for cued in ways]


def best_matches(
    rankings: Sequence[Ranking], day_of: Callable[[Row], str], limit: int
) -> list[Match]:
    """Merge the rankings, giving each entry and each line its highest score."""
    # A message either follows up the exchange before it or does not.
    surest = max(rankings, key=lambda ranking: ranking.score, default=None)
    rankings = [
        r for r in rankings if surest and r.found.query.context == surest.found.query.context
    ]
    by_id: dict[int, Scored] = {}
    everything = (each for ranking in rankings for each in ranking.scores(2 * limit))
    for each in sorted(everything, key=lambda each: -each.score):
        best = by_id.setdefault(each.candidate.row.id, each)
        texts = {line.text: value for line, value in each.lines.items()}
        best.lines = {line: max(value, texts[line.text]) for line, value in best.lines.items()}
    scored = with_updates(_without_routine(list(by_id.values())), day_of)
    matches: dict[int, Match] = {}
    for place, each in enumerate(scored[:limit]):
        row, cosine = each.candidate.row, each.candidate.cosine
        basis = each.remark + each.ranking.basis(each.candidate)
        match = Match(
            row, each.score, basis, cosine, each.precedence, _excerpt(each), each.earlier_than
        )
        matches.setdefault(row.id, match)
        if place < _WITH_CONTINUATION and (other := _continuation(each.candidate)):
            basis = "it completes the passage beside it"
            match = Match(other.row, each.score, basis, other.cosine, excerpt=other.row.text)
            matches.setdefault(other.row.id, match)
    return list(matches.values())[:limit]


def _excerpt(each: Scored) -> str:
    """Return the text without the lines that score too low to be quoted beside its best."""
    text, least = f"\n{each.candidate.row.text}\n", min(QUOTE_THRESHOLD, each.score)
    for line, value in each.lines.items():
        if value < least:
            text = text.replace(f"\n{line.text}\n", "\n")
    return text[1:-1]


def _without_routine(scored: list[Scored]) -> list[Scored]:
    """Keep only the first and the latest of a line that a journal repeats word for word."""
    days: dict[str, list[str]] = defaultdict(list)
    for each in scored:
        if not each.ranking.found.query.days:
            days[each.candidate.row.text].append(each.candidate.row.date)
    ends = {text: ("", min(dates), max(dates)) for text, dates in days.items()}
    rows = ((each, each.candidate.row) for each in scored)
    return [each for each, row in rows if row.date in ends.get(row.text, [row.date])]


def _continuation(each: Candidate) -> Candidate | None:
    """Return the neighbouring block that a colon joins to this one, if there is one.

    That is the next block if this one ends in a colon, or else the previous block if that does.
    """
    before = each.neighbours.get(-1)
    if each.row.text.endswith(":"):
        return each.neighbours.get(1)
    return before if before and before.row.text.endswith(":") else None
