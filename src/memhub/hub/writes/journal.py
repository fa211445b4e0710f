"""The SQLite file in which writes wait until their plugin has taken them."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakValueDictionary, finalize

from memhub._errors import MemhubError
from memhub._files import create_private
from memhub._hub_settings import state_dir
from memhub._session import Session
from memhub._values import Turn, Write
from memhub.hub.writes.superseding import Undone, undone_by

FORMAT = 1
_SCHEMA = (
    """CREATE TABLE IF NOT EXISTS waiting (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        plugin TEXT NOT NULL,
        scope TEXT NOT NULL,
        session TEXT NOT NULL,
        kind TEXT NOT NULL,
        body TEXT NOT NULL,
        created REAL NOT NULL,
        failures INTEGER NOT NULL DEFAULT 0,
        not_before REAL NOT NULL DEFAULT 0,
        error TEXT NOT NULL DEFAULT '',
        aside INTEGER NOT NULL DEFAULT 0,
        superseded INTEGER NOT NULL DEFAULT 0
    )""",
    "CREATE INDEX IF NOT EXISTS lanes ON waiting (plugin, scope, aside, id)",
    "CREATE INDEX IF NOT EXISTS memory_writes ON waiting (plugin) WHERE kind = 'write'",
    "CREATE TABLE IF NOT EXISTS given_existing (plugin TEXT PRIMARY KEY)",
    f"PRAGMA user_version = {FORMAT}",
)
_WHO = ("id", "door", "platform", "user_id", "chat_id", "chat_type", "agent_context")


class JournalError(MemhubError):
    """The journal cannot be used just now."""


@dataclass(frozen=True)
class Row:
    id: int
    plugin: str
    scope: str
    session: Mapping[str, Any]
    change: Write | Turn
    created: float
    failures: int
    not_before: float
    error: str
    aside: bool
    superseded: Undone


class Journal:
    """One connection per home, shared by the process's hubs and closed with the last of them."""

    _shared: ClassVar["WeakValueDictionary[Path, Journal]"] = WeakValueDictionary()
    _sharing = threading.Lock()

    @classmethod
    def of(cls, home: Path) -> "Journal":
        with cls._sharing:
            return cls._shared.setdefault(home, cls(state_dir(home) / "journal.db"))

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def append(
        self, session: Session, scope: str, changes: Sequence[Write | Turn], plugins: Sequence[str]
    ) -> dict[str, list[int]]:
        """Store each change for each plugin, all or nothing, and return the rows' ids."""
        with self._transaction() as db:
            return _insert(db, session, scope, changes, plugins)

    def was_given_existing(self, plugin: str) -> bool:
        return bool(self._select("SELECT 1 FROM given_existing WHERE plugin = ?", plugin))

    def give_existing(
        self, session: Session, scope: str, writes: Sequence[Write], plugin: str
    ) -> list[int]:
        with self._transaction() as db:
            first = db.execute("INSERT OR IGNORE INTO given_existing VALUES (?)", [plugin]).rowcount
            return _insert(db, session, scope, writes, [plugin])[plugin] if first else []

    def head(self, plugin: str, scope: str, after: int = 0) -> Row | None:
        """The oldest row of a lane that is not set aside."""
        where = "plugin = ? AND scope = ? AND aside = 0 AND id > ? ORDER BY id LIMIT 1"
        rows = self._select(f"SELECT * FROM waiting WHERE {where}", plugin, scope, after)
        return _row(rows[0]) if rows else None

    def rows(self) -> list[Row]:
        return [_row(row) for row in self._select("SELECT * FROM waiting ORDER BY id")]

    def delete(self, ids: Iterable[int]) -> None:
        with self._transaction() as db:
            db.executemany("DELETE FROM waiting WHERE id = ?", ([id_] for id_ in ids))

    def record_failure(self, id_: int, error: str, retry_in_s: float | None) -> None:
        """Count a failure. With no time for a retry, the row is set aside."""
        change = "failures = failures + 1, error = ?, not_before = ?, aside = ?"
        values = [_storable(error), time.time() + (retry_in_s or 0), retry_in_s is None, id_]
        with self._transaction() as db:
            db.execute(f"UPDATE waiting SET {change} WHERE id = ?", values)

    def revive(self, rows: Iterable[Row]) -> None:
        """Make these rows due now, each with the change that it is given with."""
        with self._transaction() as db:
            revive = "UPDATE waiting SET aside = 0, not_before = 0, kind = ?, body = ? WHERE id = ?"
            db.executemany(revive, ([*_stored_form(row.change), row.id] for row in rows))

    def purge(self) -> None:
        """Leave no byte of deleted rows in the file or its write-ahead log."""
        if self.path.exists():
            with self._connected() as db:
                db.execute("VACUUM")
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        """Let go of the file. The next use opens it again."""
        with self._lock:
            if self._connection:
                self._connection = None
                self._close()

    def _select(self, sql: str, *values: object) -> list[sqlite3.Row]:
        if self._connection is None and not self.path.exists():
            return []
        with self._connected() as db:
            return db.execute(sql, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connected() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._connection or self._connect()
            except (sqlite3.Error, OSError) as error:
                cure = "Free some space or mend its permissions; if it is damaged, move it away."
                raise JournalError(f"{self.path} cannot be used: {error}. {cure}") from error

    def _connect(self) -> sqlite3.Connection:
        create_private(self.path)
        db = sqlite3.connect(self.path, timeout=2, isolation_level=None, check_same_thread=False)
        try:
            _prepare(db, self.path)
        except BaseException:
            db.close()
            raise
        self._connection, self._close = db, finalize(self, db.close)
        self._close.atexit = False  # A lane may still be using it then.
        return db


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    db.row_factory = sqlite3.Row
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT:
        raise JournalError(f"{path} was written by a newer memhub. Upgrade with `memhub install`.")
    # A commit outlives a killed process without waiting for the disk.
    db.execute("PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA secure_delete = ON")
    db.execute("PRAGMA journal_size_limit = 1000000")
    if version == 0:
        _create(db)


def _create(db: sqlite3.Connection) -> None:
    # SQLite does not wait for a rival who is also switching a new file to WAL.
    give_up = time.monotonic() + 2
    while True:
        try:
            db.execute("PRAGMA auto_vacuum = FULL")
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
            time.sleep(0.01)
    with db:
        db.execute("BEGIN IMMEDIATE")
        for statement in _SCHEMA:
            db.execute(statement)


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _insert(
    db: sqlite3.Connection,
    session: Session,
    scope: str,
    changes: Sequence[Write | Turn],
    plugins: Sequence[str],
) -> dict[str, list[int]]:
    details = {k: v for k, v in session.details.items() if isinstance(v, str | int | float)}
    who = json.dumps({key: getattr(session, key) for key in _WHO} | {"details": details})
    ids: dict[str, list[int]] = {plugin: [] for plugin in plugins}
    for change in changes:
        values = [scope, who, *_stored_form(change), time.time()]
        for plugin in plugins:
            if isinstance(change, Write):
                _mark_superseded(db, plugin, change)
            cursor = db.execute(
                "INSERT INTO waiting (plugin, scope, session, kind, body, created)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                [plugin, *values],
            )
            ids[plugin].append(cursor.lastrowid or 0)
    return ids


def _stored_form(change: Write | Turn) -> tuple[str, str]:
    if isinstance(change, Write):
        return "write", json.dumps(vars(change) | {"metadata": dict(change.metadata)}, default=str)
    # Without `messages`, which would make the journal grow with the square of a chat.
    return "turn", json.dumps({"user": change.user, "assistant": change.assistant})


def _mark_superseded(db: sqlite3.Connection, plugin: str, later: Write) -> None:
    # Marked now, because `later` will be long gone by the time that anyone retries.
    earlier = "SELECT id, body FROM waiting WHERE plugin = ? AND kind = 'write'"
    for id_, body in db.execute(earlier, [plugin]).fetchall():
        if undone := undone_by(later, Write(**json.loads(body))):
            mark = "UPDATE waiting SET superseded = superseded | ? WHERE id = ?"
            db.execute(mark, [undone.value, id_])


def _row(row: sqlite3.Row) -> Row:
    values = dict(row)
    kind, body = values.pop("kind"), json.loads(values.pop("body"))
    values |= {"session": json.loads(values["session"]), "superseded": Undone(values["superseded"])}
    return Row(**values, change=Write(**body) if kind == "write" else Turn(**body))
