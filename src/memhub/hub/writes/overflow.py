"""Rows that could not be written to the journal's file, held in memory until they can be.

Each row leaves a marker on disk, so that `status` can report it if the process ends first. A marker
is an empty file, which usually fits even on a full disk.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memhub.api.values import Turn
from memhub.hub.writes.rows import Row

_PREFIX = "unsaved-"


class Overflow:
    """The rows in memory. Beyond `max_chars` of turns, the oldest turns are dropped."""

    def __init__(self, folder: Path, max_chars: int) -> None:
        self._folder = folder
        self._max_chars = max_chars
        self.rows: dict[int, Row] = {}
        """The rows by id, oldest first."""

    def add(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self.rows[row.id] = row
            with suppress(OSError):
                self._marker(row).touch(0o600)
        turns = {id_: row.change for id_, row in self.rows.items() if isinstance(row.change, Turn)}
        chars = 0
        for id_, turn in reversed(turns.items()):
            chars += len(turn.user) + len(turn.assistant)
            if chars > self._max_chars:
                del self.rows[id_]  # Its marker stays, so `status` reports it as lost.

    def remove(self, ids: Iterable[int]) -> None:
        for id_ in ids:
            if row := self.rows.pop(id_, None):
                with suppress(OSError):
                    self._marker(row).unlink()

    def _marker(self, row: Row) -> Path:
        return self._folder / f"{_PREFIX}{row.id}-{row.plugin}"


def markers(folder: Path) -> dict[str, list[Path]]:
    """Return the markers that any process has left, by plugin, oldest first."""
    found = defaultdict(list)
    for path in sorted(folder.glob(f"{_PREFIX}*-*")):
        found[path.name.split("-", 2)[2]].append(path)
    return dict(found)
