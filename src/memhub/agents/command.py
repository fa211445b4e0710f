"""How another program starts this memhub."""

import sys
from pathlib import Path
from typing import Any


def memhub_command(home: Path, *arguments: str) -> list[str]:
    # Agents start it in the user's project. -P keeps that project's files off the import path.
    return [sys.executable, "-P", "-m", "memhub", "--home", str(home), *arguments]


def mcp_server(home: Path, *flags: str) -> dict[str, Any]:
    """The entry that registers `memhub mcp` with a client."""
    command, *arguments = memhub_command(home, "mcp", *flags)
    return {"command": command, "args": arguments, "env": {"HERMES_HOME": str(home)}}
