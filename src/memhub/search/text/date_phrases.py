"""Single phrases for a day or a period, such as "last Friday", and the days that each means."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache
from typing import Literal, NamedTuple

Tense = Literal["past", "future", ""]


@dataclass(frozen=True)
class DateRange:
    """A range of days, with both ends included. An open end is `date.min` or `date.max`."""

    first: date
    last: date
    year_is_guessed: bool = False
    """The text gave a month and no year, so the same days of another year may be meant."""

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last


MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
    " sixteen seventeen eighteen nineteen twenty"
)
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS.split(), 1)}
_COUNTS = {name: (number, number) for number, name in enumerate(_NUMBERS.split(), 1)} | {
    "a": (1, 1),
    "the": (1, 1),
    "thirty": (30, 30),
    "couple": (2, 3),
    "few": (2, 5),
    "several": (3, 7),
}
UNIT_DAYS = {"day": 1, "night": 1, "week": 7, "fortnight": 14, "month": 30.44, "year": 365.25}
_STEPS = {"last": -1, "past": -1, "previous": -1, "this": 0, "next": 1, "coming": 1}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_DAY_OFFSETS = {
    "day before yesterday": -2,
    "night before last": -2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tonight": 0,
    "tomorrow": 1,
    "day after tomorrow": 2,
}
_PARTS = {
    **dict.fromkeys(("early", "beginning", "start"), (1, 10)),
    **dict.fromkeys(("mid", "middle"), (11, 20)),
    **dict.fromkeys(("late", "end"), (21, 31)),
    "first week": (1, 7),
    "second week": (8, 14),
    "third week": (15, 21),
    "last week": (24, 31),
}

_MONTH = rf"(?P<month>{'|'.join([*MONTHS.split(), 'sept', *_MONTH_NUMBERS])})\b"
_WEEKDAY = f"(?P<weekday>{'|'.join(_WEEKDAYS)})"
_ON_WEEKDAY = f"(?:(?:{'|'.join(_WEEKDAYS)}),? )?"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_DAYS = (
    rf"{_DAY}(?:(?: ?[-–] ?| (?:to|and|until|through) (?:the )?)(?P<to>[0-3]?\d)(?:st|nd|rd|th)?)?"
)
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_OF_YEAR = rf"(?:\.?,? ?(?:of )?(?:{_YEAR}|(?P<step>last|this|next) year))?"
_STEP = f"(?P<step>{'|'.join(_STEPS)})"
COUNT = rf"(?:a )?(?P<count>\d{{1,4}}|{'|'.join(_COUNTS)})(?: of)?"
UNIT = f"(?P<unit>{'|'.join(UNIT_DAYS)})s?"
_TIME_OF_DAY = "(?: (?:morning|afternoon|evening|night))"

Fields = dict[str, str]
_Resolve = Callable[[Fields, date, Tense], list[DateRange]]


class Phrase(NamedTuple):
    start: int
    end: int
    fields: Fields
    resolve: _Resolve

    @property
    def is_floating(self) -> bool:
        """True for a phrase that fits many days, such as "Friday" or "3 May" without a year."""
        repeats = self.resolve in (_weekday, _written, _day_of_month)
        return repeats and not self.fields.keys() & {"year", "step", "week", "count"}


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace(" ", r"\s"), re.IGNORECASE | re.ASCII)


def fields_of(match: re.Match[str]) -> Fields:
    found = {key: " ".join(value.lower().split()) for key, value in match.groupdict("").items()}
    return {key: value for key, value in found.items() if value} | {"text": match[0]}


def phrases_in(text: str) -> Iterator[Phrase]:
    """Yield the phrases in order. Of two that overlap, the earlier wins, then the longer."""
    found = [
        Phrase(*match.span(), fields_of(match), resolve)
        for pattern, resolve in _PATTERNS
        for match in compiled(rf"\b(?:{pattern})(?:['’]s)?\b").finditer(text)
    ]
    end = 0
    for phrase in sorted(found, key=lambda phrase: (phrase.start, -phrase.end)):
        if phrase.start >= end:
            end = phrase.end
            yield phrase


def count_of(fields: Fields) -> tuple[int, int]:
    """Return the lowest and highest number that a count such as "a few" may mean."""
    count = fields.get("count", "one")
    return _COUNTS.get(count) or (int(count), int(count))


def _days(today: date, first: float, last: float) -> list[DateRange]:
    ends = sorted(today + timedelta(round(offset)) for offset in (first, last))
    return [DateRange(ends[0], ends[1])]


def _months(year: int, month: int, count: int = 1) -> DateRange:
    """Return the days of `count` months. Month 13 is January of the next year."""
    first, after = (date(year + (m - 1) // 12, (m - 1) % 12 + 1, 1) for m in (month, month + count))
    return DateRange(first, after - timedelta(1))


def _choose(options: list[DateRange], today: date, tense: Tense, soon_days: int) -> DateRange:
    """Return the latest of the ranges that has begun.

    Return the next one instead if the text is about the future, or has no tense and it is soon.
    """
    *_, latest = (days for days in options if days.first <= today)
    coming, *_ = (days for days in options if days.last >= today)
    is_soon = (coming.first - today).days <= soon_days
    return coming if tense == "future" or (not tense and is_soon) else latest


def _yearly(
    in_year: Callable[[int], DateRange], fields: Fields, today: date, tense: Tense
) -> list[DateRange]:
    step = _STEPS.get(fields.get("step", ""))
    if "year" in fields or fields["text"].lower().endswith("year"):
        return [in_year(int(fields.get("year", today.year + (step or 0))))]
    options = []
    for year in range(today.year - 4, today.year + 5):
        with suppress(ValueError):  # 29 February
            options.append(in_year(year))
    if step:
        others = [days for days in options if today not in days]
        return [_choose(others, today, "past" if step < 0 else "future", 0)]
    return [replace(_choose(options, today, tense, 60), year_is_guessed=step is None)]


def _named_day(fields: Fields, today: date, tense: Tense) -> list[DateRange]:
    offset = _DAY_OFFSETS.get(fields.get("name", ""), 0)
    return _days(today, offset, offset)


def _distance(fields: Fields, today: date, tense: Tense) -> list[DateRange]:
    """Return the range of days for a phrase such as "a week ago", with a margin each side."""
    sign = -1 if "ago" in fields else 1
    if "in" in fields and tense != "future":
        return []
    least, most = count_of(fields)
    unit = UNIT_DAYS[fields["unit"]]
    slack = 0 if "exactly" in fields else unit // 2
    return _days(today, sign * (least * unit - slack), sign * (most * unit + slack))


def _rolling(fields: Fields, today: date, tense: Tense) -> list[DateRange]:
    return _days(today, 0, _STEPS[fields["step"]] * count_of(fields)[1] * UNIT_DAYS[fields["unit"]])


def _period(fields: Fields, today: date, tense: Tense) -> list[DateRange]:
    step, unit = _STEPS.get(fields.get("step", ""), -2 * ("earlier" in fields)), fields["unit"]
    if unit == "year":
        return [_months(today.year + step, 1, 12)]
    if unit == "quarter":
        return [_months(today.year, today.month - (today.month - 1) % 3 + 3 * step, 3)]
    if unit == "month":
        return [_months(today.year, today.month + step)]
    if unit == "weekend" and not step and tense == "past" and today.weekday() < 5:
        step = -1
    if "count" in fields:
        step = -count_of(fields)[0]
    monday = 7 * step - today.weekday()
    return _days(today, monday + 5 * (unit == "weekend"), monday + 6)


def _weekday(fields: Fields, today: date, tense: Tense) -> list[DateRange]:
    offset = _WEEKDAYS.index(fields["weekday"]) - today.weekday()
    step = _STEPS.get(fields.get("step", ""))
    if "week" in fields:
        offset += 7 * _STEPS[fields["week"]]
    elif "count" in fields:
        offset = offset % 7 - 7 * count_of(fields)[0]
    elif step is None and not tense:
        return [*_weekday(fields, today, "past"), *_weekday(fields, today, "future")]
    elif step == -1 or (step is None and tense == "past"):
        offset = offset % 7 - 7
    elif step == 1:
        offset = offset % 7 or 7
    else:
        offset = -(-offset % 7) if tense == "past" else offset % 7
    return _days(today, offset, offset)


def _written(fields: Fields, today: date, tense: Tense) -> list[DateRange]:
    month = _MONTH_NUMBERS[fields["month"][:3]]

    def in_year(year: int) -> DateRange:
        if "day" in fields:
            ends = sorted(
                date(year, month, int(fields.get(k, fields["day"]))) for k in ("day", "to")
            )
            return DateRange(ends[0], ends[1])
        first, last = _PARTS.get(fields.get("part", ""), (1, 31))
        last = min(last, _months(year, month).last.day)
        return DateRange(date(year, month, first), date(year, month, last))

    return _yearly(in_year, fields, today, tense)


def _season(fields: Fields, today: date, tense: Tense) -> list[DateRange]:
    return _yearly(lambda year: _months(year, _SEASONS[fields["season"]], 3), fields, today, tense)


def _day_of_month(fields: Fields, today: date, tense: Tense) -> list[DateRange]:
    day = int(fields["day"])
    months = (_months(today.year, today.month + step).last for step in range(-2, 3))
    options = [end.replace(day=day) for end in months if day <= end.day]
    return [_choose([DateRange(each, each) for each in options], today, tense, 7)]


def _in_digits(fields: Fields, today: date, tense: Tense) -> list[DateRange]:
    """Return both the American and the European reading of a date such as 03/04/2031."""
    year = int(fields["year"])
    if "a" not in fields:
        return [_months(year, 1, 12)]
    if "b" not in fields:
        return [_months(year, int(fields["a"]))]
    a, b = int(fields["a"]), int(fields["b"])
    readings = {None: [(a, b)], ".": [(b, a)]}.get(fields.get("sign"), [(b, a), (a, b)])
    days = [date(year, month, day) for month, day in readings if month <= 12]
    return [DateRange(day, day) for day in days]


_PATTERNS: tuple[tuple[str, _Resolve], ...] = (
    (f"(?P<name>{'|'.join(_DAY_OFFSETS)}){_TIME_OF_DAY}?|this{_TIME_OF_DAY}", _named_day),
    ("the other day", lambda fields, today, tense: _days(today, -7, -2)),
    (f"(?P<exactly>exactly )?{COUNT} {UNIT} (?:(?P<ago>ago|back)|from (?:now|today))", _distance),
    (f"(?P<in>in) {COUNT} {UNIT}", _distance),
    (f"(?:the |this )?{_STEP} {COUNT} {UNIT}(?! of)", _rolling),
    (f"(?:the|this(?= past)) {_STEP} (?P<unit>week|fortnight|month|year)(?! of)", _rolling),
    (f"(?:this )?{_STEP} (?P<unit>weekend|week|month|quarter|year)(?! of)", _period),
    ("(?P<unit>weekend|week|month|year) (?P<earlier>before last)", _period),
    (f"{COUNT} (?P<unit>weekend)s ago", _period),
    (f"{COUNT} {_WEEKDAY}s ago", _weekday),
    (r"(?:[a-z]{3,6}day),? the (?P<day>[0-3]?\d)(?:st|nd|rd|th)", _day_of_month),
    ("(?<=the )(?P<unit>weekend)(?! of| before| after)", _period),
    (f"(?<!every )(?<!each )(?<!black )(?:(?:this )?{_STEP} )?{_WEEKDAY}{_TIME_OF_DAY}?", _weekday),
    (f"{_WEEKDAY},? (?:of )?(?P<week>last|this|next) week", _weekday),
    (f"(?P<week>last|this|next) week(?:['’]s|,)? (?:on )?{_WEEKDAY}", _weekday),
    (f"{_ON_WEEKDAY}(?:the )?{_DAYS}(?: of)? {_MONTH}{_OF_YEAR}", _written),
    (rf"{_ON_WEEKDAY}{_MONTH}\.? (?:the )?{_DAYS}\b(?![:.]\d){_OF_YEAR}", _written),
    (f"(?:(?P<part>{'|'.join(_PARTS)})(?: of | |-))?{_MONTH}{_OF_YEAR}", _written),
    (f"{_STEP} {_MONTH}(?! (?:be|have|not)\\b)", _written),
    (f"(?P<season>{'|'.join(_SEASONS)})(?:{_OF_YEAR}(?<=[\\dr])|(?! \\w))", _season),
    (f"{_STEP} (?P<season>{'|'.join(_SEASONS)})", _season),
    (r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)(?! (?!to |and |until )\w)", _day_of_month),
    (rf"{_YEAR}[-/.](?P<a>\d\d?)[-/.](?P<b>\d\d?)(?:T[\d:]+Z?)?", _in_digits),
    (rf"(?P<a>\d\d?)(?P<sign>[-/.])(?P<b>\d\d?)(?P=sign){_YEAR}", _in_digits),
    (rf"{_YEAR}(?:-(?P<a>0[1-9]|1[0-2]))?(?![-/.]\d)", _in_digits),
)
