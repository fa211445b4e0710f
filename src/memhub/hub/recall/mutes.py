"""The sources that the owner never wants injected."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memhub.api.errors import SettingsError
from memhub.api.hub_settings import HubSettings, load_hub_settings, settings_file


def normalised(name: str) -> str:
    """Return the name in one spelling, whichever system or keyboard it came from."""
    name = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    return name.strip().removeprefix("./").strip("/")


class Muted:
    """One plugin's entries in `muted`. Each covers a source, or every source in a folder."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._entries = {normalised(entry): entry for entry in entries}

    def entry_for(self, source: str) -> str:
        """Return the entry that mutes this source, or "" if none does."""
        name = normalised(source) if self._entries else ""
        while name and name not in self._entries:
            name = name.rpartition("/")[0]
        return self._entries[name] if name else ""

    def __call__(self, source: str) -> bool:
        return bool(self.entry_for(source))


class Mutes:
    """The mutes and pins in memhub.json. Unlike other settings, they follow its changes."""

    def __init__(self, home: Path, settings: HubSettings) -> None:
        self.entries, self.pinned = settings.muted, settings.pinned
        self._file = settings_file(home)
        self._version = self._stat()

    def refresh(self) -> None:
        if (version := self._stat()) not in (None, self._version):
            self._version = version
            with suppress(SettingsError):  # A file that is being edited unmutes nothing.
                settings = load_hub_settings(self._file.parent)[0]
                self.entries, self.pinned = settings.muted, settings.pinned

    def of(self, plugin: str) -> Muted:
        """Return a plugin's mutes. A chat that any plugin has muted is there as `chat:ID`."""
        chats = (f"chat:{entry}" for entries in self.entries.values() for entry in entries)
        return Muted([*chats, *self.entries.get(plugin, ())])

    def _stat(self) -> tuple[int, ...] | None:
        try:
            stat = self._file.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_mtime_ns, stat.st_size
