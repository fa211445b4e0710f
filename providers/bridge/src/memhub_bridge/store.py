"""One of Hermes's two memory files, with the limits that config.yaml sets for writing to it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from memhub import MemoryFile

StoreName = Literal["memory", "user"]

_DEFAULT_LIMITS = {"memory": 2200, "user": 1375}


class Store(MemoryFile):
    @property
    def limit_key(self) -> str:
        return f"{self.target}_char_limit"

    def limit(self) -> int:
        """Return how many characters the file may hold."""
        if not (limit := self.setting(self.limit_key, _DEFAULT_LIMITS[self.target])).isdecimal():
            raise self.bad_setting(f"memory.{self.limit_key}", "a whole number, such as 2200")
        return int(limit)

    def needs_approval(self) -> bool:
        """Return True if a write must wait for the owner's `/memory approve`."""
        return self.flag("write_approval", default=False)

    def unmasked(self, reported: str, entries: Sequence[str]) -> str:
        """Return the one entry that Hermes reported with its secrets masked, or else `reported`."""
        if not reported or reported in entries:
            return reported
        found = [entry for entry in entries if self.is_masked_as(entry, reported)]
        return found[0] if len(found) == 1 else reported


def stores_of(home: Path) -> dict[str, Store]:
    return {target: Store(home, target) for target in _DEFAULT_LIMITS}
