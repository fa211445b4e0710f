"""Which entries of MEMORY.md and USER.md may be copied elsewhere.

The files do not say who wrote an entry. So the hub leaves an empty file, named by a digest, for
each entry that it withheld, and for each that was there before it began to keep track.
"""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from memhub.api import stores
from memhub.api.errors import MemhubError
from memhub.api.files import create_private
from memhub.api.memory_file import FILES, MemoryFile

Origin = Literal["owner", "withheld", "unknown"]

log = logging.getLogger("memhub")
_withheld: set[tuple[Path, str]] = set()


def memory_entries(home: Path, target: str) -> dict[str, Origin] | None:
    """Return each entry with its origin, or None if the file is unreadable or never existed."""
    if (entries := _read(home, target)) is None:
        return None
    try:
        marks = _marks(home, target, entries)
    except OSError:
        marks = {"used", *(f"{_digest(entry)}.unknown" for entry in entries)}

    folder = _folder(home, target)

    def origin(entry: str) -> Origin:
        if f"{_digest(entry)}.withheld" in marks or (folder, _digest(entry)) in _withheld:
            return "withheld"
        return "unknown" if f"{_digest(entry)}.unknown" in marks else "owner"

    return {entry: origin(entry) for entry in entries} if _has_existed(home, marks) else None


def record_origin(home: Path, target: str, content: str, *, withheld: bool) -> None:
    """Note who wrote the entries of a write that Hermes has reported."""
    if target not in FILES:
        return
    folder, written = _folder(home, target), MemoryFile.parse(content)
    # Kept in memory too, since the marker files cannot be written to a full or read-only disk.
    remember = _withheld.update if withheld else _withheld.difference_update
    remember((folder, _digest(entry)) for entry in written)
    try:
        if (entries := _read(home, target)) is not None:
            _marks(home, target, entries)
            if withheld and not set(written) <= set(entries):
                # Later versions of Hermes report an entry with its secrets masked.
                is_masked_as = MemoryFile.is_masked_as
                written += [e for e in entries if any(is_masked_as(e, each) for each in written)]
        for digest in map(_digest, written):
            if withheld:
                create_private(folder / f"{digest}.withheld")
            else:
                (folder / f"{digest}.withheld").unlink(missing_ok=True)
            (folder / f"{digest}.unknown").unlink(missing_ok=True)
    except OSError as error:
        log.warning("Cannot write to %s: %s", folder, error)


def prune_origins(home: Path) -> None:
    """Delete the digests of entries that have gone, since a short text can be guessed from one."""
    for target in FILES:
        if (entries := _read(home, target)) is not None:
            current = set(map(_digest, entries))
            for mark in _folder(home, target).glob("*.*"):
                if mark.stem not in current:
                    mark.unlink(missing_ok=True)


def _marks(home: Path, target: str, entries: Iterable[str]) -> set[str]:
    """Return the names of the target's marker files, creating any that are due.

    The first call gives each existing entry an `.unknown` marker.
    """
    folder = _folder(home, target)
    marks = {path.name for path in folder.iterdir()} if folder.is_dir() else set()
    new = [] if "tracked" in marks else [*(f"{_digest(e)}.unknown" for e in entries), "tracked"]
    if entries and "used" not in marks:
        new.append("used")
    if new and home.is_dir():
        (home / "memhub").mkdir(mode=0o700, exist_ok=True)
        for name in new:
            create_private(folder / name)
    return marks.union(new)


def _has_existed(home: Path, marks: set[str]) -> bool:
    """Return True if a missing file was deleted, as by `hermes memory reset`."""
    return "used" in marks or (home / "memories").is_dir()


def _folder(home: Path, target: str) -> Path:
    return home / "memhub" / "origins" / target


def _read(home: Path, target: str) -> list[str] | None:
    """Return the file's entries, or None if it cannot be read."""
    try:
        return MemoryFile(home, target).entries()
    except MemhubError:
        return None


def _digest(entry: str) -> str:
    return stores.digest(" ".join(entry.split()))
