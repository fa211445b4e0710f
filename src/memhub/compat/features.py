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
    """Return a function or value of Hermes's, or None if Hermes is missing or lacks it."""
    if not has_hermes():
        return None
    try:
        return getattr(import_module(module), name, None)
    except ImportError:
        return None


def active_home() -> Path | None:
    """Return the home that Hermes's functions act on in this thread, or None without Hermes."""
    get_home = find("hermes_constants", "get_hermes_home")
    return Path(get_home()).absolute() if get_home else None


def loaded_checkout() -> Path | None:
    """Return the folder that holds Hermes's code, if this process has imported Hermes."""
    module = sys.modules.get("hermes_constants")
    return Path(module.__file__).parent if module and module.__file__ else None


def is_hermes_process() -> bool:
    """Return True inside the `hermes` command, its gateway or an agent."""
    return "hermes_cli.main" in sys.modules or "run_agent" in sys.modules


def is_setting_up_memory() -> bool:
    """Return True inside the command `hermes memory setup`."""
    return "hermes_cli.memory_setup" in sys.modules and "setup" in sys.argv


def is_running(home: Path) -> bool:
    """Return True if this process is a Hermes agent that serves this home."""
    return "run_agent" in sys.modules and active_home() == home
