"""How another program starts this memhub."""

import sys
from pathlib import Path
from typing import Any


def memhub_command(home: Path, *arguments: str) -> list[str]:
    from memhub.hermes.install import launch  # A warm hook call has no need of it.

    return [*launch.command(home), "--home", str(home), *arguments]


def hook_command(home: Path, agent: str) -> str:
    """Return the shell command that runs the hook."""
    import shlex
    import subprocess

    command = memhub_command(home, "hook", agent)
    if sys.platform == "win32":  # Claude Code's shell there is Bash, which drops backslashes.
        return subprocess.list2cmdline(word.replace("\\", "/") for word in command)
    # A bundle starts from a script. Once that is gone, Python's status 2 would block prompts.
    return shlex.join(command) + " || true" * ("-m" not in command)


def mcp_server(home: Path, *flags: str) -> dict[str, Any]:
    """Return the entry that registers `memhub mcp` with a client."""
    command, *arguments = memhub_command(home, "mcp", *flags)
    return {"command": command, "args": arguments, "env": {"HERMES_HOME": str(home)}}
