"""The store behind `memhub cost`: counts by day, in SQLite. Sources appear only as hashes."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

from memhub.api.hub_settings import state_dir
from memhub.api.stores import digest, open_database

KEPT_DAYS = 90
MAX_ROWS = 10_000

_SCHEMA = """
CREATE TABLE IF NOT EXISTS counts (day, plugin, what, amount, UNIQUE (day, plugin, what));
CREATE TABLE IF NOT EXISTS sources (
    day, plugin, source, times, chars, UNIQUE (day, plugin, source)
);
CREATE TABLE IF NOT EXISTS answers (day, plugin, source, used);
CREATE TABLE IF NOT EXISTS parts (day, part UNIQUE, sources);
CREATE TABLE IF NOT EXISTS prompts (plugin PRIMARY KEY, first_line, chars);
"""


def cost_file(home: Path) -> Path:
    return state_dir(home) / "cost.db"


class CostStore:
    """Reads and writes the counts within one transaction."""

    def __init__(self, db: sqlite3.Connection, today: date) -> None:
        self._db, self._today = db, today
        self._counts: Counter[tuple[str, str]] = Counter()

    def count(self, plugin: str, what: str, amount: int) -> None:
        """Add to one of today's counts. `save` writes them all at once."""
        self._counts[plugin, what] += amount

    def save(self) -> None:
        self._db.executemany(
            "INSERT INTO counts VALUES (?, ?, ?, ?) ON CONFLICT (day, plugin, what)"
            " DO UPDATE SET amount = amount + excluded.amount",
            [(str(self._today), *key, amount) for key, amount in self._counts.items()],
        )

    def describe_part(self, part: str, sources: Mapping[str, int]) -> None:
        """Store each source's share of a plugin's text, so that its replays can be charged."""
        shares = json.dumps({digest(source): chars for source, chars in sources.items()})
        self._db.execute(
            "REPLACE INTO parts VALUES (?, ?, ?)", [str(self._today), digest(part.strip()), shares]
        )

    def charge_sources(self, plugin: str, part: str, requests: int, is_new: bool) -> None:
        """Add the cost of sending this text in `requests` requests to each of its sources."""
        found = self._db.execute("SELECT sources FROM parts WHERE part = ?", [digest(part.strip())])
        self._db.executemany(
            "INSERT INTO sources VALUES (?, ?, ?, ?, ?) ON CONFLICT (day, plugin, source)"
            " DO UPDATE SET times = times + excluded.times, chars = chars + excluded.chars",
            [
                (str(self._today), plugin, source, is_new, chars * requests)
                for (shares,) in found.fetchall()
                for source, chars in json.loads(shares).items()
            ],
        )

    def count_answer(self, plugin: str, source: str, used: bool) -> None:
        """Record that an answer was given this source, and whether it seemed to use it."""
        row = [str(self._today), plugin, digest(source), used]
        self._db.execute("INSERT INTO answers VALUES (?, ?, ?, ?)", row)

    def describe_prompts(self, texts: Mapping[str, str]) -> None:
        """Store each plugin's latest system prompt text, so that `shares_of` can find it."""
        rows = [(name, digest(text.splitlines()[0]), len(text)) for name, text in texts.items()]
        self._db.executemany("REPLACE INTO prompts VALUES (?, ?, ?)", rows)

    def shares_of(self, system_prompt: str) -> dict[str, int]:
        """Return the characters that each plugin has in this system prompt."""
        lines = set(map(digest, system_prompt.splitlines()))
        rows = self._db.execute("SELECT plugin, first_line, chars FROM prompts")
        return {plugin: chars for plugin, first_line, chars in rows if first_line in lines}

    def prune(self) -> None:
        """Delete the rows that are older than `KEPT_DAYS`, or beyond `MAX_ROWS`."""
        for table in ("counts", "sources", "answers", "parts"):
            # Rows are added in the order of time, so the old ones come first.
            self._db.execute(
                f"DELETE FROM {table} WHERE rowid < max("
                f" (SELECT rowid FROM {table} WHERE day >= ? ORDER BY rowid LIMIT 1),"
                f" (SELECT max(rowid) FROM {table}) - ?)",
                [self._first_of(KEPT_DAYS), MAX_ROWS - 1],
            )

    def counts(self, days: int) -> dict[tuple[str, str], Counter[str]]:
        """Return the counts of the last `days` days, by day and plugin, oldest first."""
        found: dict[tuple[str, str], Counter[str]] = {}
        query = "SELECT day, plugin, what, amount FROM counts WHERE day >= ? ORDER BY day, plugin"
        for day, plugin, what, amount in self._db.execute(query, [self._first_of(days)]):
            found.setdefault((day, plugin), Counter())[what] = amount
        return found

    def sources(self, days: int) -> list[tuple[str, str, int, int]]:
        """Return each source's plugin, hash, injections and characters, costliest first."""
        return self._db.execute(
            "SELECT plugin, source, sum(times), sum(chars) FROM sources WHERE day >= ?"
            " GROUP BY plugin, source ORDER BY 4 DESC",
            [self._first_of(days)],
        ).fetchall()

    def answers(self, days: int) -> dict[tuple[str, str], tuple[int, int]]:
        """Return, by plugin and source hash, how many answers had it and how many used it."""
        rows = self._db.execute(
            "SELECT plugin, source, count(*), sum(used) FROM answers WHERE day >= ? GROUP BY 1, 2",
            [self._first_of(days)],
        )
        return {(plugin, source): (given, used) for plugin, source, given, used in rows}

    def _first_of(self, days: int) -> str:
        return str(self._today - timedelta(days - 1))


@contextmanager
def open_store(home: Path, today: date, write: bool = False) -> Iterator[CostStore]:
    """Open the store for one transaction. Reading creates no file."""
    fix = "Delete it to start counting afresh."
    with open_database(cost_file(home), _SCHEMA, fix, write=write, timeout=2) as db:
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield (store := CostStore(db, today))
        store.save()
