"""`memhub mcp`."""

import json
import sys
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer


class Client(StrEnum):
    claude = "claude"
    cursor = "cursor"
    vscode = "vscode"
    hermes = "hermes"


_WHERE_IT_GOES = {
    Client.claude: "Merge this into the project's .mcp.json, or into ~/.claude.json.",
    Client.cursor: "Merge this into the project's .cursor/mcp.json, or into ~/.cursor/mcp.json.",
    Client.vscode: "Merge this into the project's .vscode/mcp.json.",
    Client.hermes: (
        "Merge this into Hermes's config.yaml. It is not needed when memhub holds Hermes's memory "
        "slot, as it does after `memhub install`.\n"
        "Warning: access rules cannot bind an MCP server. Everyone who can talk to that Hermes "
        "will reach these tools as the owner."
    ),
}


def mcp(
    context: typer.Context,
    only: Annotated[
        list[str] | None, typer.Option(metavar="PLUGIN", help="Serve only this plugin. Repeatable.")
    ] = None,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Leave out every tool that changes something.")
    ] = False,
    print_config: Annotated[
        Client | None,
        typer.Option(case_sensitive=False, help="Print the entry that registers this server."),
    ] = None,
) -> None:
    """Serve the plugins' tools to an MCP client over stdio."""
    from memhub._errors import MemhubError
    from memhub.cli.hubs import require_home

    home: Path = context.obj
    require_home(home)
    if find_spec("mcp") is None:
        raise MemhubError(
            f"The MCP SDK is not installed for {sys.executable}. Install `mcp>=1.26,<3` there, "
            "or memhub with its extra `mcp`."
        )
    from memhub.mcp import load, serve

    if print_config is None:
        serve(home, only=only or None, read_only=read_only)
        return
    if only:
        load(home, only)  # A misspelt name is easier to see here than in a client's log.
    flags = [word for name in only or () for word in ("--only", name)] + ["--read-only"] * read_only
    typer.echo(_config(print_config, home, flags))
    typer.echo(_WHERE_IT_GOES[print_config], err=True)


def _config(client: Client, home: Path, flags: list[str]) -> str:
    server = {
        "command": sys.executable,
        # A client starts servers in the user's project. -P keeps its files off the import path.
        "args": ["-P", "-m", "memhub", "--home", str(home), "mcp", *flags],
        "env": {"HERMES_HOME": str(home)},
    }
    if client is Client.hermes:
        import yaml

        config = {"mcp_servers": {"memhub": server}}
        return yaml.safe_dump(config, sort_keys=False, allow_unicode=True).rstrip()
    if client is Client.vscode:
        return json.dumps({"servers": {"memhub": {"type": "stdio"} | server}}, indent=2)
    return json.dumps({"mcpServers": {"memhub": server}}, indent=2)
