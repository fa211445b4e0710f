"""What MEMORY.md and USER.md hold, and which of their entries may be copied elsewhere.

The files do not say who wrote an entry. So the hub leaves an empty file, named by a digest, for
each entry that it withheld, and for each that was there before it began to keep track.
"""

import glob
import hashlib
import logging
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from memhub.api.files import create_private, decode_text
from memhub.compat.memory import redact

Origin = Literal["owner", "withheld", "unknown"]

FILES = {"memory": "MEMORY.md", "user": "USER.md"}
_SEPARATOR = re.compile(r"^[^\S\n]*§[^\S\n]*$", re.MULTILINE)
_MAX_BYTES = 2_000_000

log = logging.getLogger("memhub")
_withheld: set[tuple[Path, str]] = set()


def memory_entries(home: Path, target: str) -> dict[str, Origin] | None:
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
    folder, written = _folder(home, target), _parse(content)
    # Kept in memory too, because the marks cannot be written to a full or read-only disk.
    remember = _withheld.update if withheld else _withheld.difference_update
    remember((folder, _digest(entry)) for entry in written)
    try:
        if (entries := _read(home, target)) is not None:
            _marks(home, target, entries)
            if withheld and not set(written) <= set(entries):
                written += [e for e in entries if any(_is_masked_as(e, each) for each in written)]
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


def _is_masked_as(entry: str, reported: str) -> bool:
    """Later versions of Hermes report an entry with its secrets masked."""
    # A glob, because a regular expression with many gaps can take exponential time.
    return fnmatchcase(redact(entry), "*".join(map(glob.escape, reported.split("[redacted]"))))


def _marks(home: Path, target: str, entries: Iterable[str]) -> set[str]:
    """The names in the target's folder. The first call marks the entries so far as unknown."""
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
    """`hermes memory reset` deletes the files. A home that Hermes never used has none either."""
    return "used" in marks or (home / "memories").is_dir()


def _folder(home: Path, target: str) -> Path:
    return home / "memhub" / "origins" / target


def _read(home: Path, target: str) -> list[str] | None:
    """No entries if the file is missing, and None if it cannot be read."""
    path = home / "memories" / FILES[target]
    try:
        if path.stat().st_size > _MAX_BYTES or not path.is_file():
            return None
        # Strictly: with one letter guessed, an entry would seem to have been replaced.
        return _parse(decode_text(path.read_bytes(), strict=True))
    except FileNotFoundError:
        # A link may lead to a disk that is not mounted just now.
        is_dangling = any(each.is_symlink() and not each.exists() for each in (path, path.parent))
        return None if is_dangling else []
    except (OSError, UnicodeDecodeError):
        return None


def _parse(text: str) -> list[str]:
    parts = _SEPARATOR.split(text.replace("\r\n", "\n").replace("\r", "\n"))
    return list(dict.fromkeys(filter(None, map(str.strip, parts))))


def _digest(entry: str) -> str:
    text = " ".join(entry.split())
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
