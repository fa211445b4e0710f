"""A note's date is read however it is spelt."""

import json
import os
import sys
from zoneinfo import ZoneInfo

import pytest

import memhub
from memhub_mindpouch.engine.dates import readings

pytestmark = pytest.mark.libraries

HERON = "The heron census counted nine nests."


def dated(value, key="date"):
    return f"---\n{key}: {value}\n---\n{HERON}"


def dates(pouch, **filters):
    return {each["path"]: each["date"] for each in pouch.tool("list_notes", **filters)["notes"]}


def test_each_spelling_of_a_day_is_read():
    spellings = """2026/03/04|March 4, 2026|[[2026-03-04]]|Wednesday, March 4th 2026, 9:15:00 am
        |2026-3-4|2026.03.04 09:15|20260304|202603040915|4 March 2026|4th of March, 2026|04-Mar-2026
        |[[Daily/2026/2026-03-04]]|[[Mar 4th, 2026]]|[[2026/03/04]]|2026年3月4日|1772625600000
        |2026-03-04T23:59|2026-03-04 Wed lunch|Wed, 04 Mar 2026 09:15:00 EST|Mar 4 2026 at 9:15 PM
        |Wed Mar 04 2026 23:30:00 GMT+0100 (Central European Time)|2026-03-05T00:30:00+02:00
        |Wed 4 Mar 2026 9:15am|2026–03–04|2026. 3. 4."""
    found = {each: readings(each, ZoneInfo("UTC")) for each in spellings.split("|")}
    assert {each: days for each, days in found.items() if days != {"": "2026-03-04"}} == {}
    assert [readings(each) for each in ("March 2026", "2026", "2026-02-30", "v1.2")] == [{}] * 4
    assert readings("4 Mar 2026 9.15am") in ({}, {"": "2026-03-04"})


def test_a_note_is_shown_listed_and_found_by_its_day(pouch):
    long = dated("Wednesday, March 4th 2026, 9:15:00 am", "created")
    pouch.start({"a.md": long, "b.md": dated('"[[2026-03-04]]"'), "c.md": dated("2026/03/05")})
    assert dates(pouch, date="2026-03-04") == {"a.md": "2026-03-04", "b.md": "2026-03-04"}
    assert list(dates(pouch, where=["date>2026-03-04"])) == ["c.md"]
    assert "c.md (2026-03-05)" in pouch.recall("What did I write on 5 March 2026?")
    assert "warning" not in pouch.problems()


@pytest.mark.parametrize(
    ("files", "day"),
    [
        ({"b.md": dated("25.03.2026")}, "2026-03-04"),
        ({"b.md": dated("03/25/2026", "created")}, "2026-04-03"),
        ({".obsidian/daily-notes.json": json.dumps({"format": "DD.MM.YYYY"})}, "2026-03-04"),
        ({"b.md": dated("25.03.2026"), "c.md": dated("03.25.2026")}, ""),
    ],
)
def test_an_ambiguous_date_follows_the_vault_or_gets_a_warning(pouch, files, day):
    warning = "a.md: `date: 04.03.2026` could be 2026-03-04 or 2026-04-03."
    assert warning in pouch.start({"a.md": dated("04.03.2026")}, reindex_seconds=0).problems()
    pouch.write(files)
    assert dates(pouch)["a.md"] == (day or "04.03.2026")
    assert (warning in pouch.problems()) == (not day)


def test_days_follow_the_present_time_zone(pouch):
    pouch.write({"a.md": dated("2026-11-08T02:30:00Z"), "b.md": HERON})
    os.utime(pouch.vault / "b.md", (1794105000, 1794105000))  # The same moment.
    for zone, day in {"Europe/Rome": "2026-11-08", "America/Denver": "2026-11-07"}.items():
        memhub.write_text(pouch.home / "config.yaml", f"timezone: {zone}\n")
        # Hermes, if an earlier test has loaded it, keeps its time zone until it restarts.
        sys.modules.pop("hermes_time", None)
        assert dates(pouch.start()) == {"a.md": day, "b.md": f"edited {day}"}


def test_a_zone_is_applied_however_it_is_written_and_a_span_of_time_is_no_zone():
    spellings = """2026-03-04 22:00-23:00|4 March 2026 18:00-19:30|20260305T023000Z
        |2026-03-05t02:30:00z|March 5, 2026 2:30 AM (UTC)|March 5, 2026 2:30 AM (GMT+1)
        |2026-03-05T02:30:00+01:00[Europe/Paris]|2026-03-05 00:30:00-03:00"""
    found = {each: readings(each, ZoneInfo("America/Denver")) for each in spellings.split("|")}
    assert {each: days for each, days in found.items() if days != {"": "2026-03-04"}} == {}


def test_a_month_is_read_in_other_languages():
    for each in ("4. März 2026", "mercredi 4 mars 2026", "4 de marzo de 2026", "2026년 3월 4일"):
        assert readings(each) == {"": "2026-03-04"}, each
    assert readings("1er août 2026") == {"": "2026-08-01"}
    assert readings("2 decisions 2026") == {}
