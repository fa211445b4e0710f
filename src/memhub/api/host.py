"""The Hermes home that a plugin is built for."""

import os
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, TypeVar

from memhub.api.forgotten import Forgotten
from memhub.api.masking import SecretTracker, mask_values
from memhub.api.memories import Origin, memory_entries
from memhub.api.memory_file import FILES
from memhub.compat import memory
from memhub.compat.config import effective_config, timezone

T = TypeVar("T")


@dataclass(frozen=True)
class Host:
    """Handed to a plugin's constructor, if that has a parameter named `host`."""

    home: Path
    state_dir: Path
    """This plugin's own folder, `<home>/memhub/<name>`. It may not exist yet."""
    embedding_model: str = ""
    """The hub's setting, for `memhub.search`. Empty means keywords only."""
    mask_secrets: bool = True
    """The hub's setting, which `mask` follows."""
    _secrets: SecretTracker = field(default_factory=SecretTracker, compare=False, repr=False)

    @classmethod
    def load(cls, home: Path, name: str) -> Self:
        """What a hub would hand the plugin `name`, for a plugin's own command line."""
        from memhub.api.hub_settings import load_hub_settings, state_dir

        settings, _ = load_hub_settings(home)
        return cls(home, state_dir(home) / name, settings.embedding_model, settings.mask_secrets)

    def path(self, value: str | Path) -> Path:
        """A path from settings: `~` and `$VAR` expand, and a relative one starts at the home."""
        return self.home / os.path.expanduser(os.path.expandvars(value))

    def hermes_config(self) -> dict[str, Any]:
        """The profile's config.yaml as Hermes sees it now; `{}` if there is none.

        Where Hermes is installed, variables are expanded and managed settings apply. Do not
        change it.
        """
        return effective_config(self.home)

    def mask(self, value: T) -> T:
        """Return a text, or JSON data, with its secrets masked. Call it before you store or send.

        A key that it has masked once is also masked where later text repeats it without its name.
        """
        masked: T = mask_values(value, self._secrets.mask) if self.mask_secrets else value
        return masked

    def redact(self, text: str) -> str:
        """The text as Hermes would hand it to a provider: from 0.22 on, with secrets masked."""
        return memory.redact(text)

    def memory_entries(self, target: str) -> dict[str, Origin] | None:
        """The entries that MEMORY.md ("memory") or USER.md ("user") holds now, in order.

        Each maps to `owner`, `withheld` (a guest's, or kept from a plugin by a rule) or `unknown`
        (older than the hub's record). None if the file cannot be read, or never existed.
        """
        return memory_entries(self.home, target) if target in FILES else None

    def forgotten(self) -> Forgotten:
        """Return the record of what was forgotten. Its `holds(text)` says if a text is."""
        return Forgotten.read(self.home)

    def now(self) -> datetime:
        """The current time in Hermes's `timezone`, else in the machine's."""
        return datetime.now(UTC).astimezone(timezone(self.home))
