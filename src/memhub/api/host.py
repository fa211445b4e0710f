"""The Hermes home that a plugin is built for."""

import os
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Self, TypeVar

from memhub.api.forgotten import Forgotten
from memhub.api.masking import SecretTracker, mask_values
from memhub.api.memories import Origin, memory_entries
from memhub.api.memory_file import FILES
from memhub.compat import memory
from memhub.compat.config import effective_config, now

T = TypeVar("T")


@dataclass(frozen=True)
class Host:
    """The Hermes home that a plugin runs in. A constructor gets it by taking `host`."""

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
        """Return the `Host` that a hub would give the plugin `name`, for its own command line."""
        from memhub.api.hub_settings import load_hub_settings, state_dir

        settings, _ = load_hub_settings(home)
        return cls(home, state_dir(home) / name, settings.embedding_model, settings.mask_secrets)

    def path(self, value: str | Path) -> Path:
        """Return a path from the settings, with `~` and `$VAR` expanded, relative to the home."""
        return self.home / os.path.expanduser(os.path.expandvars(value))

    def hermes_config(self) -> dict[str, Any]:
        """Return the profile's config.yaml as Hermes sees it now, or `{}` if there is none.

        Where Hermes is installed, variables are expanded and managed settings apply. Do not change
        the result.
        """
        return effective_config(self.home)

    def mask(self, value: T) -> T:
        """Return a text, or JSON data, with its secrets masked. Call it before you store or send.

        A key that it has masked once is also masked where later text repeats it without its name.
        """
        masked: T = mask_values(value, self._secrets.mask) if self.mask_secrets else value
        return masked

    def redact(self, text: str) -> str:
        """Return the text as Hermes would give it to a provider, which from 0.22 on is masked."""
        return memory.redact(text)

    def memory_entries(self, target: str) -> dict[str, Origin] | None:
        """Return the entries of MEMORY.md ("memory") or USER.md ("user"), each with its origin.

        An origin is `owner`, `withheld` (a guest's, or kept from a plugin by a rule) or `unknown`
        (older than the hub's record). The result is None if the file is unreadable or never
        existed.
        """
        return memory_entries(self.home, target) if target in FILES else None

    def forgotten(self) -> Forgotten:
        """Return the record of what was forgotten. Its `holds(text)` says if a text is."""
        return Forgotten.read(self.home)

    def now(self) -> datetime:
        """Return the current time in Hermes's `timezone`, or else in the machine's."""
        return now(self.home)
