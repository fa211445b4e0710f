"""The journal, which stores each write and turn until its plugin has taken it."""

import atexit
import sqlite3
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from contextvars import Context
from dataclasses import replace
from pathlib import Path
from typing import ClassVar
from weakref import WeakValueDictionary

from memhub.api.hub_settings import state_dir
from memhub.api.session import Session
from memhub.api.values import Problem, Turn, Write
from memhub.hub.plugins.calls import spawn
from memhub.hub.writes.database import Database, JournalError
from memhub.hub.writes.overflow import Overflow
from memhub.hub.writes.rows import Row, from_columns, session_fields, to_columns
from memhub.hub.writes.superseding import undone_by

__all__ = ["Journal", "JournalError", "Row"]

MOST_CRASHES = 3
"""A row is set aside once the process has died this many times in a row while delivering it."""
MAX_BYTES = 64_000_000
"""Beyond this size, the oldest turns are dropped. Memory writes go only when no turn is left."""
_DROPS_SHOWN_DAYS = 30
_SAVE_INTERVAL_S = 2.0

_INSERT = """INSERT INTO waiting VALUES (:id, :plugin, :scope, :session, :kind, :body, :created,
    :failures, :not_before, :error, :aside, :superseded, :crashes)"""
_UPDATE = """UPDATE waiting SET kind = :kind, body = :body, failures = :failures,
    not_before = :not_before, error = :error, aside = :aside WHERE id = :id"""
_UNDO_ATTEMPT = "UPDATE waiting SET crashes = max(crashes - 1, 0) WHERE id = ?"


