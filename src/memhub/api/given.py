"""The record of what each reply was given, in `memhub/given.db`.

A reply that was drawn from a note must not be recalled once that note is hidden.
"""

import json
import logging
import re
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from memhub.api.audience import Audience
from memhub.api.errors import MemhubError
from memhub.api.files import create_private
from memhub.api.values import Turn

FORMAT = 1
_SCHEMA = f"""
PRAGMA user_version = {FORMAT};
CREATE TABLE IF NOT EXISTS given (
    session, message, reply, plugin, source, audience,
    PRIMARY KEY (session, message, reply, plugin, source)
) WITHOUT ROWID;
"""
_FILE = r'[^\n">]+?\.(?:md|pdf|canvas)'
_SOURCE = re.compile(
    rf'"path": "({_FILE})"|^(?:\./)?({_FILE})(?: [›(].*)?\n>|^\d{{4}}-.*, \S+ chat (\S+)$',
    re.MULTILINE | re.IGNORECASE,
)

log = logging.getLogger("memhub")


class Given(NamedTuple):
    """Something that a plugin gave the model in one turn."""

    plugin: str
    source: str = ""
    audience: Audience | None = None


def named_in(plugin: str, text: str) -> set[Given]:
    """Return the files and chats that a plugin's part of a block, or a tool's result, names."""
    sources = {"".join(groups) for groups in _SOURCE.findall(text.replace("\\n", "\n"))}
    return {Given(plugin, source) for source in sources or [""]}


def checksum(text: str) -> int:
    """Return a number that finds a message within its session, but is too short to reveal it."""
    return zlib.crc32(" ".join(text.split()).encode(errors="replace")) & 0xFFFFF


class GivenLog:
    def __init__(self, home: Path) -> None:
        self.path = home / "memhub" / "given.db"

    def add(self, session_id: str, turn: Turn, given: Iterable[Given]) -> None:
        """Record what a completed turn was given. A failure is only logged."""
        key = (session_id, checksum(turn.user), checksum(turn.assistant))
        rows = [(*key, p, s, a and json.dumps(a.to_json())) for p, s, a in given]
        try:
            create_private(self.path)
            with self._open() as db:
                db.executemany("INSERT OR REPLACE INTO given VALUES (?, ?, ?, ?, ?, ?)", rows)
        except (OSError, MemhubError) as error:
            log.warning("%s", error)

    def of(self, session_ids: Iterable[str]) -> list[tuple[int, int, Given]]:
        """Return the checksums of a message and its reply, with each thing given in that turn."""
        among = "WHERE session IN (SELECT value FROM json_each(?))"
        rows = self._select(f"SELECT * FROM given {among}", json.dumps(list(session_ids)))
        return [
            (
                message,
                reply,
                Given(plugin, source, stored and Audience.from_json(json.loads(stored))),
            )
            for _, message, reply, plugin, source, stored in rows
        ]

    def sources(self) -> list[str]:
        return [source for (source,) in self._select("SELECT DISTINCT source FROM given")]

    def rename(self, sources: Collection[str], name: str) -> None:
        """Replace these sources' names, leaving no byte of them in the file."""
        if sources:
            with self._open() as db:
                update = "UPDATE OR REPLACE given SET source = ? WHERE source = ?"
                db.executemany(update, [(name, source) for source in sources])

    def _select(self, query: str, *values: object) -> list[sqlite3.Row]:
        if not self.path.exists():
            return []
        with self._open(create=False) as db:
            is_made = db.execute("PRAGMA user_version").fetchone()[0]
            return db.execute(query, values).fetchall() if is_made else []

    @contextmanager
    def _open(self, create: bool = True) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=1)) as db:
                db.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL")
                if create and not db.execute("PRAGMA user_version").fetchone()[0]:
                    db.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
                with db:
                    yield db
        except sqlite3.Error as error:
            raise MemhubError(
                f"{self.path} cannot be used: {error}. Restore or delete it."
            ) from error
