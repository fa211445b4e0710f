"""Writes outlive a journal that is taken away, a full disk, and a plugin that kills the process."""

import json
import os
import queue
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import memhub
from memhub import Turn, Write
from memhub.hub import Hub
from memhub.hub.writes import journal as journal_module
from memhub.hub.writes.journal import MOST_CRASHES, Journal
from memhub.manage import retry
from memhub.manage.status import status
from toys import Keeps, Says

BIG = "big" * 50_000


class Down(Keeps):
    @memhub.hookimpl
    def memhub_start(self):
        raise ConnectionError("service down")


def stored(path):
    with closing(sqlite3.connect(path)) as db:
        return [json.loads(body)["user"] for (body,) in db.execute("SELECT body FROM waiting")]


def limit_pages(home, pages):
    """At its limit, SQLite answers as on a full disk."""
    with Journal.of(home)._database.connected() as db:
        db.execute(f"PRAGMA max_page_count = {pages}")


def run(program, *arguments):
    return subprocess.run([sys.executable, "-c", program, *arguments], timeout=60).returncode


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be moved there")
@pytest.mark.parametrize("taken", ["journal.db", "journal.db*", "."])
def test_later_writes_go_to_a_new_journal(make_hub, home, tmp_path, taken):
    hub = make_hub({"a": Down()})
    hub.turn(Turn("before", "ok"))
    assert hub.flush()
    (moved := tmp_path / "moved").mkdir()
    for path in [home / "memhub"] if taken == "." else list(home.glob(f"memhub/{taken}")):
        path.rename(moved / path.name)
    hub.turn(Turn("after", "ok"))
    assert stored(home / "memhub/journal.db") == ["after"]
    assert stored(next(moved.rglob("journal.db"))) == ["before"]


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be deleted there")
def test_a_delivery_from_a_deleted_journal_takes_no_row_of_the_new_one(make_hub, home, release):
    class Slow(Keeps):
        def keep(self, value, session):
            super().keep(value, session)
            release.wait()

    hub = make_hub(plugin := Slow())
    hub.turn(Turn("before", "ok"))
    plugin.wait_for(1)
    (home / "memhub/journal.db").unlink()
    hub.turn(Turn("after", "ok"))
    release.set()
    assert hub.flush()
    assert plugin.asked == ["before", "after"]


@pytest.mark.parametrize("occasion", ["the next turn", "the exit"])
def test_with_a_full_disk_and_the_plugin_down_writes_are_stored_later(make_hub, home, occasion):
    hub = make_hub({"a": Down()})
    limit_pages(home, 1)
    for text in (BIG, "small"):
        hub.turn(Turn(text, "ok"))
    assert stored(home / "memhub/journal.db") == []
    limit_pages(home, 10_000)
    hub.stop() if occasion == "the exit" else hub.turn(Turn("next", "ok"))
    assert stored(home / "memhub/journal.db")[:2] == [BIG, "small"]
    assert status(hub)["problems"] == []


def test_the_journal_has_a_cap_under_which_memory_writes_outlast_turns(make_hub, home, monkeypatch):
    monkeypatch.setattr(journal_module, "MAX_BYTES", 1_000_000)
    hub = make_hub({"a": Down()})
    hub.write(first := Write("add", "user", "Likes tea"))
    for number in range(150):
        hub.turn(Turn(f"{number}", "x" * 10_000))
    hub.stop()
    write, *turns = (row.change for row in Journal.of(home).rows())
    assert (home / "memhub/journal.db").stat().st_size <= 1_010_000
    assert write == first
    assert [int(turn.user) for turn in turns] == list(range(150 - len(turns), 150))
    assert f"turns that were waiting for a: {150 - len(turns)}," in json.dumps(status(hub))


def test_turns_that_are_held_in_memory_have_the_same_cap(make_hub, home, monkeypatch):
    monkeypatch.setattr(journal_module, "MAX_BYTES", 2 * len(BIG) + 100)
    hub = make_hub({"a": Down()})
    limit_pages(home, 1)
    for number in range(4):
        hub.turn(Turn(f"{number}", BIG))
    assert [row.change.user for row in Journal.of(home).rows()] == ["2", "3"]


