"""The open tasks of a note, as Obsidian's Tasks plugin, Dataview and Logseq write them."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import memhub
from memhub.search import Page, fold, terms
from memhub_mindpouch.engine.apps import Boxes
from memhub_mindpouch.engine.dates import NoteDates
from memhub_mindpouch.engine.links import PLACEHOLDER, without_suffix
from memhub_mindpouch.engine.outline import Item, outline

_LONGEST_TEXT = 300
_OPEN_BOXES = " /!?<>"
_CLOSED_BOXES = "xX-✓✔✅❌"
_OPEN_WORDS = "TODO|DOING|NOW|LATER|WAITING|WAIT|IN-PROGRESS|STARTED"
_CLOSED_WORDS = "DONE|CANCELL?ED"
# Editors and phones put these in, and they look like a space or like nothing.
_ODD_SPACES = dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x3000], " ") | dict.fromkeys(
    [0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF], ""
)

ANY_TASK = re.compile(
    rf"(?:[-*+]|\d[.)])[^\S\n]++(?:\[.\]|(?:#+ )?(?:{_OPEN_WORDS}|{_CLOSED_WORDS}):?)[^\S\n]"
)
"""A quick test for text that may hold a task, open or finished."""
_TASK = re.compile(
    rf"(?:\[(.)\]|(?:#+ )?(?=({_OPEN_WORDS}|{_CLOSED_WORDS}):?[ \t])(?:TODO:?)?)[ \t]*(.*)"
)
_DAY = (
    r"\ufe0f?[ \t]*(\[\[[^][]{6,80}\]\]|\d{1,4}[-‐‑–/.]\d\d?[-‐‑–/.]\d{1,4}(?:T[-+:.\d]+Z?)?"
    r"|(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    r"(?:\d\d?[\w.]{0,2} \w{3,10}|\w{3,9}\.? \d\d?\w{0,2}),? \d{4})"
)
_DUE = re.compile(
    r"(?:[📅📆🗓]|[\[(]?\*{0,2}\b(?:due(?: date| by| on)?|deadline)[:* ]{1,5}<?"
    r"|@\{|@due\(|@(?=\[\[))"
    rf"{_DAY}"
    rf"(?:[^<>\n]{{0,30}}>|[])}}])?",
    re.IGNORECASE,
)
_SCHEDULED = re.compile(
    r"(?:[⏳⌛⏰]|\(@(?=[\d-]+\))|(?<=\()@|[\[(]?\bscheduled::?[ \t]*<?)"
    rf"{_DAY}(?:[^<>\n]{{0,30}}>|[])])?",
    re.IGNORECASE,
)
_PRIORITIES = {
    -3: re.compile(r"🔺|priority:: *highest"),
    -2: re.compile(r"⏫|priority:: *high|\[#A\]"),
    -1: re.compile(r"🔼|priority:: *medium|\[#B\]"),
    2: re.compile(r"⏬|priority:: *lowest"),
    1: re.compile(r"🔽|priority:: *low|\[#C\]"),
}
_PLANNING = re.compile(r"(?:DEADLINE|SCHEDULED):|[\[(]?(?i:due|deadline|scheduled)::|[📅📆🗓⏳⌛]")
_FINISHED = re.compile(rf"[✅❌]{_DAY}")
# The Kanban plugin moves archived cards under a rule, and leaves their boxes as they were.
_KANBAN_ARCHIVE = re.compile(r"^\*\*\*\s+## ", re.MULTILINE)
_STRUCK_OUT = re.compile(r"~~.*~~")
_TIME = r"\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm]\b)?"
# What changes as a task is carried over or finished: its keyword, dates, times, priority and ids.
# Other tags than these stay, because they may be all that tells two tasks apart.
_NOT_IDENTITY = re.compile(
    rf"^(?:{_OPEN_WORDS}|{_CLOSED_WORDS})\b|(?:[✅❌➕🛫>]|@done\(|\b(?:completion|cancelled|created|start)::){_DAY}"
    rf"(?: {_TIME})?|^ *{_TIME}(?: ?[-–] ?{_TIME})?|(?:@@\{{| ){_TIME}\W*$"
    r"|(?:🆔|⛔\ufe0f?|\b(?:id|dependsOn)::) *[\w,-]+"
    r"|\[\[(?:[^][|]{0,200}\||[^][|]{0,200}/(?=[^][|]{0,200}\]\]))"
    r"|(?i:#(?:done|doing|wip|todo|task|next|today|later|waiting|urgent|cancell?ed))(?![\w/-])"
    r"|priority:: *\w+|\[#[ABC]\]| \^[\w-]+$"
)
_TEMPLATE_PATH = re.compile(r"(?:^|/)[\W\d_]*templates?(?:/|$)|[ _-]template$", re.IGNORECASE)
# Only these names count, because Logseq's queries and embeds also use `{{…}}`.
_UNFILLED = re.compile(r"\{\{ *(?:date|time|title|value)\b|<%", re.IGNORECASE)


class Task(NamedTuple):
    """One task. It is a tuple so that the index can store it as a list."""

    text: str
    due: str
    """The due day as YYYY-MM-DD, or "". `scheduled` has the same form."""
    scheduled: str
    priority: int
    """A lower number is more urgent. It is 0 if the task has no priority."""
    heading: str
    parents: str
    """The list items that it is nested in."""
    identity: str
    """A digest that is the same for each copy of the task, open or finished."""

    @property
    def day(self) -> str:
        return self.due or self.scheduled

    @property
    def searched(self) -> str:
        return f"{self.text} {self.heading} {self.parents}"


def read_tasks(
    page: Page, path: str, names: Sequence[str], dates: NoteDates, boxes: Boxes
) -> tuple[list[Task], list[Task]]:
    """Return a note's open tasks, and those that are finished or cancelled."""
    body = page.body if page.body.isascii() else page.body.translate(_ODD_SPACES)
    if not ANY_TASK.search(body) or _is_template(page, path, bool(dates.named_day)):
        return [], []
    if "kanban-plugin" in page.properties:
        body = _KANBAN_ARCHIVE.split(body)[0]
    found = list(_tasks(outline(body), names, dates, boxes))
    return [task for task, is_open in found if is_open], [
        task for task, is_open in found if not is_open
    ]


