"""The day that a journal's file is named after."""

import calendar
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from functools import lru_cache

from memhub_mindpouch.engine.dates import iso_day, month_of

_CALENDAR_WORDS = {
    word
    for name in (*calendar.month_name, *calendar.day_name)
    for word in (name.lower(), name[:3].lower())
}
_YEAR, _MONTH, _DAY = r"((?:19|20)\d\d)", r"(0[1-9]|1[0-2])", r"([0-3]\d)"
_USUAL = [
    re.compile(rf"{_YEAR}-{_MONTH}-{_DAY}[^/]*$"),
    re.compile(rf"(?<!\d){_YEAR}[_. ]{_MONTH}[_. ]{_DAY}(?!\d)[^/]*$"),
    re.compile(rf"(?:^|[/ _]){_YEAR}{_MONTH}{_DAY}(?:[ _-][^/]*)?$"),
    re.compile(rf"(?:^|/){_YEAR}[/_-]{_MONTH}(?:[ _-]+[^\W\d]+)?/{_DAY}(?:[ _-]+[^\W\d]+day)?$"),
    re.compile(rf"(?:^|/){_YEAR}/{_MONTH}[_-]{_DAY}$"),
]
_WRITTEN_OUT = ("MMM Do, YYYY", "MMM Do YYYY", "Do MMM YYYY")
_WEEK_OR_MONTH = re.compile(rf"(?:^|/){_YEAR}(?:[-_ ]?W(\d\d?)|-{_MONTH})$", re.IGNORECASE)
# The tokens of Moment.js, which Obsidian uses, longest first.
_TOKENS = {
    "YYYY": r"\d{4}",
    "YY": r"\d\d",
    "MMMM": r"[^\W\d_]+",
    "MMM": r"[^\W\d_]+\.?",
    "MM": r"\d\d",
    "M": r"\d\d?",
    "Do": r"\d\d?(?:[^\W\d_]{1,2}|\.)?",
    "DD": r"\d\d",
    "D": r"\d\d?",
    **dict.fromkeys(["dddd", "ddd", "dd"], r"[^\W\d_]+\.?"),
    **dict.fromkeys(["gggg", "GGGG"], r"\d{4}"),
    **dict.fromkeys(["ww", "WW", "w", "W", "Q", "d", "e", "E"], r"\d\d?"),
}
_PART = re.compile(rf"\[([^]]*)\]|({'|'.join(_TOKENS)})|(.)")


def day_of(path: str, daily_format: str = "") -> str:
    """Return the day in a path without its extension, as YYYY-MM-DD, or ""."""
    # A note that was moved keeps only the last part of a format with folders.
    for form in dict.fromkeys([daily_format, daily_format.rpartition("/")[2], *_WRITTEN_OUT]):
        pattern, tokens = _compiled(form)
        found = form and pattern.search(path)
        if found and (day := _from_tokens(zip(tokens, found.groups(), strict=True))):
            return day
    return next((iso_day(*found.groups()) for each in _USUAL if (found := each.search(path))), "")


def period_of(path: str) -> tuple[str, str]:
    """Return a weekly or monthly note's first day, and "week" or "month".

    For any other note, both values are empty.
    """
    if found := _WEEK_OR_MONTH.search(path):
        if found[3]:
            return iso_day(found[1], found[3], 1), "month"
        with suppress(ValueError):
            return date.fromisocalendar(int(found[1]), int(found[2]), 1).isoformat(), "week"
    return "", ""


def series_of(path: str, daily_format: str) -> str:
    """Return the words of a dated note's name besides its date. A daily note's name has none."""
    forms = filter(None, [daily_format.rpartition("/")[2], *_WRITTEN_OUT])
    if any(_compiled(form)[0].search(path) for form in forms):
        return ""
    words = re.findall(r"[^\W\d_]{3,}", path.rpartition("/")[2].lower())
    return " ".join(word for word in words if word not in _CALENDAR_WORDS)


@lru_cache(maxsize=32)
def _compiled(form: str) -> tuple[re.Pattern[str], list[str]]:
    """Return a pattern for a Moment.js format, and the token of each of its groups."""
    parts = _PART.findall(form)
    source = "".join(
        f"({_TOKENS[token]})" if token else re.escape(literal + other)
        for literal, token, other in parts
    )
    return re.compile(f"(?:^|/){source}$", re.I), [token for _, token, _ in parts if token]


def _from_tokens(values: Iterable[tuple[str, str]]) -> str:
    parts: dict[str, int] = {}
    for token, value in values:
        if digits := re.match(r"\d+", value):
            parts[token[0]] = int(digits[0]) + 2000 * (token == "YY")
        elif token[0] == "M":
            parts["M"] = month_of(value)
    return iso_day(*(parts.get(key, 0) for key in "YMD"))
