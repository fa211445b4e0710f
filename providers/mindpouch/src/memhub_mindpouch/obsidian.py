"""The vaults that Obsidian lists on this machine, to offer them at set-up."""

import os
from contextlib import suppress
from pathlib import Path

import memhub


def _known_vaults() -> list[str]:
    """Return the listed vaults that still exist, the one that was opened last first."""
    opened: dict[str, float] = {}
    for folder in _config_folders():
        # The list is only an offer, so one that cannot be read is skipped.
        with suppress(memhub.MemhubError, AttributeError):
            listed = memhub.read_json(folder / "obsidian/obsidian.json").get("vaults", {})
            for vault in listed.values():
                with suppress(KeyError, TypeError, ValueError):
                    if os.path.isdir(path := str(vault["path"])):
                        opened[path] = float(vault.get("ts", 0))
    return sorted(opened, key=lambda path: -opened[path])


def offer() -> str:
    """Return a numbered list of the vaults, or "" if there are none."""
    lines = [f"  {number}. {vault}\n" for number, vault in enumerate(_known_vaults(), 1)]
    return "".join(["Obsidian lists these vaults:\n", *lines]) if lines else ""


def chosen(answer: str) -> str:
    """Return the vault that has this number in the list, or else the answer itself."""
    vaults = {str(number): vault for number, vault in enumerate(_known_vaults(), 1)}
    return vaults.get(answer, answer)


def _config_folders() -> list[Path]:
    home = Path.home()
    return [
        Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config"),
        home / ".var/app/md.obsidian.Obsidian/config",
        home / "snap/obsidian/current/.config",
        home / "Library/Application Support",
        Path(os.environ.get("APPDATA") or home / "AppData/Roaming"),
    ]
