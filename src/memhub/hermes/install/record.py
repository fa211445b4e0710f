"""install.json: where memhub was installed for a home, and what held the slot before."""

import shlex
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Self

from memhub.api.jsonfile import read_json, update_json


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
    """Where this was written. In a cloned profile, that is another folder."""
    checkout: str = ""
    """Hermes's code, if `hermes pm` owns its environment."""
    enabled_plugins: list[str] = field(default_factory=list)
    """The mounted providers that memhub added to Hermes's `plugins.enabled`."""

    @staticmethod
    def path(home: Path) -> Path:
        return home / "memhub" / "install.json"

    @classmethod
    def load(cls, home: Path) -> Self:
        stored = read_json(cls.path(home))
        return cls(**{each.name: stored[each.name] for each in fields(cls) if each.name in stored})

    def reinstall_in(self, home: Path) -> str:
        old, new = (f"--home {shlex.quote(str(each))} " for each in (self.home, home))
        return self.reinstall.replace(old, new)

    def save(self, home: Path) -> None:
        update_json(self.path(home), asdict(self))