def task_keys(tasks: Sequence[Task], about: str) -> set[str]:
    """Return a note's index keys, so that a question loads only the notes that may answer it."""
    if not tasks:
        return set()
    said = " ".join([about, *(task.searched for task in tasks)])
    dated = ["tasks:dated"] if any(task.day for task in tasks) else []
    return {"tasks", *dated, *(f"task:{term}" for term in terms(said))}


def about_note(path: str, names: Sequence[str], tags: Sequence[str]) -> str:
    """Return the note's path, names and tags, which count as the subject of all its tasks."""
    return " ".join([without_suffix(path), *names, *tags])


def _is_template(page: Page, path: str, is_daily: bool) -> bool:
    """Return True if the note looks like a template, even though no app's settings name it."""
    top = f"{page.header}\n{page.body.lstrip().partition(chr(10))[0]}"
    is_unfilled = _UNFILLED.search(top) and not ANY_TASK.search(top) and not is_daily
    return bool(is_unfilled or _TEMPLATE_PATH.search(without_suffix(path)))


def _tasks(
    items: Sequence[Item], names: Sequence[str], dates: NoteDates, boxes: Boxes
) -> Iterator[tuple[Task, bool]]:
    """Yield each task, and whether it is open."""
    closed_boxes = _CLOSED_BOXES + boxes.closed
    for item in items:
        if not (item.is_listed and (found := _TASK.match(item.lines[0]))):
            continue
        box, text = found[1], found[3]
        if box and item.lines[0][3:4].strip():  # A link, such as `[a](b)`.
            continue
        planning = " ".join([text, *filter(_PLANNING.match, item.lines[1:])])
        due, scheduled = _day(_DUE, planning, dates), _day(_SCHEDULED, planning, dates)
        is_stamped = box != " " and _FINISHED.search(text)
        # Themes draw other symbols as quotes, ideas and so on. Only a date makes those tasks.
        if box and not (
            box in _OPEN_BOXES + boxes.open + closed_boxes or due or scheduled or is_stamped
        ):
            continue
        text = _DUE.sub("", text) if due else text
        text = _shortened(_SCHEDULED.sub("", text) if scheduled else text)
        if _UNFILLED.search(text) or not any(map(str.isalnum, text)):
            continue
        priority = next((rank for rank, mark in _PRIORITIES.items() if mark.search(planning)), 0)
        titles = (PLACEHOLDER.sub("", title).strip() for title in item.headings)
        heading = " › ".join(title for title in titles if title and title not in names)
        parents = _shortened(" › ".join(each.lines[0][:1000] for each in item.parents[-3:]))
        is_closed = (
            (box in closed_boxes or is_stamped) if box else re.fullmatch(_CLOSED_WORDS, found[2])
        )
        is_struck_out = _STRUCK_OUT.fullmatch(_NOT_IDENTITY.sub("", text).strip())
        identity = _identity([*(each.lines[0][:1000] for each in item.parents[-3:]), found[3]])
        yield (
            Task(text, due, scheduled, priority, heading, parents, identity),
            not (is_closed or is_struck_out),
        )


def _identity(lines: Sequence[str]) -> str:
    """Return a digest of the words of a task and its parents, apart from boxes and dates."""
    words = []
    for line in lines:
        line = found[3] if (found := _TASK.match(line)) else line
        for pattern in (_DUE, _SCHEDULED, _NOT_IDENTITY):
            line = pattern.sub("", line)
        words += re.findall(r"\w+", fold(line))
    return hashlib.blake2b(" ".join(words).encode(errors="replace"), digest_size=6).hexdigest()


def _day(pattern: re.Pattern[str], text: str, dates: NoteDates) -> str:
    """Return the date that follows this mark in a task.

    A date that the vault leaves open to two readings stays in the task's text.
    """
    return next(filter(None, (dates.day_in(each[1]) for each in pattern.finditer(text))), "")


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    if len(text) <= _LONGEST_TEXT:
        return text
    # Keys are masked before the cut, since half a key would not be recognised later.
    return memhub.mask_secrets(text[: 20 * _LONGEST_TEXT])[:_LONGEST_TEXT].rsplit(" ", 1)[0] + " …"
