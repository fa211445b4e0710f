"""The report of `forget` in words, for the command line and `/memhub`."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from memhub.api.forgetting import Trace
from memhub.manage.muting import Mute

_HEADINGS = {
    "erased": "Erased",
    "found": "memhub can erase",
    "retracted": "No longer recalled, but not erased",
    "failed": "Could not be erased",
    "remains": "Remains",
    "unchecked": "Not checked",
}


def lines(traces: Sequence[Trace]) -> Iterator[str]:
    """The report in words, grouped by state."""
    if all(trace.state == "unchecked" for trace in traces):
        yield "The text was not found."
    for state, heading in _HEADINGS.items():
        if group := [trace for trace in traces if trace.state == state]:
            yield f"{heading}:"
        for place, at_place in groupby(group, lambda trace: trace.place):
            same = list(at_place)
            mutes = dict.fromkeys(Mute(each.plugin, each.source) for each in same if each.source)
            details = [
                *(f"> {trace.excerpt}" for trace in same if trace.excerpt),
                *dict.fromkeys(trace.advice for trace in same if trace.advice),
                *(f"To stop its recall: {mute.command()}" for mute in mutes),
            ]
            # A name or an excerpt must not pass for a line of the report.
            yield "  " + " ".join(place.splitlines())
            yield from ("      " + " ".join(detail.splitlines()) for detail in details)
