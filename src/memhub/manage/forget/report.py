"""A plan or its outcome in words, for the command line and `/memhub`."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby

from memhub.api.errors import MemhubError
from memhub.api.forgetting import Trace
from memhub.manage.muting import Mute

QUOTE = "> "
"""What stands before the person's own text, which is printed as it is."""

_COPIES = "Copies of the text in memhub's indexes and records"
_HEADINGS = {
    "erased": "Erased",
    "found": "memhub can erase",
    "hideable": "memhub can stop recalling",
    "retracted": "No longer recalled, but not erased",
    "failed": "Could not be erased",
    "waiting": "Waiting",
    "remains": "Remains",
    "unchecked": "Not checked",
}


def lines(traces: Sequence[Trace], *, numbered: bool = False) -> Iterator[str]:
    """Yield the report, grouped by state. `numbered` numbers the things that can be unticked."""
    numbers = {trace.id: number for number, trace in enumerate(choices(traces), 1) if numbered}
    if all(trace.state == "unchecked" for trace in traces):
        yield "The text was not found."
    for state, heading in _HEADINGS.items():
        if group := [trace for trace in traces if _group(trace) == state]:
            yield f"{heading}:"
        # Copies are listed apart, or it would look as if the whole index were to be erased.
        copies = [trace for trace in group if trace.is_copy and not trace.advice]
        others = (trace for trace in group if not trace.is_copy or trace.advice)
        for place, at_place in groupby(others, lambda trace: trace.place):
            yield from _indented(place, _details(list(at_place), numbers))
        if copies:
            yield from _indented(_COPIES, dict.fromkeys(trace.place for trace in copies))


def _indented(title: str, details: Iterable[str]) -> Iterator[str]:
    # A name or an excerpt must not pass for a line of the report.
    yield "  " + " ".join(title.splitlines())
    for detail in details:
        yield "      " + " ".join(detail.splitlines())


def choices(traces: Sequence[Trace]) -> list[Trace]:
    """Return the things that can be unticked, in the order of their numbers."""
    order = list(_HEADINGS)
    return sorted((t for t in traces if t.can_be_chosen), key=lambda t: order.index(_group(t)))


def ticked(traces: Sequence[Trace], unticked: Collection[str]) -> list[str]:
    """Return the ids of the numbered things, without those whose numbers the person typed."""
    ids = {str(number): trace.id for number, trace in enumerate(choices(traces), 1)}
    if wrong := [each for each in unticked if each not in ids]:
        raise MemhubError(f"The list has no number {wrong[0]}. Nothing was changed.")
    return [id_ for number, id_ in ids.items() if number not in unticked]


def skipped_line(count: int) -> str:
    return f"Skipped, because they changed after they were listed: {count}. List them again."


def _group(trace: Trace) -> str:
    return "hideable" if trace.state == "remains" and trace.selectable else trace.state


def _details(traces: Sequence[Trace], numbers: dict[str, int]) -> Iterator[str]:
    for trace in traces:
        number = f"[{numbers[trace.id]}] " if trace.id in numbers else ""
        if trace.excerpt or number:
            yield f"{number}{QUOTE}{trace.excerpt}" if trace.excerpt else number.strip()
    yield from dict.fromkeys(trace.advice for trace in traces if trace.advice)
    for mute in mutes(traces):
        yield f"To stop its recall: `{mute.command()}`"


def mutes(traces: Sequence[Trace]) -> list[Mute]:
    """Return a `Mute` for each document that cannot be erased, such as the person's own note."""
    recalled = (t for t in traces if t.source and _group(t) == "remains")
    return list(dict.fromkeys(Mute(each.plugin, each.source) for each in recalled))
