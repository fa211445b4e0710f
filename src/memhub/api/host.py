"""The Hermes home that a plugin is built for."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from memhub.api.memories import FILES, Origin, memory_entries
from memhub.compat import memory
from memhub.compat.config import effective_config, timezone


@dataclass(frozen=True)
class Host:
    """Handed to a plugin's constructor, if that has a parameter named `host`."""

    home: Path
    state_dir: Path
    """This plugin's own folder, `<home>/memhub/<name>`. It may not exist yet."""
    embedding_model: str = ""
    """The hub's setting, for `memhub.search`. Empty means keywords only."""

    @classmethod
    def load(cls, home: Path, name: str) -> Self:
        """What a hub would hand the plugin `name`, for a plugin's own command line."""
        from memhub.api.hub_settings import load_hub_settings, state_dir

        return cls(home, state_dir(home) / name, load_hub_settings(home)[0].embedding_model)

    def path(self, value: str | Path) -> Path:
        """A path from settings: `~` and `$VAR` expand, and a relative one starts at the home."""
        return self.home / os.path.expanduser(os.path.expandvars(value))

    def hermes_config(self) -> dict[str, Any]:
        """The profile's config.yaml as Hermes sees it now; `{}` if there is none.

        Where Hermes is installed, variables are expanded and managed settings apply. Do not
        change it.
        """
        return effective_config(self.home)

    def redact(self, text: str) -> str:
        """The text as Hermes would hand it to a provider: from 0.22 on, with secrets masked."""
        return memory.redact(text)

    def memory_entries(self, target: str) -> dict[str, Origin] | None:
        """The entries that MEMORY.md ("memory") or USER.md ("user") holds now, in order.

        Each maps to `owner`, `withheld` (a guest's, or kept from a plugin by a rule) or `unknown`
        (older than the hub's record). None if the file cannot be read, or never existed.
        """
        return memory_entries(self.home, target) if target in FILES else None

    def now(self) -> datetime:
        """The current time in Hermes's `timezone`, else in the machine's."""
        return datetime.now(UTC).astimezone(timezone(self.home))
