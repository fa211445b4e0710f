"""Format 1 of forgotten.json and given.db still opens. Never edit the fixture. It is invented."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import memhub
import state_db
from memhub import history
from toys import Says

FIXTURE = Path(__file__).with_name("forgetting-1")


@pytest.fixture(autouse=True)
def stored(home):
    shutil.copytree(FIXTURE, home / "memhub")
    with closing(sqlite3.connect(home / "memhub/given.db")) as db:
        db.executescript((FIXTURE / "given.sql").read_text())


def test_hidden_and_erased_phrases_stay_out_of_recall(make_hub):
    notes = Says("The gate code is 4471", memhub.Item("It squeaks", source="Gate.md"), "Likes tea")
    hub = make_hub({"notes": notes, "provider": Says("Takes sertraline")})
    assert hub.prefetch("Anything?").text == "## [notes]\nLikes tea"


def test_messages_stay_forgotten_and_replies_keep_their_sources(home):
    state_db.unpack(home)
    said = ["I was made redundant.", "Sorry.", "The will?", "Perpetua is the executor."]
    state_db.Chats(home).start("chat", *said, "On the record.", "Off it.", "On again.")
    chats = history.OwnChats(memhub.Host(home, home / "memhub/bridge"), {})
    (day,) = (name for name, day in chats.days().items() if day.session_id == "chat")
    assert [each.text for each in chats.speech(day)] == [*said[2:], "On the record.", "On again."]
    session = memhub.Session(home, hidden=lambda given: {e for e in given if e.source == "Will.md"})
    assert list(history.hidden_replies(session, "chat").values()) == said[3:]


def test_a_damaged_record_stops_recall_and_names_the_file(home, make_hub):
    (home / "memhub/forgotten.json").write_text("[]")
    recall = make_hub(Says("The gate code is 4471")).prefetch("Anything?")
    assert (recall.text, "forgotten.json" in recall.outcomes["says"].detail) == ("", True)
