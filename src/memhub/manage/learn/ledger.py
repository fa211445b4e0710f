"""learning.db: the messages read, the tokens used, and when each plugin was allowed to read chats.

It holds no text of a chat or a note.
"""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

from memhub.api.hub_settings import state_dir
from memhub.api.stores import FORMAT, open_database
from memhub.hub import Hub

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS done (plugin, key, PRIMARY KEY (plugin, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS usage (
    day, kind, background, requests, tokens, PRIMARY KEY (day, kind, background)
);
CREATE TABLE IF NOT EXISTS state (key PRIMARY KEY, value);
PRAGMA user_version = {FORMAT};
"""


class Ledger:
    """An open learning.db. Each change is committed at once."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def is_done(self, plugin: str, key: str) -> bool:
        query = "SELECT 1 FROM done WHERE plugin = ? AND key = ?"
        return bool(self._db.execute(query, [plugin, key]).fetchall())

    def mark_done(self, plugin: str, keys: Iterable[str]) -> None:
        with self._db:
            self._db.executemany("REPLACE INTO done VALUES (?, ?)", [(plugin, key) for key in keys])

    def get(self, key: str, default: Any = None) -> Any:
        rows = self._db.execute("SELECT value FROM state WHERE key = ?", [key]).fetchall()
        return json.loads(rows[0][0]) if rows else default

    def set(self, key: str, value: object) -> None:
        with self._db:
            self._db.execute("REPLACE INTO state VALUES (?, ?)", [key, json.dumps(value)])

    def add_request(self, day: date, kind: str, background: bool, tokens: int) -> None:
        with self._db:
            self._db.execute(
                "INSERT INTO usage VALUES (?, ?, ?, 1, ?) ON CONFLICT (day, kind, background)"
                " DO UPDATE SET requests = requests + 1, tokens = tokens + excluded.tokens",
                [str(day), kind, background, tokens],
            )

    def background_tokens(self, day: date) -> int:
        query = "SELECT total(tokens) FROM usage WHERE day = ? AND background"
        return int(self._db.execute(query, [str(day)]).fetchone()[0])

    def usage(self, first_day: date) -> list[dict[str, Any]]:
        """Return the requests and tokens of each day and kind, oldest first."""
        rows = self._db.execute(
            "SELECT day, kind, sum(requests), sum(tokens) FROM usage WHERE day >= ? GROUP BY 1, 2",
            [str(first_day)],
        )
        return [dict(zip(("day", "kind", "requests", "tokens"), row, strict=True)) for row in rows]


def ledger_file(home: Path) -> Path:
    return state_dir(home) / "learning.db"


@contextmanager
def open_ledger(home: Path, write: bool = False) -> Iterator[Ledger]:
    """Open the ledger. Without `write`, a home that has none gets an empty one in memory."""
    fix = "If it is damaged, delete it. What was learned stays."
    with open_database(ledger_file(home), _SCHEMA, fix, write=write) as db:
        yield Ledger(db)


def record_consent(hub: Hub) -> dict[str, float]:
    """Store which plugins may learn from chats, and return when each was first allowed to.

    That is when its setting was first seen to be on, so that earlier chats are not read.
    """
    names = [name for name, plugin in hub.plugins.items() if plugin.learns_from_chats]
    with open_ledger(hub.home, write=bool(names)) as ledger:
        known = ledger.get("consent", {})
        times = {name: known.get(name, time.time()) for name in names}
        if times != known:
            ledger.set("consent", times)
    return times
