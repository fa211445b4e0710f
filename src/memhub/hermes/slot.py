"""Making memhub Hermes's memory provider, and undoing that.

This takes two things: a plugin folder in the home, called the shim, and a few keys in config.yaml.
"""

import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

from memhub.api.errors import SettingsError
from memhub.api.files import replace_file
from memhub.compat.config import effective_config, section
from memhub.hermes import config_edit

NAME = "memhub"
_SHIM = Path(__file__).with_name("shim")


def shim_dir(home: Path) -> Path:
    return home / "plugins" / NAME


def is_cloned_by_hermes(home: Path) -> bool:
    """Return True if `hermes plugins install` put memhub into this home."""
    return (shim_dir(home) / ".git").exists()


def write_shim(home: Path) -> None:
    """Copy the plugin folder through which Hermes finds memhub into the home.

    Every file is written in full before any is replaced, so a failure leaves the old shim working.
    """
    folder = shim_dir(home)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".memhub-", dir=folder) as staging:
        names = [
            source.relative_to(_SHIM)
            for source in _SHIM.rglob("*")
            if source.is_file() and source.parent.name != "__pycache__"
        ]
        # copytree would also copy the modes of a read-only source.
        for number, name in enumerate(names):
            shutil.copyfile(_SHIM / name, Path(staging, str(number)))
        for number, name in enumerate(names):
            (folder / name).parent.mkdir(exist_ok=True)
            replace_file(Path(staging, str(number)), folder / name)
    for path in folder.glob("dashboard/*"):
        if path.is_file() and path.relative_to(folder) not in names:
            path.unlink()


def remove_shim(home: Path, *also: str) -> None:
    """Remove what `write_shim` wrote, and these names. The rest of the folder is the user's."""
    folder = shim_dir(home)
    for name in {"__pycache__", *also, *(each.name for each in _SHIM.iterdir())}:
        if (folder / name).is_dir():
            shutil.rmtree(folder / name)
        (folder / name).unlink(missing_ok=True)
    for each in (folder, folder.parent):
        if each.is_dir() and not each.is_symlink() and not any(each.iterdir()):
            each.rmdir()


def check_config(home: Path) -> None:
    """Raise if config.yaml has an error in the settings that memhub changes."""
    config_edit.read_section(home, "memory")
    for key in ("enabled", "disabled"):
        listed_plugins(home, key)


def current_provider(home: Path) -> str:
    """Return the provider that Hermes is set to use. Raises if config.yaml is broken."""
    config_edit.read_section(home, "memory")
    return str(section(effective_config(home), "memory").get("provider") or "").strip()


def set_provider(home: Path, provider: str) -> None:
    """Set `memory.provider`, and change nothing else in config.yaml."""
    config_edit.set_value(home, "memory", "provider", provider)


def listed_plugins(home: Path, key: str) -> list[str]:
    """Return the names in `plugins.enabled` or `plugins.disabled`."""
    names = config_edit.read_section(home, "plugins").get(key) or []
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise SettingsError(f"{home / 'config.yaml'}: `plugins.{key}` must be a list of names.")
    return names


def enable_plugins(home: Path, names: Collection[str]) -> list[str]:
    """Add these names to `plugins.enabled`, and return those that were not in it yet."""
    enabled = listed_plugins(home, "enabled")
    added = [name for name in names if name not in enabled]
    config_edit.set_value(home, "plugins", "enabled", enabled + added)
    return added


def unlist_plugins(home: Path, key: str, names: Collection[str]) -> None:
    """Take these out of `plugins.enabled` or `plugins.disabled`."""
    listed = listed_plugins(home, key)
    config_edit.set_value(home, "plugins", key, [name for name in listed if name not in names])
