"""The days and months that a message names, to match with the dates of notes."""

import re
from datetime import date, timedelta

from memhub_mindpouch.engine.wording import MONTHS, WEEKDAYS

_MONTH = "|".join(MONTHS)
_DAY = r"([0-3]?\d)(?:st|nd|rd|th)?"
# "May" and "March" are verbs too, so a month needs a number or a preposition beside it.
_IN_WORDS = re.compile(
    rf"\b(?:{_DAY}(?: of)? |(in|of|during|early|mid|late|last)[ -])?({_MONTH})\b"
    rf"(?: {_DAY}\b)?(?:,? (\d{{4}})\b)?",
    re.IGNORECASE | re.ASCII,
)
_ISO = re.compile(r"\b\d{4}-\d\d-\d\d\b")
_RELATIVE = re.compile(
    r"\b(?:today|tonight|yesterday|tomorrow|(?:last|this) week"
    rf"|(?:last|on) (?:{'|'.join(WEEKDAYS)}))\b",
    re.IGNORECASE | re.ASCII,
)
_OFFSETS = {"yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1}
_PAST = re.compile(r"\b(?:did|was|were|had|happened|last)\b", re.IGNORECASE)
_SAME_MONTH = 0.6


class Dates:
    def __init__(self, text: str, today: date) -> None:
        self.days: list[str] = _ISO.findall(text)
        """In ISO form. A day without a year is taken for the latest such day."""
        self._months: list[tuple[str, str, str]] = []
        is_past = bool(_PAST.search(text))
        for phrase in _RELATIVE.findall(text):
            offsets = _offsets(phrase.lower(), today.weekday(), is_past)
            self.days += (str(today + timedelta(offset)) for offset in offsets)
        for before, preposition, name, after, year in _IN_WORDS.findall(text):
            if before or preposition or after or year:
                month = f"{MONTHS.index(name.title()) + 1:02}"
                day = (before or after).zfill(2)
                self._months.append((year, month, day))
                if before or after:
                    latest = today.year - (f"{month}-{day}" > f"{today:%m-%d}")
                    self.days.append(f"{year or latest}-{month}-{day}")

    def nearness(self, day: str) -> float:
        """From 0 to 1. What happens on one day is often written down a few days later."""
        if day in self.days:
            return 1.0
        return max(
            (
                1.0 if day[8:] == named else _SAME_MONTH
                for year, month, named in self._months
                if day[4:8] == f"-{month}-" and day.startswith(year)
            ),
            default=0.0,
        )


def without_dates(text: str) -> str:
    return _ISO.sub(" ", _RELATIVE.sub(" ", _IN_WORDS.sub(" ", text)))


def _offsets(phrase: str, weekday: int, is_past: bool) -> range:
    """How many days from today."""
    which, _, unit = phrase.partition(" ")
    if unit == "week":
        monday = -weekday - 7 * (which == "last")
        return range(monday, monday + 7)
    if unit:
        ahead = (WEEKDAYS.index(unit.title()) - weekday) % 7
        return range(ahead - 7 * is_past, ahead - 7 * is_past + 1)
    return range(_OFFSETS[phrase], _OFFSETS[phrase] + 1)