class Journal:
    """One home's journal. The hubs of a process share it, and it closes with the last one."""

    _shared: ClassVar["WeakValueDictionary[Path, Journal]"] = WeakValueDictionary()
    _sharing = threading.Lock()

    @classmethod
    def of(cls, home: Path) -> "Journal":
        """Return the process's journal for this home."""
        with cls._sharing:
            return cls._shared.setdefault(home, cls(state_dir(home) / "journal.db"))

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._database = Database(path)
        self._overflow = Overflow(path.parent, MAX_BYTES)
        self._is_saving = False
        self._last_id = 0
        self._attempts: set[int] = set()

    def append(
        self, session: Session, scope: str, changes: Sequence[Write | Turn], plugins: Sequence[str]
    ) -> list[Row]:
        """Store each change for each plugin, in one transaction, and return the new rows."""
        with self._lock:
            self._save_overflow()
            with self._database.transaction() as db:
                return self._insert(db, session, scope, changes, plugins)

    def hold(
        self, session: Session, scope: str, changes: Sequence[Write | Turn], plugins: Sequence[str]
    ) -> list[Row]:
        """Keep in memory what `append` failed to store, and store it as soon as that works."""
        changes = [replace(c, messages=()) if isinstance(c, Turn) else c for c in changes]
        with self._lock:
            self._overflow.add(rows := self._new_rows(session, scope, changes, plugins))
            self._is_saving = self._is_saving or spawn(self._keep_saving, Context())
            return rows

    def was_given_existing(self, plugin: str) -> bool:
        """Return True if the plugin has already been sent the existing memory entries."""
        with self._lock:
            given = "SELECT 1 FROM given_existing WHERE plugin = ?"
            return bool(self._database.select(given, plugin))

    def give_existing(
        self, session: Session, scope: str, writes: Sequence[Write], plugin: str
    ) -> list[Row]:
        """Journal the existing memory entries for a plugin, unless that was done before."""
        with self._lock, self._database.transaction() as db:
            first = db.execute("INSERT OR IGNORE INTO given_existing VALUES (?)", [plugin]).rowcount
            return self._insert(db, session, scope, writes, [plugin]) if first else []

    def head(self, plugin: str, scope: str, after: int = 0) -> Row | None:
        """Return the oldest row for this plugin and chat that is not set aside."""
        with self._lock:
            held = (
                row
                for row in self._overflow.rows.values()
                if (row.plugin, row.scope) == (plugin, scope) and not row.aside
            )
            where = "plugin = ? AND scope = ? AND aside = 0 AND id > ? ORDER BY id LIMIT 1"
            try:
                stored = self._stored(where, plugin, scope, after)
            except JournalError:
                if row := next(held, None):
                    return row
                raise
            return stored[0] if stored else next(held, None)

    def rows(self) -> list[Row]:
        """Return every waiting row, oldest first, including those that are held in memory."""
        with self._lock:
            return [*self._stored("1 ORDER BY id"), *self._overflow.rows.values()]

    def count(self, scope: str) -> int:
        """Return how many of a chat's stored rows are not set aside."""
        with self._lock:
            count = "SELECT count(*) FROM waiting WHERE scope = ? AND aside = 0"
            return sum(row[0] for row in self._database.select(count, scope))

    def begin_attempt(self, row: Row) -> None:
        """Add one to the row's crash count before delivery. It stays only if the process dies."""
        with self._lock, suppress(JournalError), self._database.transaction() as db:
            db.execute("UPDATE waiting SET crashes = crashes + 1 WHERE id = ?", [row.id])
            self._attempts.add(row.id)

    def cancel_attempts(self, ids: Iterable[int]) -> None:
        """Take back the crashes counted for these rows, because the exit is orderly."""
        with self._lock, suppress(JournalError):
            if unfinished := self._attempts.intersection(ids):
                self._attempts -= unfinished
                with self._database.transaction() as db:
                    db.executemany(_UNDO_ATTEMPT, ([id_] for id_ in unfinished))

    def drop_problems(self) -> list[Problem]:
        """Return a warning for each plugin that has lately lost rows to the journal's size cap."""
        query = f"""SELECT plugin, kind, sum(count), max(day) FROM dropped
            WHERE day >= date('now', '-{_DROPS_SHOWN_DAYS} days') GROUP BY plugin, kind"""
        with self._lock:
            return [
                Problem(
                    f"The journal reached its cap of {MAX_BYTES // 10**6} MB, and dropped the "
                    f"oldest {'turns' if kind == 'turn' else 'memory writes'} that were waiting "
                    f"for {plugin}: {count:,}, most recently on {day}.",
                    f"Fix it and run `memhub retry {plugin}`, or run `memhub disable {plugin}`.",
                    "warning",
                )
                for plugin, kind, count, day in self._database.select(query)
            ]

    def record_delivery(self, row: Row) -> None:
        """Delete a delivered row, and mark the older rows whose change it undoes."""
        with self._lock:
            self._attempts.discard(row.id)
            if row.id in self._overflow.rows:
                self._overflow.remove([row.id])
                with suppress(JournalError), self._database.transaction() as db:
                    self._mark_superseded(db, row)
                return
            with self._database.transaction() as db:
                self._mark_superseded(db, row)
                db.execute("DELETE FROM waiting WHERE id = ?", [row.id])

    def record_failure(self, row: Row, error: str, retry_in_s: float | None) -> None:
        """Count a failure. If `retry_in_s` is None, set the row aside until `memhub retry`."""
        due, aside = time.time() + (retry_in_s or 0), retry_in_s is None
        failed = replace(row, failures=row.failures + 1, error=error, not_before=due, aside=aside)
        with self._lock:
            self._attempts.discard(row.id)
            if row.id in self._overflow.rows:
                self._overflow.rows[row.id] = failed
                return
            with self._database.transaction() as db:
                db.execute(_UPDATE, to_columns(failed))
                # It keeps all its crashes but one, so that `memhub retry` gives it one more try.
                if aside:
                    db.execute(_UNDO_ATTEMPT, [row.id])
                else:
                    db.execute("UPDATE waiting SET crashes = 0 WHERE id = ?", [row.id])

    def revive(self, rows: Iterable[Row]) -> None:
        """Store these rows as they are given, and make them due now."""
        revived = (to_columns(replace(row, aside=False, not_before=0)) for row in rows)
        with self._lock:
            self._save_overflow()
            with self._database.transaction() as db:
                db.executemany(_UPDATE, revived)

    def delete(self, ids: Iterable[int]) -> None:
        ids = list(ids)
        with self._lock:
            self._overflow.remove(ids)
            with self._database.transaction() as db:
                db.executemany("DELETE FROM waiting WHERE id = ?", ([id_] for id_ in ids))

    def purge(self) -> None:
        """Remove every byte of the deleted rows from the file and its write-ahead log."""
        with self._lock:
            self._database.select("VACUUM")
            self._database.select("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        """Close the file. The next use opens it again."""
        with self._lock:
            with suppress(JournalError):
                self._save_overflow()
            self._database.close()

    def _stored(self, where: str, *values: object) -> list[Row]:
        rows = self._database.select(f"SELECT * FROM waiting WHERE {where}", *values)
        return list(map(from_columns, rows))

    def _insert(
        self,
        db: sqlite3.Connection,
        session: Session,
        scope: str,
        changes: Sequence[Write | Turn],
        plugins: Sequence[str],
    ) -> list[Row]:
        self._last_id = max(self._last_id, _highest_id(db))
        rows = self._new_rows(session, scope, changes, plugins)
        db.executemany(_INSERT, map(to_columns, rows))
        _drop_beyond_cap(db)
        return rows

    def _new_rows(
        self, session: Session, scope: str, changes: Sequence[Write | Turn], plugins: Sequence[str]
    ) -> list[Row]:
        who, now = session_fields(session), time.time()
        # Ids follow the clock, so that they keep rising in memory and in a recreated journal.
        first = max(self._last_id + 1, int(now * 1e6))
        pairs = [(plugin, change) for change in changes for plugin in plugins]
        self._last_id = first + len(pairs)
        return [
            Row(id_, plugin, scope, who, change, now)
            for id_, (plugin, change) in enumerate(pairs, first)
        ]

    def _mark_superseded(self, db: sqlite3.Connection, later: Row) -> None:
        if not isinstance(later.change, Write):
            return
        where = "plugin = ? AND kind = 'write' AND id < ?"
        if not later.change.old_text:  # An addition can undo only a removal.
            where += " AND json_extract(body, '$.old_text') != ''"
        for row in self._stored(where, later.plugin, later.id):
            if undone := undone_by(later.change, row.change):
                mark = "UPDATE waiting SET superseded = superseded | ? WHERE id = ?"
                db.execute(mark, [undone.value, row.id])

    def _save_overflow(self) -> None:
        if held := list(self._overflow.rows.values()):
            with self._database.transaction() as db:
                db.executemany(_INSERT, map(to_columns, held))
                _drop_beyond_cap(db)
            self._overflow.remove(row.id for row in held)

    def _keep_saving(self) -> None:
        """Keep trying to store the rows held in memory, even after their hub is dropped."""
        while True:
            time.sleep(_SAVE_INTERVAL_S)
            with self._lock:
                if self.path.parent.parent.is_dir():  # Else the profile was deleted.
                    with suppress(JournalError):
                        self._save_overflow()
                    if self._overflow.rows:
                        continue
                self._is_saving = False
                return


def _drop_beyond_cap(db: sqlite3.Connection) -> None:
    """Delete the oldest rows until the journal is within `MAX_BYTES`, and count them."""
    size = """SELECT (page_count - freelist_count) * page_size
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    count = """INSERT INTO dropped VALUES (?, ?, date('now'), 1)
        ON CONFLICT (plugin, kind, day) DO UPDATE SET count = count + 1"""
    # A removal goes last, because without it a plugin keeps what was meant to be forgotten.
    for which in ("kind = 'turn'", "json_extract(body, '$.old_text') = ''", "1"):
        oldest = f"SELECT id, plugin, kind FROM waiting WHERE {which} ORDER BY id LIMIT 1"
        while db.execute(size).fetchone()[0] > MAX_BYTES and (row := db.execute(oldest).fetchone()):
            db.execute("DELETE FROM waiting WHERE id = ?", [row["id"]])
            db.execute(count, [row["plugin"], row["kind"]])


def _highest_id(db: sqlite3.Connection) -> int:
    return sum(row[0] for row in db.execute("SELECT seq FROM sqlite_sequence"))


@atexit.register
def _save_at_exit() -> None:
    for journal in list(Journal._shared.values()):
        if journal.path.parent.parent.is_dir():
            journal.cancel_attempts(journal._attempts)
            with journal._lock, suppress(JournalError):
                journal._save_overflow()
