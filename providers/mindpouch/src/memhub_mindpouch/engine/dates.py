"""The dates that people type in properties and tasks."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo

from memhub.search import Page, fold
from memhub_mindpouch.engine.links import PLACEHOLDER

ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
ORDERS = ("day first", "month first")
"""The two ways to read a date such as 04.03.2026."""

_CREATED = ("created", "date", "date created", "created_at")
_SEPARATORS = str.maketrans(dict.fromkeys("‐‑–年月년월", "-"))
# Each month in English, German, Dutch, French, Italian, Spanish and Portuguese.
_MONTHS = (
    "january janner januari janvier gennaio enero janeiro",
    "february februari fevrier febbraio febrero fevereiro",
    "march marz maart mrt mars marzo marco",
    "april avril aprile abril",
    "may mei maggio mayo maio",
    "june juni juin giugno junio junho",
    "july juli juillet luglio julio julho",
    "augustus aout agosto",
    "september septembre settembre septiembre setembro",
    "october oktober octobre ottobre octubre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre dicembre diciembre dezembro",
)
_DAY_AND_MONTH = re.compile(
    r"(?<![\d:])(\d\d?)(?:\.|er|º)? (?:de )?([^\W\d]{3,10})\.? (?:de )?(\d{4})(?!\d)"
)
# The end of "18:00-19:30" would be read as an offset from UTC.
_TIME_SPAN = re.compile(r"( \d\d?:\d\d)(?:-| - )\d\d?:\d\d")
_ZONE = re.compile(r"(?::\d\d|T\d{4}).*(?:Z|UTC|GMT|[+-]\d\d)", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})(?:([-/._] ?| )(\d\d?)\2(\d\d?)(?!\d)|(\d\d)(\d\d))")
_YEAR_LAST = re.compile(r"(?<![\d:])(\d\d?)[-/. ]+(\d\d?)(?:[-/. ]+(\d{4})|[/.](\d\d))(?![\d:])")
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3})?")
_LINK = re.compile(r"\[\[(?:[^][|]*?/(?=[^\d]|\d{4}))*([^][|#]*)[^][]*\]\]")


@dataclass(frozen=True)
class DateStyle:
    """What is known about how to read the dates in a vault."""

    daily_format: str = ""
    """The format of the names of Obsidian's daily notes."""
    zone: tzinfo | None = None
    """The person's time zone, or None for the machine's."""
    order: str = ""
    """The one of `ORDERS` that the vault's unambiguous dates follow, if they agree."""

    @property
    def known_order(self) -> str:
        """Return `order`, or else the order of the daily notes' names, or else ""."""
        found = re.search(r"(?:^|/)(?:(DD?\W*MM?)|MM?\W*DD?)\W*YY", self.daily_format)
        return self.order or (ORDERS[not found[1]] if found else "")


class NoteDates:
    """Reads the date properties of one note, and collects its index keys and warnings."""

    def __init__(self, page: Page, style: DateStyle, named_day: str) -> None:
        """`named_day` is the day in the file's name, if there is one."""
        self._page, self._style, self.named_day = page, style, named_day
        self.keys: set[str] = set()
        self.warning = ""

    def day(self, *properties: str) -> str:
        """Return the day in the first of these properties that has one, or ""."""
        return next(filter(None, map(self._read, properties)), "")

    def label(self, modified: float) -> str:
        """Return the date to show beside the note, given the time of its last edit."""
        if day := self.day(*_CREATED) or self.named_day:
            return day
        if typed := next(filter(None, map(self._typed, _CREATED)), ""):
            return typed if len(typed) <= 40 else f"{typed[:40]}…"
        return f"edited {datetime.fromtimestamp(max(modified, 0), self._style.zone).date()}"

    def _typed(self, name: str) -> str:
        typed = self._page.text(name)
        return typed if any(map(str.isdigit, typed)) and not PLACEHOLDER.search(typed) else ""

    def day_in(self, typed: str) -> str:
        """Return the day that a text names, or "" if it is unreadable or ambiguous."""
        found = readings(typed, self._style.zone)
        days = set(found.values())
        if len(found) == 1:
            self.keys |= {f"order shown:{order}" for order in found if order}
        if len(days) == 1 or self.named_day in days:
            return self.named_day if self.named_day in days else days.pop()
        if days:
            self.keys.add(f"order assumed:{self._style.order}")
            if order := self._style.known_order:
                return found[order]
        return ""

    def _read(self, name: str) -> str:
        if not (typed := self._typed(name)):
            return ""
        if day := self.day_in(typed):
            return day
        days = set(readings(typed, self._style.zone).values())
        # A year or a month alone, such as "Spring 2019", is no mistake.
        if len(re.findall(r"\d+", typed)) > 1 and not re.fullmatch(r"\d{4}\D\d+", typed):
            fault = f"could be {' or '.join(sorted(days))}" if days else "cannot be read as a day"
            self.warning = f"`{name}: {typed[:60]}` {fault}. Write it as YYYY-MM-DD."
        return ""


