"""The Hermes home that a plugin is built for."""

import os
import sys
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from memhub._errors import SettingsError
from memhub._files import read_text


def default_home() -> Path:
    """`$HERMES_HOME`, else the folder where Hermes keeps its default profile."""
    if named := os.environ.get("HERMES_HOME", "").strip():
        return Path(named).expanduser().absolute()
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local") / "hermes"
    return Path.home() / ".hermes"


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
        from memhub._hub_settings import load_hub_settings, state_dir

        return cls(home, state_dir(home) / name, load_hub_settings(home)[0].embedding_model)

    def path(self, value: str | Path) -> Path:
        """A path from settings: `~` and `$VAR` expand, and a relative one starts at the home."""
        return self.home / os.path.expanduser(os.path.expandvars(value))

    def hermes_config(self) -> dict[str, Any]:
        """The profile's config.yaml as it is now; `{}` if there is none. Do not change it."""
        return read_hermes_config(self.home)


def read_hermes_config(home: Path) -> dict[str, Any]:
    path = home / "config.yaml"
    try:
        return _parse_config(read_text(path), path)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}. Check it.") from error


@lru_cache(maxsize=32)
def _parse_config(text: str, path: Path) -> dict[str, Any]:
    import yaml

    try:
        config = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}
    except (yaml.YAMLError, ValueError) as error:
        # PyYAML's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}," if mark else path
        raise SettingsError(f"{where} is not valid YAML. Correct it.") from None
    if not isinstance(config, dict):
        raise SettingsError(f"{path} must hold `key: value` settings. Correct it.")
    return config
