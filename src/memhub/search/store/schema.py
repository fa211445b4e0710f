"""The tables of an index file, and opening one that may be new, outdated or damaged."""

import contextlib
import os
import sqlite3
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

from memhub.api.errors import MemhubError
from memhub.api.files import create_private

FORMAT = 4
"""Raise it with any change to the tables or the tokeniser: old indexes then rebuild."""

_APPLICATION_ID = int.from_bytes(b"mhub")
_BUSY_S = 30.0
_DISK_ERRORS = (
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
)
# A missing table is a plain SQLITE_ERROR.
_DAMAGE_ERRORS = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)

_TABLES = """
CREATE TABLE totals(
    identity, entries, next_id, updated, model, waiting, swept, language, sampled, parts_embedded
);
INSERT INTO totals VALUES (random(), 0, 1, NULL, '', 0, 0, 'en', 0, 0);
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
CREATE TABLE calibration(model TEXT PRIMARY KEY, entries INT, mean, best, personal, samples);
CREATE VIRTUAL TABLE cue_postings USING fts5(terms, content='', tokenize='ascii');
"""
_PART_TABLE = """
CREATE TABLE {0}(id INTEGER PRIMARY KEY, entry INT, digest INT, terms, text, meaning);
CREATE INDEX {0}_by_entry ON {0}(entry);
CREATE INDEX {0}_by_digest ON {0}(digest);
"""
_VECTOR_TABLE = """
CREATE TABLE IF NOT EXISTS {0}(
    id INTEGER PRIMARY KEY AUTOINCREMENT, digest INT, model TEXT, vector BLOB
);
CREATE UNIQUE INDEX IF NOT EXISTS {0}_by_digest ON {0}(digest, model);
"""
PARTS = ("cues", "lines")
"""The tables of further texts that lead to an entry. A cue leads to its document's first."""
VECTORS = {"entries": "embeddings", "cues": "cue_embeddings", "lines": "line_embeddings"}
"""The table that holds the vectors of each table of texts."""


class IndexDamaged(MemhubError):
    """The index was corrupt and has been renamed. The next update builds a new one."""


class IndexUnwritable(MemhubError):
    """The index cannot be changed, because its disk is full or read-only."""


@contextlib.contextmanager
def connect(path: Path, fields: int, version: int) -> Iterator[sqlite3.Connection]:
    """Open the index for the length of the block, creating it if it is missing.

    An index of another version is emptied, except for its vectors. No connection is kept between
    uses, so a plugin that is dropped leaks nothing.
    """
    try:
        create_private(path)
        inode = path.stat().st_ino
    except OSError as error:
        raise IndexUnwritable(
            f"The index {path} cannot be created: {error.strerror}. Check its folder."
        ) from error
    try:
        with contextlib.closing(_open(path)) as db:
            if _marks(db) != (_APPLICATION_ID, version):
                _create(db, path, fields, version)
            yield db
    except sqlite3.DatabaseError as error:
        if not _is_from_store(error):
            raise
        if _code(error) in _DISK_ERRORS:
            raise IndexUnwritable(
                f"The index {path} cannot be written: {error}. "
                "Check that its disk has room and is not read-only."
            ) from error
        if _code(error) not in _DAMAGE_ERRORS:
            raise MemhubError(f"The index {path} cannot be used: {error}. Check it.") from error
        _quarantine(path, inode)
        raise IndexDamaged(
            f"The index {path} was damaged ({error}). It will be rebuilt."
        ) from error


def _open(path: Path) -> sqlite3.Connection:
    """Return a connection, which is read-only if the disk takes no writes."""
    db = sqlite3.connect(path, timeout=_BUSY_S, isolation_level=None)
    try:
        db.execute("PRAGMA synchronous = NORMAL")
        _marks(db)
    except sqlite3.DatabaseError as error:
        db.close()
        if _code(error) not in _DISK_ERRORS:
            raise
        # In WAL mode even a reader creates a file beside the index, unless it is `immutable`.
        uri = f"{path.absolute().as_uri()}?immutable=1"
        return sqlite3.connect(uri, uri=True, isolation_level=None)
    return db


def _code(error: sqlite3.DatabaseError) -> int | None:
    """Return SQLite's primary result code, or None for an error of Python's own."""
    if hasattr(error, "sqlite_errorcode"):
        return error.sqlite_errorcode & 0xFF
    # Python raises this without a code when a stored text is not UTF-8.
    return sqlite3.SQLITE_CORRUPT if isinstance(error, sqlite3.OperationalError) else None


def _is_from_store(error: Exception) -> bool:
    """Return False if a plugin's callback raised the error, from a database of its own."""
    *_, (frame, _line) = traceback.walk_tb(error.__traceback__)
    return bool(frame.f_globals.get("__package__") == __package__)


@contextlib.contextmanager
def in_memory(fields: int) -> Iterator[sqlite3.Connection]:
    """Open an empty index in memory. It has no identity, so its vectors are not cached."""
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
    tables = [*map(_PART_TABLE.format, PARTS), *map(_VECTOR_TABLE.format, VECTORS.values())]
    for statement in "".join([_TABLES.format(fields=columns), *tables]).split(";"):
        db.execute(statement)


def _quarantine(path: Path, inode: int) -> None:
    """Rename a damaged index. It is not deleted, as a wrong setting may name some other file."""
    with contextlib.suppress(OSError):
        if path.stat().st_ino == inode:  # Else another process has replaced it already.
            for suffix in ("-wal", "-shm"):
                Path(f"{path}{suffix}").unlink(missing_ok=True)
            os.replace(path, f"{path}.damaged")
