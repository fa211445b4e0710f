"""How open tasks are worded for the model."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import memhub

Record = Mapping[str, Any]

SECTION = "Open tasks"
_HEADING_CHARS = len(f"## [mindpouch] {SECTION}\n")


def item(answer: Record) -> memhub.Item:
    """Return the tasks as one item, so that the hub cannot drop some without saying so."""
    lines = [_line(task, answer["today"]) for task in answer["tasks"]]
    room = answer["chars"] - _HEADING_CHARS
    text, short = (_fitted(answer, lines, chars) for chars in (room, room // 4))
    return memhub.Item(text, section=SECTION, short=short if short != text else "", plain=True)


def without(answer: Record, muted: Callable[[str], bool]) -> Record:
    """Return the answer without the tasks of muted notes.

    An engine that runs as a subprocess does not know the mutes.
    """
    tasks = [task for task in answer["tasks"] if not muted(task["path"])]
    if not (dropped := len(answer["tasks"]) - len(tasks)):
        return answer
    return {**answer, "tasks": tasks, "total": answer["total"] - dropped, "otherOverdue": 0}


def _fitted(answer: Record, lines: Sequence[str], chars: int) -> str:
    """Return a heading, as many lines as fit in `chars`, and a count of the rest."""
    total, which = answer["total"], answer["which"] and f" ({answer['which']})"
    head = f"Today is {answer['today']}. Open tasks in the notes{which}: {total or 'none'}"
    head += ", most urgent first." if total > 1 else "."
    if answer["otherOverdue"]:
        head += f" Overdue besides: {answer['otherOverdue']}."
    if len(lines) == total and len(whole := "\n".join([head, *lines])) <= chars:
        return whole
    shown, room = [head], chars - len(head) - len(_more(total)) - 1
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            break
        shown.append(line)
    left = total - len(shown) + 1
    return "\n".join([*shown, _more(left)] if left else shown)


def _more(count: int) -> str:
    return f"{count} more not shown. Ask `mindpouch_recall` for the tasks of a subject or a period."


def _line(task: Record, today: str) -> str:
    remarks = [f"{key} {task[key]}" for key in ("due", "scheduled") if task[key]]
    if "" < (task["due"] or task["scheduled"]) < today:
        remarks.append("overdue")
    if task["standing"] != "yours":
        remarks.append("captured, unreviewed")
    text = f"{task['text']} ({', '.join(remarks)})" if remarks else task["text"]
    label = " › ".join(filter(None, [task["path"], task["heading"]]))
    return " ".join(f"> - [ ] {text} — {label}".split())
