"""Where Hermes keeps its profiles, and which of them is in use."""

import os
import sys
from pathlib import Path

from memhub.api.errors import MemhubError
from memhub.compat.features import active_home, find

# What $HERMES_HOME meant in the person's shell, before a memhub command changed it.
_SHELL_HOME = "MEMHUB_SHELL_HOME"


def default_home() -> Path:
    """Return the home that Hermes would use: `$HERMES_HOME` or its default, or the active profile.

    The active profile is the one that `hermes profile use` chose.
    """
    is_chosen = _SHELL_HOME in os.environ or "hermes_cli" in sys.modules
    return _home_from_environment() if is_chosen else follow_active_profile(shell_home())


def select_home(home: Path) -> None:
    """Make this process and its children use `home`, as `hermes --profile` does."""
    os.environ.setdefault(_SHELL_HOME, str(shell_home()))
    os.environ["HERMES_HOME"] = str(home)


def shell_home() -> Path:
    """Return the home that the person's own environment names."""
    return Path(os.environ.get(_SHELL_HOME) or _home_from_environment())


def follow_active_profile(home: Path) -> Path:
    """Return the profile that `hermes profile use` chose in this home, or else the home itself."""
    try:
        name = (home / "active_profile").read_text(encoding="utf-8-sig").strip().lower()
    except (OSError, ValueError):
        return home
    is_profile_name = name != "default" and name.replace("-", "").replace("_", "").isalnum()
    return home / "profiles" / name if is_profile_name and home == root_of(home) else home


def root_of(home: Path) -> Path:
    """Return the default profile's home, under which the named profiles are kept."""
    return home.parents[1] if home.parent.name == "profiles" else home


def profile_home(name: str) -> Path:
    """Return the home of the named profile. With no name, return the one that Hermes is serving."""
    if name in ("", "current"):
        return active_home() or default_home()
    try:
        find("hermes_cli.profiles", "validate_profile_name")(name)
    except ValueError as error:
        raise MemhubError(str(error)) from None
    if not (home := Path(find("hermes_cli.profiles", "get_profile_dir")(name))).is_dir():
        raise MemhubError(f"There is no profile `{name}`. `hermes profile list` lists them.")
    return home


def _home_from_environment() -> Path:
    if named := os.environ.get("HERMES_HOME", "").strip():
        return Path(named).expanduser().absolute()
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local") / "hermes"
    return Path.home() / ".hermes"
