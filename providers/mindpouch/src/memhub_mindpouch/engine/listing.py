"""Listing notes by tag, folder, property and date."""

import json
import operator
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date as Date
from typing import NamedTuple

import memhub
from memhub.search import DateRange, find_dates, fold
from memhub_mindpouch.engine.lookup import described
from memhub_mindpouch.engine.note import Note
from memhub_mindpouch.engine.properties import key_of
from memhub_mindpouch.engine.tags import plain_tag
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View

_MOST_CHARS = 8000
_MOST_CHARS_OF_PROPERTIES = 400
_MOST_SUGGESTED = 30

_CONDITION = re.compile(r"([^<>=!:~]+)(?:(<=|>=|!=|==|::|[<>=:~])(.*\S.*))?", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?)(?: ?/ ?\d+| [^\W\d]+)?")
_DATE = re.compile(r"\d{4}-\d\d")
_LINK = re.compile(r"\[\[(?:[^][|]*/)?([^][|]*)(?:\|[^][]*)?\]\]")


class _Condition(NamedTuple):
    key: str
    sign: str
    """The operator, or "" if the property only has to be present."""
    wanted: str

    def holds(self, note: Note) -> bool:
        values = list(_spellings(note.properties.get(self.key, ())))
        if self.sign == "~":
            return any(self.wanted in value for value in values)
        pairs = (pair for value in values if (pair := _comparable(value, self.wanted)))
        if self.sign in _ORDERS:
            return any(_ORDERS[self.sign](*pair) for pair in pairs)
        return not self.sign or any(a == b for a, b in pairs) != (self.sign == "!=")


def list_notes(
    vault: Vault,
    tag: str = "",
    folder: str = "",
    where: Sequence[str] = (),
    date: str = "",
    start: int = 0,
) -> Result:
    """List notes by tag, folder, property (--where "rating>=4") and date, newest first."""
    conditions = list(map(_condition, where))
    ranges = _ranges(date, vault.host.now().date()) if date.strip() else ()
    folder = fold(vault.layout.path_of(folder.replace("\\", "/"))).strip().removeprefix("./")

    def listing(view: View) -> Result:
        keys = ["note", *(f"tag:{plain_tag(each)}" for each in tag.split(",") if plain_tag(each))]
        needed = [f"property:{each.key}" for each in conditions if each.sign != "!="]
        notes = [
            note
            for note in _having_all(view, keys + needed, folder)
            if all(each.holds(note) for each in conditions) and _is_within(note, ranges)
        ]
        notes.sort(key=_day, reverse=True)
        shown = list(_fitting(view, notes[max(start, 0) :], [each.key for each in conditions]))
        result: Result = {"total": len(notes), "notes": shown}
        if (end := max(start, 0) + len(shown)) < len(notes):
            result["nextStart"] = end
        if conditions and not notes:  # The caller can only guess what a property is called.
            sample = _having_all(view, keys, folder)[:200]
            used = Counter(key for note in sample for key in view.cite(note).properties)
            result["propertiesInUse"] = [key for key, _ in used.most_common(_MOST_SUGGESTED)]
        return result

    return vault.ask(listing)


def _having_all(view: View, keys: Sequence[str], folder: str) -> list[Note]:
    """Return the current notes that have all of the keys, in a folder that may be at any depth."""
    having = view.reader.find(keys)
    files = set.intersection(*(set(having.get(key, ())) for key in keys))
    if (folder := folder.strip("/")) not in ("", "."):
        files = {file for file in files if f"/{folder}/" in f"/{fold(view.path_of(file))}"}
    return view.load(sorted(view.usable(files, retired=False)))


def _fitting(view: View, notes: Sequence[Note], asked: Sequence[str]) -> Iterator[Result]:
    """Yield as many notes as fit in one result, with the properties that were asked for first."""
    room = _MOST_CHARS
    for note in notes:
        properties, left = {}, _MOST_CHARS_OF_PROPERTIES
        for key in sorted(note.properties, key=lambda key: key not in asked):
            if (cost := len(key) + len(text := ", ".join(note.properties[key]))) <= left:
                properties[key], left = text, left - cost
        entry = described(view, view.cite(note)) | {"properties": properties}
        del entry["standing"]
        size = len(json.dumps(entry, ensure_ascii=False))
        if size > room and room < _MOST_CHARS:
            return
        room -= size
        yield entry


def _condition(typed: str) -> _Condition:
    if not (found := _CONDITION.fullmatch(typed.strip())):
        raise memhub.MemhubError(
            f"`where` cannot read {typed[:100]!r}. Write a property, then =, !=, <, <=, >, >= "
            "or ~ (contains), then a value: rating>=4."
        )
    return _Condition(key_of(found[1]), found[2] or "", _plain(found[3] or ""))


def _plain(value: str) -> str:
    return fold(_LINK.sub(r"\1", value)).strip().strip("\"'").removeprefix("#")


def _spellings(values: Sequence[str]) -> Iterator[str]:
    """Yield each value, and each part of a value that is a list with commas."""
    for value in values:
        yield from map(_plain, {value, *re.split(r", |,(?!\d)", value)})


def _comparable(value: str, wanted: str) -> tuple[float, float] | tuple[str, str] | None:
    """Return both values in a form that can be compared, or None if they cannot be."""
    if _DATE.match(value) and re.match(r"\d{4}(?:-|$)", wanted):
        return value[: len(wanted)], wanted
    if number := _NUMBER.fullmatch(wanted):
        found = _NUMBER.fullmatch(value)
        return (float(found[1]), float(number[1])) if found else None
    return None if _DATE.match(wanted) else (value, wanted)


def _ranges(typed: str, today: Date) -> Sequence[DateRange]:
    # With "was", "March" means the last March. With "in", a bare month or year is read as a date.
    for text in (f"was {typed[:200]}", f"was in {typed[:200]}"):
        if ranges := find_dates(text, today).ranges:
            return ranges
    raise memhub.MemhubError(
        f"`date` cannot read {typed[:100]!r}. Write 2025-03-02, 2025-03, last week or since May."
    )


def _day(note: Note) -> str:
    return note.date.removeprefix("edited ")


def _is_within(note: Note, ranges: Sequence[DateRange]) -> bool:
    return not ranges or any(str(each.first) <= _day(note) <= str(each.last) for each in ranges)
