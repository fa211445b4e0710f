"""MEMORY.md and USER.md: their format, how they are read, and whether Hermes uses them."""

import glob
import json
import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from memhub.api.errors import MemhubError, SettingsError
from memhub.api.files import decode_text
from memhub.compat.config import effective_config
from memhub.compat.memory import redact

FILES = {"memory": "MEMORY.md", "user": "USER.md"}

# Hermes writes `§` alone on a line. People add spaces around it, or put one first or last.
_SEPARATOR = re.compile(r"^[^\S\n]*§[^\S\n]*$", re.MULTILINE)
_MASK = re.compile(r"\[redacted\]|\[secret masked\]")
_MAX_BYTES = 2_000_000
_YES = {"true", "yes", "on", "1", "approve", "enabled"}
_NO = {"false", "no", "off", "0", "none", "disabled", ""}


class Contents(NamedTuple):
    entries: list[str]
    encoding: str
    changed_at: float


@dataclass(frozen=True)
class MemoryFile:
    """A home's MEMORY.md (target "memory") or USER.md (target "user")."""

    home: Path
    target: str

    @property
    def path(self) -> Path:
        return self.home / "memories" / FILES[self.target]

    @property
    def switch(self) -> str:
        """The key under `memory` in config.yaml that turns the file off."""
        return "memory_enabled" if self.target == "memory" else "user_profile_enabled"

    def is_enabled(self) -> bool:
        """Return True unless config.yaml turns the file off."""
        return self.flag(self.switch, default=True)

    def setting(self, key: str, default: object) -> str:
        """Return the value of a key under `memory` in config.yaml, as lower-case text."""
        section = effective_config(self.home).get("memory") or {}
        if not isinstance(section, dict):
            raise self.bad_setting("memory", "a section of `key: value` lines")
        return str(section.get(key, default)).strip().lower()

    def flag(self, key: str, default: bool) -> bool:
        """Return a yes-or-no `setting`, which may be quoted. Raises if it is neither."""
        if (word := self.setting(key, default)) not in _YES | _NO:
            raise self.bad_setting(f"memory.{key}", "true or false")
        return word in _YES

    def bad_setting(self, key: str, allowed: str) -> SettingsError:
        return SettingsError(f"{self.home / 'config.yaml'}: `{key}` must be {allowed}.")

    def read(self) -> Contents | None:
        """Return what the file holds, or None if there is none. Raises if it cannot be read."""
        path = self.path
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise MemhubError(f"{path} is not a file. Move it away.")
            if status.st_size > _MAX_BYTES:
                raise MemhubError(
                    f"{path} has {status.st_size:,} bytes, and memhub reads at most "
                    f"{_MAX_BYTES:,}. Move the bulk of it to another file."
                )
            data = path.read_bytes()  # No lock is needed, since writers replace the file whole.
            status = path.stat()  # Again, so that the time is never older than the text.
            # Decode strictly, or a wrongly guessed character would be written back to the file.
            text = decode_text(data, strict=True)
        except OSError as error:
            # A link may lead to a disk that is not mounted just now.
            is_dangling = any(p.is_symlink() and not p.exists() for p in (path, path.parent))
            if isinstance(error, FileNotFoundError) and not is_dangling:
                return None
            fix = "Check its permissions, and its target if it is a link."
            raise MemhubError(f"{path} cannot be read: {error.strerror}. {fix}") from error
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise MemhubError(
                f"{path} is not UTF-8: line {line} has the byte 0x{data[error.start]:02X}. "
                "Save it as UTF-8."
            ) from None
        changed_at = max(status.st_mtime, status.st_ctime)
        return Contents(self.parse(text), json.detect_encoding(data), changed_at)

    def entries(self) -> list[str]:
        """Return the file's entries, which are none if it is missing."""
        return contents.entries if (contents := self.read()) else []

    @staticmethod
    def parse(text: str) -> list[str]:
        """Return the distinct entries of a text in order. A line of only `§` separates them."""
        parts = _SEPARATOR.split(text.replace("\r\n", "\n").replace("\r", "\n"))
        return list(dict.fromkeys(filter(None, map(str.strip, parts))))

    @staticmethod
    def join(entries: Iterable[str]) -> str:
        """Return the text of a file with these entries."""
        return "\n§\n".join(entries)

    @staticmethod
    def is_masked_as(entry: str, masked: str) -> bool:
        """Return True if `masked` may be this entry after Hermes or memhub masked its secrets."""
        # A glob, because a regular expression with many gaps can take exponential time.
        pattern = "*".join(map(glob.escape, _MASK.split(masked)))
        return fnmatchcase(entry, pattern) or fnmatchcase(redact(entry), pattern)
