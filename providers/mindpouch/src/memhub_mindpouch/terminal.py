"""The `mindpouch` command's output for people: results, progress bars and the review."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TextIO, cast

import memhub
from memhub_mindpouch import labels, reviews
from memhub_mindpouch.settings import NAME
from memhub_mindpouch.transport import Result

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Return the text without the control characters that could command a terminal."""
    return _CONTROL.sub("\ufffd", text)


def _one_line(text: str) -> str:
    """Return the text on one line, so that a file's name cannot fake a line of output."""
    return " ".join(text.splitlines()).rstrip()


def show(op: str, result: Result) -> str:
    """Return an operation's result as text for a person."""
    if op == "recall":
        return printable(memhub.render(NAME, labels.items(result)))
    if op == "doctor":
        problems = [
            f"{each['level']}: {each['message']} {each['cure']}" for each in result["problems"]
        ]
        return printable("\n".join(map(_one_line, problems)))
    return printable("\n".join(_lines(result)))


def _lines(record: Mapping[str, Any]) -> Iterator[str]:
    for key, value in record.items():
        name = re.sub("(?=[A-Z])", " ", key).lower()
        if isinstance(value, bool):
            yield f"{name}: {'yes' if value else 'no'}"
        elif isinstance(value, dict):
            yield from (f"{name}:", *(f"  {each}: {value[each]}" for each in value))
        elif isinstance(value, list):
            yield f"{name}:" if value else f"{name}: none"
            for each in value:
                first, *rest = _lines(each) if isinstance(each, dict) else [_one_line(str(each))]
                yield from (f"  - {first}", *(f"    {line}".rstrip() for line in rest))
        elif "\n" in str(value):
            yield from (f"{name}:", *(f"  {line}".rstrip() for line in value.splitlines()))
        else:
            yield f"{name}: {value}"


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None] | None]:
    """Yield a function that draws progress bars, or None if there is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bars:

        def advance(what: str, done: int, total: int) -> None:
            known = [task.id for task in bars.tasks if task.description == what]
            bars.update(known[0] if known else bars.add_task(what), completed=done, total=total)

        yield advance


def review(call: reviews.Call, out: TextIO) -> Result:
    """Ask about each captured note and proposal, and return a count of each decision."""
    done: Counter[str] = Counter()
    entries = [entry for entry in reviews.entries(call) if not entry.answer]
    for entry in entries:
        print(printable(f"\n{_one_line(entry.title)}\n{labels.quoted(entry.text)}"), file=out)
        try:
            if act := entry.choices.get(_choose(list(entry.choices), out)):
                if (entry.title, entry.text) not in (
                    (e.title, e.text) for e in reviews.entries(call)
                ):
                    raise memhub.MemhubError("It has changed since it was shown. Review it again.")
                result = cast(Result, act())
                done[result.get("verdict") or result["status"]] += 1
        except EOFError:
            break
        except memhub.MemhubError as error:
            print(printable(str(error)), file=out)
    return {**done, "left": len(entries) - done.total()}


def _choose(choices: list[str], out: TextIO) -> str:
    """Return the choice whose first letters the person types. Raises EOFError if they quit."""
    choices = [*choices, "skip", "quit"]
    while True:
        print(
            ", ".join(f"[{each[0]}]{each[1:]}" for each in choices), end="? ", file=out, flush=True
        )
        typed = input().strip().lower() or "skip"
        if "quit".startswith(typed):
            raise EOFError
        if chosen := [choice for choice in choices if choice.startswith(typed)]:
            return chosen[0]
