"""The days that a text names, in English or in digits: "last weekend", "from 3 to 5 May".

Weeks start on Monday, and seasons are the northern ones.
"""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

from memhub.search.text.date_phrases import (
    COUNT,
    MONTHS,
    UNIT,
    UNIT_DAYS,
    DateRange,
    Fields,
    Phrase,
    Tense,
    compiled,
    count_of,
    fields_of,
    phrases_in,
)
from memhub.search.text.english import IRREGULAR

__all__ = ["DateRange", "Dates", "find_dates"]

# The words before a phrase that belong to it: "on the", "since", "two days before".
_LEAD = (
    rf"(?:\b(?:{COUNT} {UNIT} (?=before|after))?(?P<word>on|in|during|over|at|of|for|from|between"
    r"|since|before|after|until|till|by|around|earlier|later) (?:the )?|\bthe )?\Z"
)
_LONGEST_LEAD = 50
_PAST = (
    r"\b(?:did(?:n['’]t)?|was|were|had|been|ago|saw|left|(?:have|has) (?:i|we|you)"
    r"|[a-z]{2,20}[a-df-z]ed"
    rf"|{'|'.join(sorted(IRREGULAR.keys() - {'children', 'feet', 'goes', 'men', 'women'}))})\b"
)
_FUTURE = (
    r"\b(?:will|shall|going to|due|upcoming|coming up|remind|do (?:i|we) (?:have|need)|am i|are we"
    r"|(?:what|when|anything)(?:['’]s| is) (?:on|planned|scheduled|booked|happening)|when is)\b"
    r"|['’]ll\b"
)


class Dates(NamedTuple):
    ranges: tuple[DateRange, ...]
    rest: str
    """The text without the words that named them."""


def find_dates(text: str, today: date) -> Dates:
    """Return the days that a text names. Its tense decides which "Friday" is meant."""
    if not (phrases := list(phrases_in(text))):
        return Dates((), text)
    tense = _tense(text)
    ranges: list[DateRange] = []
    rest, end = [], 0
    for phrase, following in zip(phrases, [*phrases[1:], None], strict=False):
        if phrase.start < end:
            continue
        # Not every phrase that looks like a date is one: "31 February", "9000 years ago".
        with suppress(ValueError, OverflowError):
            start = max(end, phrase.start - _LONGEST_LEAD)
            lead = next(compiled(_LEAD).finditer(text, start, phrase.start))
            if following and _is_range(lead[0], text[phrase.end : following.start]):
                found, last = [_between(phrase, following, today, tense)], following
            else:
                found, last = _alone(phrase, lead, today, tense), phrase
            if found:
                ranges += found
                rest.append(text[end : lead.start()])
                end = last.end
    if not ranges:
        return Dates((), text)
    return Dates(
        tuple(dict.fromkeys(ranges)), " ".join(filter(None, map(str.strip, [*rest, text[end:]])))
    )


def _tense(text: str) -> Tense:
    """Return the tense of the first verb that shows one."""
    past, future = compiled(_PAST).search(text), compiled(_FUTURE).search(text)
    if past and not (future and future.start() <= past.start()):
        return "past"
    return "future" if future else ""


def _is_range(lead: str, joint: str) -> bool:
    joints = {"to", "until", "till", "through", "-", "–", ".."}
    joint = joint.lower().replace(" the ", "").strip()
    return joint in joints or (joint == "and" and "between" in lead.lower())


def _between(start: Phrase, end: Phrase, today: date, tense: Tense) -> DateRange:
    """Return the range between two phrases. An end such as "Friday" is taken near the other."""
    if start.is_floating and not end.is_floating:
        last, *_ = end.resolve(end.fields, today, tense)
        first, *_ = start.resolve(start.fields, last.last, "past")
    else:
        first, *_ = start.resolve(start.fields, today, tense)
        last, *_ = end.resolve(end.fields, first.first if end.is_floating else today, "future")
    is_guessed = first.year_is_guessed and last.year_is_guessed
    return DateRange(min(first.first, last.first), max(first.last, last.last), is_guessed)


def _alone(phrase: Phrase, lead: re.Match[str], today: date, tense: Tense) -> list[DateRange]:
    before = fields_of(lead)
    word = before.get("word", "")
    # "How do I do this in Spring?" is about a framework, and "What did I sow in Spring?" is not.
    is_name = phrase.fields.keys() == {"season", "text"} and phrase.fields["text"].istitle()
    if (is_name and not tense) or not _reads_as_date(phrase, word):
        return []
    tense = "past" if word == "since" else tense or ("past" if word == "from" else "")
    return [
        _after_lead(days, before, today) for days in phrase.resolve(phrase.fields, today, tense)
    ]


def _reads_as_date(phrase: Phrase, word: str) -> bool:
    """Return False if the phrase is more likely a name, a verb or a number than a date.

    A word such as "May" counts as a date only after a preposition such as "in".
    """
    named = phrase.fields.keys() - {"text"}
    sure = word in ("in", "during", "since", "until", "till", "before", "after")
    if named == {"month"}:
        month = phrase.fields["month"]
        is_name = month in ("april", "may", "june") or month not in MONTHS.split()
        return sure or (bool(word) and not is_name)
    if named in ({"year"}, {"season"}):
        return sure or word in ("from", "over")
    if named == {"day"}:
        return sure or word in ("on", "by") or phrase.fields["text"][0].isalpha()
    return bool(word) or not re.fullmatch(
        r"\d+ (?:may|march)|(?:may|march) \d+", phrase.fields["text"]
    )


def _after_lead(days: DateRange, lead: Fields, today: date) -> DateRange:
    word, length = lead.get("word"), timedelta(1)
    if "unit" in lead:
        length = timedelta(round(count_of(lead)[1] * UNIT_DAYS[lead["unit"]]))
    if word == "before":
        last = days.first - timedelta(1)
        return (
            replace(days, first=days.first - length, last=last)
            if "unit" in lead
            else DateRange(date.min, last)
        )
    if word == "after":
        first = days.last + timedelta(1)
        return (
            replace(days, first=first, last=days.last + length)
            if "unit" in lead
            else DateRange(first, date.max)
        )
    if word == "since":
        return DateRange(days.first, max(today, days.last))
    return DateRange(date.min, days.last) if word in ("until", "till", "by") else days
