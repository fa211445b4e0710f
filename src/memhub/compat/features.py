"""Finding out what the installed Hermes has."""

import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any


@cache
def has_hermes() -> bool:
    return find_spec("hermes_cli") is not None


def find(module: str, name: str) -> Any:
    """A function or value of Hermes's. None without Hermes, or if this version lacks it."""
    if not has_hermes():
        return None
    try:
        return getattr(import_module(module), name, None)
    except ImportError:
        return None


def active_home() -> Path | None:
    """The profile that Hermes's functions act on, in this thread. None without Hermes."""
    get_home = find("hermes_constants", "get_hermes_home")
    return Path(get_home()).absolute() if get_home else None


def is_running(home: Path) -> bool:
    """Whether this process is a Hermes agent that serves this home."""
    return "run_agent" in sys.modules and active_home() == home
