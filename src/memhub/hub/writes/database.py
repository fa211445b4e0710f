"""The journal's SQLite file: its tables, their migrations, and the connection to it."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import finalize

from memhub.api.errors import MemhubError
from memhub.api.files import create_private
from memhub.hub.plugins.calls import Batcher

FORMAT = 2
# Each step takes a journal from the format that is its index to the next one.
_MIGRATIONS = (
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
    );
    CREATE INDEX IF NOT EXISTS lanes ON waiting (plugin, scope, aside, id);
    CREATE INDEX IF NOT EXISTS memory_writes ON waiting (plugin) WHERE kind = 'write';
    CREATE TABLE IF NOT EXISTS given_existing (plugin TEXT PRIMARY KEY)""",
    """ALTER TABLE waiting ADD COLUMN crashes INTEGER NOT NULL DEFAULT 0;
    CREATE TABLE IF NOT EXISTS unfinished_attempts (id, count);
    UPDATE waiting SET crashes = (SELECT count FROM unfinished_attempts WHERE id = waiting.id)
        WHERE id IN (SELECT id FROM unfinished_attempts);
    DROP TABLE unfinished_attempts;
    CREATE TABLE dropped (plugin, kind, day, count, PRIMARY KEY (plugin, kind, day))""",
)


class JournalError(MemhubError):
    """The journal cannot be read or written at the moment."""


class Database:
    """Opens the file on first use, and again if it was moved or deleted. Not thread-safe."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None

    @contextmanager
    def connected(self) -> Iterator[sqlite3.Connection]:
        """Yield the connection, raising `JournalError` in place of SQLite's and OS errors."""
        try:
            if self._connection and self._inode != _inode(self.path):
                with suppress(sqlite3.Error):
                    # A moved file left its write-ahead log behind, so copy the newest rows into it.
                    self._connection.execute("PRAGMA wal_checkpoint")
                self.close()
            yield self._connection or self._connect()
        except (sqlite3.Error, OSError) as error:
            fix = "Free some space or fix its permissions; if it is damaged, move it away."
            raise JournalError(f"{self.path} cannot be used: {error}. {fix}") from error

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.connected() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db
        _syncer.add(self.path)

    def select(self, sql: str, *values: object) -> list[sqlite3.Row]:
        """Return the rows of a query. A missing file gives no rows, and is not created."""
        if self._connection is None and not self.path.exists():
            return []
        with self.connected() as db:
            return db.execute(sql, values).fetchall()

    def close(self) -> None:
        if self._connection:
            self._connection = None
            self._close()

    def _connect(self) -> sqlite3.Connection:
        _create_file(self.path)
        self._inode = _inode(self.path)
        db = sqlite3.connect(self.path, timeout=2, isolation_level=None, check_same_thread=False)
        try:
            _prepare(db, self.path)
        except BaseException:
            db.close()
            raise
        self._connection, self._close = db, finalize(self, db.close)
        self._close.atexit = False  # A queue may still be using it then.
        return db


def _sync_logs(journals: list[Path]) -> None:
    """Flush the write-ahead logs to disk, so that the rows also survive a power cut."""
    for path in set(journals):
        # SQLite holds no lock on the log, so closing it here drops none.
        with suppress(OSError), open(f"{path}-wal", "r+b") as log:
            os.fsync(log.fileno())


_syncer = Batcher(_sync_logs)


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None


def _create_file(path: Path) -> None:
    """Create the file, first deleting any write-ahead log that a moved journal left behind."""
    left_behind = [path.with_name(path.name + suffix) for suffix in ("-wal", "-shm")]
    if any(map(Path.exists, left_behind)) and not path.exists():
        from filelock import FileLock

        with FileLock(path.with_suffix(".lock"), timeout=2, mode=0o600):
            if not path.exists():
                for file in left_behind:
                    file.unlink(missing_ok=True)
            create_private(path)
    create_private(path)


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    db.row_factory = sqlite3.Row
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT:
        raise JournalError(f"{path} was written by a newer memhub. Upgrade with `memhub install`.")
    # In this mode a commit survives a killed process, without waiting for the disk.
    db.execute("PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA secure_delete = ON")
    db.execute("PRAGMA journal_size_limit = 1000000")
    if version == 0:
        _switch_to_wal(db)
    if version < FORMAT:
        with db:
            db.execute("BEGIN IMMEDIATE")
            # Read again under the lock, because another process may have migrated it by now.
            for step in _MIGRATIONS[db.execute("PRAGMA user_version").fetchone()[0] :]:
                for statement in step.split(";"):
                    db.execute(statement)
            db.execute(f"PRAGMA user_version = {FORMAT}")


def _switch_to_wal(db: sqlite3.Connection) -> None:
    # SQLite fails at once if another process is also switching a new file to WAL.
    deadline = time.monotonic() + 2
    while True:
        try:
            db.execute("PRAGMA auto_vacuum = FULL")
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
