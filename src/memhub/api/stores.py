"""What the small stores in `<home>/memhub` share: opening an SQLite file, and hashing a text."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from memhub.api.errors import MemhubError
from memhub.api.files import create_private

FORMAT = 1


@contextmanager
def open_database(
    path: Path, schema: str, fix: str, *, write: bool, timeout: float = 5
) -> Iterator[sqlite3.Connection]:
    """Yield a connection, and commit after the block. `fix` says what to do about a bad file.

    `schema` is run unless the file has a version. Without `write`, a missing file reads as empty.
    """
    if write:
        create_private(path)
    try:
        file = path if path.exists() else ":memory:"
        with closing(sqlite3.connect(file, timeout=timeout)) as db, db:
            if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise MemhubError(f"A newer memhub wrote {path}. Upgrade with `memhub install`.")
            if not version:
                db.executescript(schema)
            yield db
    except sqlite3.Error as error:
        raise MemhubError(f"{path} cannot be used: {error}. {fix}") from error


def digest(text: str) -> str:
    """Return a short hash, which is stored in place of the text."""
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
