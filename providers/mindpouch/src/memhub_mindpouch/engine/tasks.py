"""The open tasks that a message asks for, most urgent first."""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import date
from typing import Any

from memhub.search import DateRange, terms
from memhub_mindpouch.engine.checkboxes import Task, about_note
from memhub_mindpouch.engine.note import Note
from memhub_mindpouch.engine.task_query import TaskQuery
from memhub_mindpouch.engine.view import View

_SHORTEST_LINE = 30

Found = tuple[Note, Task]


def answer(
    view: View,
    query: TaskQuery,
    keep: Callable[[Collection[str]], set[str]],
    today: date,
    chars: int,
) -> dict[str, Any] | None:
    """Return the tasks that the query asks for, or None if there is nothing to report."""
    candidates = _still_open(view, list(_candidates(view, query, keep)), keep, today)
    found = _each_once([each for each in candidates if _is_wanted(query, *each, today)], today)
    if not found and (query.vague or not candidates):
        return None
    found.sort(key=lambda pair: pair[0].date.removeprefix("edited "), reverse=True)
    found.sort(key=lambda pair: (pair[1].day or "never", pair[1].priority))
    found.sort(key=lambda pair: view.layout.task_filter(pair[0].path) not in pair[1].text)
    late = [task for _, task in _each_once(candidates, today) if _is_overdue(task, today)]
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
) -> Iterator[Found]:
    """Yield the open tasks that are about the query's subject."""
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


def _still_open(
    view: View, tasks: Sequence[Found], keep: Callable[[Collection[str]], set[str]], today: date
) -> list[Found]:
    """Return the tasks that no later daily note has finished or moved to another day."""
    having = view.reader.find({f"daily task:{task.identity}" for note, task in tasks if note.day})
    usable = keep({file for files in having.values() for file in files})
    newest: dict[tuple[str, str], Note] = {}
    for key, files in having.items():
        for note in sorted(view.load(usable.intersection(files)), key=lambda note: note.day):
            # A note for a future day lists plans, and says nothing about the task's state today.
            if note.day <= today.isoformat():
                newest[note.series, key.removeprefix("daily task:")] = note

    def is_overruled(note: Note, task: Task) -> bool:
        later = newest.get((note.series, task.identity))
        if not (note.day and later and later.day > note.day):
            return False
        return _overrules(later, task) and bool(view.cite(later))

    return [each for each in tasks if not is_overruled(*each)]


def _overrules(later: Note, task: Task) -> bool:
    """Return True if the later note has finished this task, or has given it another day."""
    days = [each.day for each in map(Task._make, later.tasks) if each.identity == task.identity]
    closed_day = later.closed_tasks.get(task.identity)
    # A recurring task's next instance is due after the one that was finished.
    if closed_day is not None and not days:
        is_next = (
            task.day > closed_day if closed_day else "🔁" in task.text and task.day > later.day
        )
        return not is_next
    # If both days are still to come, they may be two appointments.
    return task.day not in days and not (task.day > later.day and all(days))


def _each_once(tasks: Sequence[Found], today: date) -> list[Found]:
    """Return the tasks without their copies in earlier daily notes."""

    def key(note: Note, task: Task) -> tuple[str, ...]:
        return note.series, task.identity, task.day, max(note.day, today.isoformat())

    newest = {key(*each): each[0] for each in sorted(tasks, key=lambda each: each[0].day)}
    return [(note, task) for note, task in tasks if not note.day or newest[key(note, task)] is note]


def _is_wanted(query: TaskQuery, note: Note, task: Task, today: date) -> bool:
    """Return True if the task meets the query's conditions on days, due dates and being overdue."""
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
