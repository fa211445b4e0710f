"""One of Hermes's two memory files, and what config.yaml says about it."""

import glob
import json
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from memhub import Host, MemhubError, SettingsError
from memhub_bridge.entries import parse

StoreName = Literal["memory", "user"]

_MAX_BYTES = 2_000_000
_YES = {"true", "yes", "on", "1", "approve", "enabled"}
_NO = {"false", "no", "off", "0", "none", "disabled", ""}


@dataclass(frozen=True)
class Contents:
    entries: list[str]
    encoding: str
    changed_at: float


@dataclass(frozen=True)
class Policy:
    enabled: bool
    limit: int
    needs_approval: bool


@dataclass(frozen=True)
class Store:
    host: Host
    name: StoreName
    file: str
    switch: str
    """The key under `memory` in config.yaml that turns it off."""
    default_limit: int

    @property
    def path(self) -> Path:
        return self.host.home / "memories" / self.file

    @property
    def limit_key(self) -> str:
        return f"{self.name}_char_limit"

    def read(self) -> Contents | None:
        """None if there is no file. Readers need no lock, since writers rename."""
        path = self.path
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise MemhubError(f"{path} is not a file. Move it away.")
            if status.st_size > _MAX_BYTES:
                raise MemhubError(
                    f"{path} has {status.st_size:,} bytes, and the bridge reads at most "
                    f"{_MAX_BYTES:,}. Move the bulk of it to another file."
                )
            data = path.read_bytes()
            # Asked again, so that the time is never older than the text.
            status = path.stat()
        except OSError as error:
            if isinstance(error, FileNotFoundError) and not path.is_symlink():
                return None
            cure = "Check its permissions, and its target if it is a link."
            raise MemhubError(f"{path} cannot be read: {error.strerror}. {cure}") from error
        encoding = json.detect_encoding(data)
        try:
            # Strictly: a guessed letter would be written back over the real one.
            text = data.decode(encoding)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise MemhubError(
                f"{path} is not UTF-8: line {line} has the byte 0x{data[error.start]:02X}. "
                "Save it as UTF-8."
            ) from None
        return Contents(parse(text), encoding, max(status.st_mtime, status.st_ctime))

    def entries(self) -> list[str]:
        return contents.entries if (contents := self.read()) else []

    def unmasked(self, reported: str, entries: Sequence[str]) -> str:
        """The one of `entries` that Hermes reported with its secrets masked; else `reported`."""
        if not reported or reported in entries:
            return reported
        # Hermes also blots out any word that it has masked elsewhere in the same report.
        pattern = "*".join(map(glob.escape, reported.split("[redacted]")))
        found = [entry for entry in entries if fnmatchcase(self.host.redact(entry), pattern)]
        return found[0] if len(found) == 1 else reported

    def policy(self) -> Policy:
        section = self.host.hermes_config().get("memory") or {}
        if not isinstance(section, dict):
            raise self._bad_setting("memory", "a section of `key: value` lines")
        limit = str(section.get(self.limit_key, self.default_limit)).strip()
        if not limit.isdecimal():
            raise self._bad_setting(f"memory.{self.limit_key}", "a whole number, such as 2200")

        def flag(key: str, default: bool) -> bool:
            word = str(section.get(key, default)).strip().lower()
            if word not in _YES | _NO:
                raise self._bad_setting(f"memory.{key}", "true or false")
            return word in _YES

        return Policy(flag(self.switch, True), int(limit), flag("write_approval", False))

    def _bad_setting(self, key: str, allowed: str) -> SettingsError:
        return SettingsError(f"{self.host.home / 'config.yaml'}: `{key}` must be {allowed}.")


def stores_of(host: Host) -> dict[str, Store]:
    return {
        "memory": Store(host, "memory", "MEMORY.md", "memory_enabled", 2200),
        "user": Store(host, "user", "USER.md", "user_profile_enabled", 1375),
    }
