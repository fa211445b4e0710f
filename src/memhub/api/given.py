"""The record of what each reply was given, in `memhub/given.db`.

A reply that was drawn from a note must not be recalled once that note is hidden.
"""

import json
import logging
import re
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from memhub.api.audience import Audience
from memhub.api.errors import MemhubError
from memhub.api.stores import FORMAT, open_database
from memhub.api.values import Turn

_SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS given (
    session, message, reply, plugin, source, audience,
    PRIMARY KEY (session, message, reply, plugin, source)
) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_FILE = r'[^\n">]+?\.(?:md|pdf|canvas)'
_SOURCE = re.compile(
    rf'"path": "({_FILE})"|^(?:\./)?({_FILE})(?: [›(].*)?\n>|^\d{{4}}-.*, \S+ chat (\S+)$'
    r'|"session_id": "([^"]+)"',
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
    """Return a short hash that identifies a message in its session without revealing its text."""
    return zlib.crc32(" ".join(text.split()).encode(errors="replace")) & 0xFFFFF


class GivenLog:
    def __init__(self, home: Path) -> None:
        self.path = home / "memhub" / "given.db"

    def add(self, session_id: str, turn: Turn, given: Iterable[Given]) -> None:
        """Record what a completed turn was given. A failure is only logged."""
        key = (session_id, checksum(turn.user), checksum(turn.assistant))
        rows = [(*key, p, s, a and json.dumps(a.to_json())) for p, s, a in given]
        try:
            with self._open(write=True) as db:
                db.executemany("INSERT OR REPLACE INTO given VALUES (?, ?, ?, ?, ?, ?)", rows)
        except (OSError, MemhubError) as error:
            log.warning("%s", error)

    def of(self, session_ids: Iterable[str]) -> Iterator[tuple[int, int, Given]]:
        """Yield the checksums of a message and its reply, with each thing given in that turn."""
        among = "WHERE session IN (SELECT value FROM json_each(?))"
        with self._open() as db:
            rows = db.execute(f"SELECT * FROM given {among}", [json.dumps(list(session_ids))])
            for _, message, reply, plugin, source, stored in rows.fetchall():
                audience = stored and Audience.from_json(json.loads(stored))
                yield message, reply, Given(plugin, source, audience)

    def sources(self) -> list[str]:
        with self._open() as db:
            return [source for (source,) in db.execute("SELECT DISTINCT source FROM given")]

    def rename(self, sources: Collection[str], name: str) -> None:
        """Replace these sources' names, leaving no byte of them in the file."""
        if sources:
            with self._open(write=True) as db:
                update = "UPDATE OR REPLACE given SET source = ? WHERE source = ?"
                db.executemany(update, [(name, source) for source in sources])

    @contextmanager
    def _open(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        fix = "Restore or delete it."
        with open_database(self.path, _SCHEMA, fix, write=write, timeout=1) as db:
            db.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL")
            yield db
