from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memhub.search.text.dates import find_dates

WEDNESDAY = date(2031, 6, 18)


def named(text, today=WEDNESDAY):
    """Each range in short: this year is left out, and so is an open end."""

    def short(day):
        return "" if day in (date.min, date.max) else str(day).removeprefix("2031-")

    ends = ((short(days.first), short(days.last)) for days in find_dates(text, today).ranges)
    return " ".join(first if first == last else f"{first}..{last}" for first, last in ends)


EXAMPLES = {
    "what's on today?": "06-18",
    "this morning": "06-18",
    "YESTERDAY's call": "06-17",
    "last night": "06-17",
    "the day before yesterday": "06-16",
    "the day after tomorrow": "06-20",
    "what did I do three days ago?": "06-15",
    "10 days ago": "06-08",
    "a couple of days ago": "06-15..06-16",
    "two weeks ago": "06-01..06-07",
    "exactly a week ago": "06-11",
    "a month ago": "05-04..06-03",
    "what is due in 3 days?": "06-21",
    "in the last 7 days": "06-11..06-18",
    "over the past week": "06-11..06-18",
    "the next two weeks": "06-18..07-02",
    "last week": "06-09..06-15",
    "this week": "06-16..06-22",
    "next week": "06-23..06-29",
    "the week before last": "06-02..06-08",
    "last weekend": "06-14..06-15",
    "what did we do at the weekend?": "06-14..06-15",
    "what are we doing this weekend?": "06-21..06-22",
    "last month": "05-01..05-31",
    "last quarter": "01-01..03-31",
    "last year": "2030-01-01..2030-12-31",
    "who called on Friday?": "06-13",
    "where I went Monday evening": "06-16",
    "what did I eat on Wednesday?": "06-11",
    "what's on Friday?": "06-20",
    "what is planned for Monday?": "06-23",
    "last Friday": "06-13",
    "Friday's meeting": "06-13 06-20",
    "two Fridays ago": "06-06",
    "three weekends ago": "05-31..06-01",
    "who I saw Friday the 6th": "06-06",
    "next Wednesday": "06-25",
    "Monday last week": "06-09",
    "next week on Friday": "06-27",
    "where did we go in March?": "03-01..03-31",
    "where will we go in March?": "2032-03-01..2032-03-31",
    "what happened in July?": "2030-07-01..2030-07-31",
    "trips in July": "07-01..07-31",
    "last June": "2030-06-01..2030-06-30",
    "in May last year": "2030-05-01..2030-05-31",
    "mid-May 2023": "2023-05-11..2023-05-20",
    "the last week of February": "02-24..02-28",
    "last summer": "2030-06-01..2030-08-31",
    "in the winter of 2029": "2029-12-01..2030-02-28",
    "in 2029": "2029-01-01..2029-12-31",
    "on 3 March": "03-03",
    "Monday, the 3rd of March": "03-03",
    "Oct. 13, 2023": "2023-10-13",
    "on 8 May,2023": "2023-05-08",
    "what happened on 29 February?": "2028-02-29",
    "what did I buy on the 20th?": "05-20",
    "2031-02-03 or 2031/2/5": "02-03 02-05",
    "2031-02-03T10:00Z": "02-03",
    "2031-02": "02-01..02-28",
    "25/03/2031, 4.3.2031": "03-25 03-04",
    "03/04/2031": "04-03 03-04",
    "between 3 and 5 May": "05-03..05-05",
    "May 3-5": "05-03..05-05",
    "from the 3rd to the 5th of May": "05-03..05-05",
    "from November to February 2029": "2028-11-01..2029-02-28",
    "what did I do between March and May?": "03-01..05-31",
    "what I ate from Friday to Monday": "06-13..06-16",
    "2031-02-03 to 2031-02-09": "02-03..02-09",
    "yesterday and today": "06-17 06-18",
    "since Monday": "06-16..06-18",
    "who was it before March?": "..02-28",
    "after 2029": "2030-01-01..",
    "due by Friday": "..06-20",
    "the week before 10 March 2029": "2029-03-03..2029-03-09",
}
NO_DATES = [
    "who is May?",
    "a gift for April from Jan",
    "step 5 may fail",
    "this may be slow, so march on",
    "bins go out on Fridays, and every Monday",
    "I built it in 3 days",
    "port 2031, version 1.2.3, 10.0.2031.4",
    "on the 3rd floor",
    "the last week of term",
    "a bean in Spring Boot",
    "How do I do this in Spring?",
    "31 February, 2031-13-45 or 9000 years ago",
]


def test_how_people_say_when():
    assert {text: named(text) for text in EXAMPLES} == EXAMPLES


def test_what_only_looks_like_a_date_stays_in_the_text():
    assert [find_dates(text, WEDNESDAY) for text in NO_DATES] == [((), text) for text in NO_DATES]


def test_on_a_sunday_last_weekend_is_the_one_before():
    sunday = date(2031, 6, 22)
    assert named("last weekend", sunday) == "06-14..06-15"
    assert named("what did I do this weekend?", sunday) == "06-21..06-22"


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("who rang on the day before yesterday about May?", "who rang about May?"),
        ("Rain between 3 and 5 May in Leeds", "Rain in Leeds"),
        ("yesterday's call", "call"),
    ],
)
def test_the_rest_is_the_text_without_its_dates(text, rest):
    assert find_dates(text, WEDNESDAY).rest == rest


def test_a_year_that_was_not_given_is_marked_as_a_guess():
    ranges = find_dates("in March, on 3 May, in May 2029 or last April", WEDNESDAY).ranges
    assert [days.year_is_guessed for days in ranges] == [True, True, False, False]
    assert date(2031, 3, 31) in ranges[0] and date(2031, 4, 1) not in ranges[0]


@given(st.lists(st.sampled_from(" ".join([*EXAMPLES, *NO_DATES, "0 İ ſ"]).split())), st.dates())
def test_any_words_on_any_day_give_ranges_in_order(words, today):
    assert all(days.first <= days.last for days in find_dates(" ".join(words), today).ranges)
