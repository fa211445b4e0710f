"""Spelling out the commands in a message, so that they work where the person is.

Messages say `memhub index`, but that program is seldom on the PATH, and it may act on another
profile. Each front end passes its messages through `qualify_commands` on their way out.
"""

import json
import os
import re
import shlex
import shutil
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memhub.api.errors import SettingsError
from memhub.compat.config import effective_config, section
from memhub.compat.features import is_hermes_process
from memhub.compat.profiles import follow_active_profile, root_of, shell_home

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

# A command that names a home already was written for that home.
_COMMAND = re.compile(r"(?<![\w`])`([a-z][\w-]*) (?!--home)(?=[a-z-][^`\n]*`)")
_HINT_KEYS = ("cure", "error", "hint")


def qualify_commands(message: str, home: Path) -> str:
    """Rewrite each command in backticks so that it runs in the person's shell, for this home.

    "Run `memhub index`." may become "Run `hermes -p work memhub index`.". A program that a plugin
    installs is rewritten too. Pass only messages, never a person's own text.
    """

    def qualified(match: re.Match[str]) -> str:
        if match[1] == "memhub":
            return f"`{memhub_command(home)} "
        if match[1] == "hermes" or match[1] not in plugin_programs():
            return match[0]
        command = memhub_command(home)
        is_plain = command == "memhub" and _is_on_path(match[1])
        return match[0] if is_plain else f"`{command} run {match[1]} "

    return _COMMAND.sub(qualified, message)


def qualify_hints(data: Any, home: Path) -> Any:
    """Return a copy of JSON-like data with the commands in its errors and problems qualified."""
    if isinstance(data, list | tuple):
        return [qualify_hints(item, home) for item in data]
    if not isinstance(data, dict):
        return data
    keys = (*_HINT_KEYS, "message") if "cure" in data else _HINT_KEYS
    return {
        key: qualify_commands(value, home)
        if key in keys and isinstance(value, str)
        else qualify_hints(value, home)
        for key, value in data.items()
    }


def qualify_result(result: str, home: Path) -> str:
    """Return a tool's JSON result with the commands in its errors and problems qualified."""
    if _COMMAND.search(result):
        with suppress(ValueError, RecursionError):
            data = json.loads(result)
            if (qualified := qualify_hints(data, home)) != data:
                return json.dumps(qualified, ensure_ascii=False)
    return result


def memhub_command(home: Path) -> str:
    """Return what the person types in place of `memhub` to act on this home."""
    shell = shell_home()
    is_default = home == follow_active_profile(shell)
    # A gateway has its own environment's programs on its PATH, which the person's shell lacks.
    prefers_hermes = is_hermes_process() or (not _is_on_path("memhub") and shutil.which("hermes"))
    if prefers_hermes and root_of(home) == root_of(shell) and _is_installed_in(home):
        profile = "default" if home == root_of(home) else home.name
        flag = [] if is_default and profile == "default" else ["-p", profile]
        return _joined(["hermes", *flag, "memhub"])
    return _joined([*_program(), *([] if is_default else ["--home", str(home)])])


@cache
def plugin_programs() -> "dict[str, EntryPoint]":
    """Return the console scripts of the installed plugins, by name."""
    from importlib.metadata import entry_points

    plugins = (point.dist for point in entry_points(group="memhub") if point.dist)
    scripts = (plugin.entry_points.select(group="console_scripts") for plugin in plugins)
    return {script.name: script for group in scripts for script in group}


def _is_installed_in(home: Path) -> bool:
    """Return True if `hermes memhub` exists. Hermes adds it only for the active provider."""
    with suppress(SettingsError):
        if section(effective_config(home), "memory").get("provider") == "memhub":
            return (home / "plugins/memhub/cli.py").exists()
    return False


def _is_on_path(program: str) -> bool:
    # `uv run` and `uvx` put their environment on the PATH for one command only.
    return "UV" not in os.environ and shutil.which(program) is not None


def _program() -> list[str]:
    bundle = Path(__file__).parents[3]
    if bundle.parts[-2:] == ("plugins", "memhub"):
        return [sys.executable, "-P", str(bundle / "__main__.py")]
    if _is_on_path("memhub"):
        return ["memhub"]
    if "UV" in os.environ and Path(sys.prefix) == Path(".venv").absolute():
        return ["uv", "run", "memhub"]
    return [sys.executable, "-m", "memhub"]


def _joined(words: list[str]) -> str:
    if sys.platform == "win32":
        return " ".join(f'"{word}"' if " " in word else word for word in words)
    return shlex.join(words)
