"""The journal opens in each of its formats. Never edit a fixture: add a new one."""

import sqlite3
from contextlib import closing
from pathlib import Path

from memhub import Turn, Write
from memhub.hub.writes.journal import Journal

FOLDER = Path(__file__).parent


def restore(home, script):
    (home / "memhub").mkdir()
    with closing(sqlite3.connect(home / "memhub/journal.db")) as db:
        db.executescript(script)
    return Journal.of(home)


def test_format_1_keeps_its_rows_and_their_crash_counts(home):
    script = (FOLDER / "v1/memhub/journal.sql").read_text(encoding="utf-8")
    crashed = "CREATE TABLE unfinished_attempts AS SELECT min(id) AS id, 2 AS count FROM waiting;"
    first, *others = restore(home, script + crashed).rows()
    assert first.change.content == "Likes tea"
    assert Turn("Où est le café?", "Ici.") in [row.change for row in others]
    assert (first.crashes, sum(row.crashes for row in others)) == (2, 0)


def test_format_2(home):
    journal = restore(home, (FOLDER / "journal-2.sql").read_text(encoding="utf-8"))
    assert [(row.change, row.crashes) for row in journal.rows()] == [
        (Write("add", "user", "Likes tea"), 1),
        (Turn("Hello", "Hi"), 0),
    ]
