"""install.json, which records where memhub is installed and which provider it replaced."""

import json
import shlex
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from memhub.api.errors import SettingsError
from memhub.api.files import write_text
from memhub.api.jsonfile import read_settings


@dataclass(frozen=True)
class InstallRecord:
    version: int = 1
    python: str = ""
    prefix: str = ""
    package: str = ""
    """memhub's folder in that environment, to tell cheaply whether it is still there."""
    previous_provider: str = ""
    plugins: list[str] = field(default_factory=list)
    """The folders, wheels and URLs that the user added."""
    reinstall: str = "`memhub install` from your copy of memhub"
    """What to tell the user to run. The shim reads this too."""
    home: str = ""
    """The home that this was written for. In a cloned profile, that is another folder."""
    checkout: str = ""
    """Hermes's code, if `hermes pm` owns its environment."""
    enabled_plugins: list[str] = field(default_factory=list)
    """The mounted providers that memhub added to Hermes's `plugins.enabled`."""
    inherits_privately: bool = False
    """False in the record of a release that made `previous_provider` public without asking."""

    @staticmethod
    def path(home: Path) -> Path:
        return home / "memhub" / "install.json"

    @classmethod
    def load(cls, home: Path) -> Self:
        """Read the record. What is missing or damaged gets its default, and `install` fixes it."""
        return cls(**cls._read(home)[0])

    @classmethod
    def is_damaged(cls, home: Path) -> bool:
        return cls._read(home)[1]

    @classmethod
    def _read(cls, home: Path) -> tuple[dict[str, Any], bool]:
        """Return the stored fields that are valid, and whether anything else was stored."""
        try:
            stored = read_settings(cls.path(home))
        except SettingsError:
            return {}, True
        defaults = asdict(cls())
        known = {key: value for key, value in stored.items() if key in defaults}
        valid = {key: value for key, value in known.items() if _is_like(value, defaults[key])}
        return valid, valid != known

    def reinstall_in(self, home: Path) -> str:
        """Return `reinstall`, changed to name this home."""
        old, new = (f"--home {shlex.quote(str(each))} " for each in (self.home, home))
        return self.reinstall.replace(old, new)

    def save(self, home: Path) -> None:
        write_text(self.path(home), json.dumps(asdict(self), indent=2) + "\n")


def _is_like(value: object, default: object) -> bool:
    if isinstance(value, list) and isinstance(default, list):
        return all(_is_like(item, "") for item in value)
    return type(value) is type(default) and "\0" not in str(value)