def test_the_hub_carries_on_when_it_can_store_nothing(make_hub, home):
    (home / "memhub").touch()  # Unlike permissions, a file in the folder's place stops root too.
    memhub.write_text(home / "memories/USER.md", "Said by a guest")
    hub = make_hub(plugin := Keeps(), Says("The gate code is 4471."))
    assert "4471" in hub.prefetch("gate code?").text
    hub.turn(Turn("Hello", "Hi"))
    assert hub.flush()
    hub.stop()
    assert plugin.asked == ["Hello"]
    guest = make_hub(platform="telegram", user_id="7", chat_type="dm")
    guest.write(Write("add", "user", "Said by a guest"))
    assert memhub.Host(home, home).memory_entries("user") == {"Said by a guest": "withheld"}


def test_a_journalled_turn_is_flushed_to_disk_in_the_background(make_hub, home, monkeypatch):
    hub, synced = make_hub({"a": Down()}), queue.SimpleQueue()
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.put(os.fstat(descriptor).st_ino))
    hub.turn(Turn("Hello", "Hi"))
    assert synced.get(timeout=30) == (home / "memhub/journal.db-wal").stat().st_ino


DIES_WITH_A_FULL_DISK = """
import os, pathlib, sys
import memhub
from memhub.hub import Hub
from memhub.hub.writes import journal as journal_module
from memhub.hub.writes.journal import Journal

class Broken:
    def __init__(self):
        raise ImportError("gone")

    @memhub.hookimpl
    def memhub_turn(self): ...

hub = Hub(home := pathlib.Path(sys.argv[1]), sources={"my-store": Broken})
hub.start(memhub.Session(home))
with Journal.of(home)._database.connected() as db:
    db.execute("PRAGMA max_page_count = 1")
hub.turn(memhub.Turn("big" * 50_000, "ok"))
os._exit(0)
"""


def test_status_says_that_a_write_was_lost_with_its_process(home):
    assert run(DIES_WITH_A_FULL_DISK, home) == 0
    hub = Hub(home, sources={"my-store": Keeps()})
    (problem,) = status(hub)["problems"]
    assert "my-store that the journal could not take: 1. They were lost" in problem["message"]
    assert retry.discard(home, "my-store").discarded == 1
    assert status(hub)["problems"] == []


STARTS = """
import os, pathlib, sys, threading
import memhub
from memhub.hub import Hub

home, said = pathlib.Path(sys.argv[1]), sys.argv[2:]
busy = threading.Event()

class Bystander:
    @memhub.hookimpl
    def memhub_turn(self, turn):
        busy.set()
        if said:
            threading.Event().wait()

class Fatal:
    @memhub.hookimpl
    def memhub_turn(self, turn):
        if turn.user == "poison":
            assert not said or busy.wait()
            os._exit(70)

hub = Hub(home, sources={"bystander": Bystander, "fatal": Fatal})
hub.start(memhub.Session(home))
for text in said:
    hub.turn(memhub.Turn(text, "ok"))
hub.flush(30)
"""


def test_a_write_that_keeps_killing_the_process_is_set_aside(home):
    codes = [run(STARTS, home, "poison"), *(run(STARTS, home) for _ in range(MOST_CRASHES))]
    assert codes == [70] * MOST_CRASHES + [0]
    shown = status(Hub(home, sources=dict.fromkeys(["bystander", "fatal"], Keeps)))
    counts = {name: (p["waiting"], p["set_aside"]) for name, p in shown["plugins"].items()}
    assert counts == {"bystander": (0, 0), "fatal": (0, 1)}
    assert "The process died 3 times" in json.dumps(shown)
    mended = Keeps()
    retry.retry(home, load=lambda home: Hub(home, sources={"fatal": mended}))
    assert mended.asked == ["poison"]


def test_a_write_that_is_unfinished_at_an_orderly_exit_is_no_crash(make_hub, home, release):
    class Hangs(Keeps):
        def keep(self, value, session):
            super().keep(value, session)
            release.wait()

    hub = make_hub(plugin := Hangs())
    hub.turn(Turn("slow", "ok"))
    plugin.wait_for(1)
    hub.plugins["hangs"].deadline_s = 0.01
    journal = Journal.of(home)
    hub.stop()
    assert [row.crashes for row in journal.rows()] == [0]
