"""How another program starts this memhub."""

import os
import re
import sys
from pathlib import Path
from typing import Any

# These say where the embedding model is kept. Codex gives a server only the variables in its entry.
_CACHE_VARIABLES = ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME")


def memhub_command(home: Path, *arguments: str) -> list[str]:
    from memhub.hermes.install import launch  # Most calls of the hook do not need it.

    return [*launch.command(home), "--home", str(home), *arguments]


def hook_command(home: Path, agent: str) -> str:
    """Return the command that runs the hook: for PowerShell on Windows, else for a POSIX shell.

    If memhub is gone, the command exits with status 1, which every agent shows as a warning.
    Python's own status 2 would block the prompt, and so would the shell's 127 in Gemini CLI.
    """
    import shlex

    words = memhub_command(home, "hook", agent)
    if uses_powershell():
        return f"& {' '.join(map(_powershell_word, words))}; if (-not $?) {{ exit 1 }}"
    return f"{shlex.join(words)} || exit 1"


def uses_powershell() -> bool:
    return sys.platform == "win32"


def mcp_server(home: Path, *flags: str) -> dict[str, Any]:
    """Return the entry that registers `memhub mcp` with a client."""
    command, *arguments = memhub_command(home, "mcp", *flags)
    caches = {name: os.environ[name] for name in _CACHE_VARIABLES if name in os.environ}
    return {"command": command, "args": arguments, "env": {"HERMES_HOME": str(home)} | caches}


def _powershell_word(word: str) -> str:
    if re.fullmatch(r"[A-Za-z-]+", word):
        return word
    # PowerShell takes typographic quotes for plain ones. A quote is escaped by doubling it.
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
