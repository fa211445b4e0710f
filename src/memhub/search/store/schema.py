"""The index file: its tables, and opening it whatever state it is in."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from memhub.api.errors import MemhubError
from memhub.api.files import create_private

FORMAT = 2
"""Raise it with any change to the tables or the tokeniser: old indexes then rebuild."""

_APPLICATION_ID = int.from_bytes(b"mhub")
_BUSY_S = 30.0

_TABLES = """
CREATE TABLE totals(identity, entries, next_id, updated, model, waiting, swept, language, sampled);
INSERT INTO totals VALUES (random(), 0, 1, NULL, '', 0, 0, 'en', 0);
CREATE TABLE documents(
    id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp INT, first INT, count INT, problem TEXT, data
);
CREATE INDEX stamps ON documents(path, stamp);
CREATE INDEX problems ON documents(path) WHERE problem != '';
CREATE TABLE keys(key TEXT, document INT, PRIMARY KEY (key, document)) WITHOUT ROWID;
CREATE INDEX keys_by_document ON keys(document);
CREATE TABLE entries(
    id INTEGER PRIMARY KEY, document INT, digest INT, date TEXT, {fields}, text, meaning
);
CREATE INDEX entries_by_digest ON entries(digest);
CREATE INDEX entries_by_date ON entries(date) WHERE date != '';
CREATE VIRTUAL TABLE postings USING fts5({fields}, content='', tokenize='ascii');
CREATE TABLE vocabulary(term TEXT PRIMARY KEY, entries INT, word TEXT) WITHOUT ROWID;
CREATE TABLE calibration(model TEXT PRIMARY KEY, entries INT, mean REAL, best REAL);
CREATE TABLE IF NOT EXISTS embeddings(
    id INTEGER PRIMARY KEY AUTOINCREMENT, digest INT, model TEXT, vector BLOB
);
CREATE UNIQUE INDEX IF NOT EXISTS embeddings_by_digest ON embeddings(digest, model)
"""


class IndexDamaged(MemhubError):
    """The index was corrupt and has been put aside. The next `Index.update` builds a new one."""


@contextlib.contextmanager
def connect(path: Path, fields: int, version: int) -> Iterator[sqlite3.Connection]:
    """A connection to an index of this version. None is kept, so a dropped plugin leaks nothing."""
    try:
        create_private(path)
        inode = path.stat().st_ino
        db = sqlite3.connect(path, timeout=_BUSY_S, isolation_level=None)
        with contextlib.closing(db):
            db.execute("PRAGMA synchronous = NORMAL")
            if _marks(db) != (_APPLICATION_ID, version):
                _create(db, path, fields, version)
            yield db
    except OSError as error:
        if error.filename not in (str(path), *map(str, path.parents)):
            raise
        raise MemhubError(
            f"The index {path} cannot be used: {error.strerror}. Check it."
        ) from error
    except sqlite3.DatabaseError as error:
        if not hasattr(error, "sqlite_errorcode") and not isinstance(
            error, sqlite3.OperationalError
        ):
            raise
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        # A missing table is a plain SQLITE_ERROR.
        if code not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise MemhubError(f"The index {path} cannot be used: {error}. Check it.") from error
        _quarantine(path, inode)
        raise IndexDamaged(
            f"The index {path} was damaged ({error}). It will be rebuilt."
        ) from error


@contextlib.contextmanager
def in_memory(fields: int) -> Iterator[sqlite3.Connection]:
    """An empty index that ends with the block. Without an identity, its vectors are not cached."""
    with contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        _create_tables(db, fields)
        db.execute("UPDATE totals SET identity = NULL")
        yield db


@contextlib.contextmanager
def writing(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def _marks(db: sqlite3.Connection) -> tuple[int, int]:
    return db.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()  # type: ignore[no-any-return]


def _create(db: sqlite3.Connection, path: Path, fields: int, version: int) -> None:
    with writing(db):
        application, found = _marks(db)
        # Virtual tables go first, and take their own tables with them.
        listing = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rootpage"
        tables = [name for (name,) in db.execute(listing) if not name.startswith("sqlite_")]
        if tables and application != _APPLICATION_ID:
            raise MemhubError(f"{path} is another program's database. Choose another index file.")
        if (application, found) == (_APPLICATION_ID, version):
            return
        # A vector belongs to its text alone, so a rebuild need not compute it again.
        for table in (table for table in tables if not table.endswith("embeddings")):
            db.execute(f'DROP TABLE IF EXISTS "{table}"')
        _create_tables(db, fields)
        db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {version}")
    # SQLite does not wait for this lock. Without WAL the index works, but readers wait for writers.
    for _ in range(100):
        with contextlib.suppress(sqlite3.OperationalError):
            db.execute("PRAGMA journal_mode = WAL")
            return
        time.sleep(0.01)


def _create_tables(db: sqlite3.Connection, fields: int) -> None:
    columns = ", ".join(f"f{number}" for number in range(fields))
    for statement in _TABLES.format(fields=columns).split(";"):
        db.execute(statement)


def _quarantine(path: Path, inode: int) -> None:
    """Renamed, not deleted: a wrong setting may have named a file that was never an index."""
    with contextlib.suppress(OSError):
        if path.stat().st_ino == inode:  # Else another process has replaced it already.
            for suffix in ("-wal", "-shm"):
                Path(f"{path}{suffix}").unlink(missing_ok=True)
            os.replace(path, f"{path}.damaged")
