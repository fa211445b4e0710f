"""The open tasks that a message asks for, most urgent first."""

from collections.abc import Callable, Collection, Iterator
from datetime import date
from typing import Any

from memhub.search import DateRange, terms
from memhub_mindpouch.engine.checkboxes import Task, about_note
from memhub_mindpouch.engine.note import Note
from memhub_mindpouch.engine.task_query import TaskQuery
from memhub_mindpouch.engine.view import View

_SHORTEST_LINE = 30


def answer(
    view: View,
    query: TaskQuery,
    keep: Callable[[Collection[str]], set[str]],
    today: date,
    chars: int,
) -> dict[str, Any] | None:
    """What `task_list.item` words, or None if there is nothing to say."""
    candidates = list(_candidates(view, query, keep))
    found = [(note, task) for note, task in candidates if _is_wanted(query, note, task, today)]
    if not found and (query.vague or not candidates):
        return None
    found.sort(key=lambda pair: pair[0].date.removeprefix("edited "), reverse=True)
    found.sort(key=lambda pair: (pair[1].day or "never", pair[1].priority))
    late = [task for _, task in candidates if _is_overdue(task, today)]
    return {
        "today": today.isoformat(),
        "which": _described(query),
        "total": len(found),
        "otherOverdue": len(late) - sum(_is_overdue(task, today) for _, task in found),
        "chars": chars,
        "tasks": [
            task._asdict() | {"path": view.cite(note).path, "standing": note.status}
            for note, task in found[: chars // _SHORTEST_LINE + 1]
        ],
    }


def _candidates(
    view: View, query: TaskQuery, keep: Callable[[Collection[str]], set[str]]
) -> Iterator[tuple[Note, Task]]:
    wanted = set(terms(query.subject))
    keys = ["tasks:dated" if query.due or query.overdue else "tasks"]
    keys += (f"task:{term}" for term in wanted)
    having = view.reader.find(keys)
    files = set.intersection(*(set(having.get(key, ())) for key in keys))
    for note in view.load(sorted(keep(files))):
        about = about_note(note.path, note.names, note.properties.get("tags", ()))
        missing = wanted and wanted - set(terms(about))
        for task in map(Task._make, note.tasks):
            if not missing or missing <= set(terms(task.searched)):
                yield note, task


def _is_wanted(query: TaskQuery, note: Note, task: Task, today: date) -> bool:
    is_overdue = _is_overdue(task, today)
    if not query.ranges:
        return bool(task.day) if query.due else is_overdue or not query.overdue
    days = [task.due, task.scheduled]
    if not query.due:
        days.append(note.date if not task.day or query.ranges[0].last < today else "")
    is_within = any(
        each.first.isoformat() <= day <= each.last.isoformat()
        for each in query.ranges
        for day in days
        if day
    )
    is_now = any(today in each for each in query.ranges)
    if query.overdue and not query.due:
        return is_overdue and (is_within or is_now)
    # What is late is still to do today, though it is not due today.
    return is_within or (is_overdue and (query.overdue or (is_now and not query.due)))


def _is_overdue(task: Task, today: date) -> bool:
    return "" < task.day < today.isoformat()


def _described(query: TaskQuery) -> str:
    days = " or ".join(map(_in_words, query.ranges))
    when = f"due {days}".strip() if query.due else days and f"to do {days}"
    if query.overdue:
        when = f"overdue or {when}" if query.due else "overdue"
    return ", ".join(filter(None, [when, query.subject and f"about {query.subject}"]))


def _in_words(days: DateRange) -> str:
    if days.first == date.min:
        return f"by {days.last}"
    if days.last == date.max:
        return f"from {days.first}"
    return f"on {days.first}" if days.first == days.last else f"from {days.first} to {days.last}"