def readings(typed: str, zone: tzinfo | None = None) -> dict[str, str]:
    """Return the day that a text names, as YYYY-MM-DD, by the order that it was read in.

    A date such as 04.03.2026 has a reading for each of `ORDERS` that gives a real day. Any other
    has one reading, under "", or none. A time with a zone gives its day in `zone`.
    """
    text = _LINK.sub(r"\1", typed[:200]).translate(_SEPARATORS).strip()
    text = _DAY_AND_MONTH.sub(_in_digits, _TIME_SPAN.sub(r"\1", text))
    if found := _UNIX_TIME.fullmatch(text):
        return {"": datetime.fromtimestamp(int(found[1]), UTC).astimezone(zone).date().isoformat()}
    if found := _YEAR_FIRST.search(text):
        days = {"": iso_day(*filter(None, found.group(1, 3, 4, 5, 6)))}
    elif found := _YEAR_LAST.search(text):
        first, second, year = found[1], found[2], found[3] or f"20{found[4]}"
        both = iso_day(year, second, first), iso_day(year, first, second)
        days = dict(zip(ORDERS, both, strict=True))
    if found and any(days.values()):
        time = text[found.end() :]
        # Only a time with a zone can be on another day.
        has_zone = _ZONE.search(time)
        return {
            order: (has_zone and _parsed(day + time, zone)) or day
            for order, day in days.items()
            if day
        }
    has_words = re.search(r"[A-Za-z]{3}", text) and re.search(r"\d{4}", text)
    return {"": day} if has_words and (day := _parsed(text, zone)) else {}


def month_of(name: str) -> int:
    """Return the number of the month with this name or abbreviation, or 0."""
    start = f" {fold(name).rstrip('.')}"
    found = [number for number, names in enumerate(_MONTHS, 1) if start in f" {names}"]
    return found[0] if len(found) == 1 and len(start) > 3 else 0


def _in_digits(found: re.Match[str]) -> str:
    return iso_day(found[3], month_of(found[2]), found[1]) or found[0]


def iso_day(*parts: int | str) -> str:
    """Return a year, a month and a day as YYYY-MM-DD, or "" if there is no such day."""
    try:
        return date(*map(int, parts)).isoformat()
    except ValueError:
        return ""


def _parsed(text: str, zone: tzinfo | None) -> str:
    from dateutil.parser import parse

    text = re.sub(
        r"((?<![-+\d])\d\d?:\d\d(?::\d\d)?(?: [AP]M)?) \(((?:GMT|UTC)[-+:\d]*)\)", r"\1 \2", text
    )
    # JavaScript writes "GMT+0100 (Central European Time)", which dateutil takes for UTC-1.
    text = re.sub(r"(?:GMT|UTC)(?=[+-])|\(.*\)|\[.*\]", "", text)
    with suppress(ValueError, OverflowError):
        # Two defaults show whether the text itself gives the year, the month and the day.
        moment, other = (
            parse(text, default=default, tzinfos=lambda name, offset: offset)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 15))
        )
        if moment == other:
            return (moment.astimezone(zone) if moment.tzinfo else moment).date().isoformat()
    return ""
