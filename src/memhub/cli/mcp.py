"""`memhub mcp`."""

import json
import sys
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from memhub.agents.command import mcp_server
from memhub.agents.documents import toml_table
from memhub.agents.targets import find_target
from memhub.api.errors import MemhubError
from memhub.cli.output import echo
from memhub.manage.hubs import require_home


class Client(StrEnum):
    claude_code = "claude-code"
    claude_desktop = "claude-desktop"
    codex = "codex"
    gemini = "gemini"
    cursor = "cursor"
    vscode = "vscode"
    hermes = "hermes"


_WHERE_IT_GOES = {
    Client.vscode: "Merge this into the project's .vscode/mcp.json.",
    Client.hermes: (
        "Merge this into Hermes's config.yaml. It is not needed when memhub holds Hermes's memory "
        "slot, as it does after `memhub install`.\n"
        "Hermes does not tell a server who is asking. So if guests can write to it, private "
        "plugins stay off there until a rule for the platform `hermes` names them."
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
    agent: Annotated[
        Client | None,
        typer.Option(case_sensitive=False, help="The agent that is served, for its rules."),
    ] = None,
    print_config: Annotated[
        Client | None,
        typer.Option(case_sensitive=False, help="Print the entry that registers this server."),
    ] = None,
) -> None:
    home: Path = context.obj
    require_home(home)
    require_sdk()
    if print_config is None:
        from memhub.agents.mcp import serve

        serve(home, agent=agent.value if agent else "", only=only or None, read_only=read_only)
        return
    if only:
        from memhub.agents.mcp import load

        load(home, only)  # A misspelt name is easier to see here than in a client's log.
    flags = [word for name in only or () for word in ("--only", name)] + ["--read-only"] * read_only
    echo(_config(print_config, mcp_server(home, *flags, "--agent", print_config.value)))
    echo(_WHERE_IT_GOES.get(print_config) or _where_connect_puts_it(print_config), err=True)


def require_sdk() -> None:
    if find_spec("mcp") is None:
        raise MemhubError(
            f"The MCP SDK is not installed for {sys.executable}. Install `mcp>=1.26,<3` there, "
            "or memhub with its extra `mcp`."
        )


def _config(client: Client, server: dict[str, Any]) -> str:
    if client is Client.hermes:
        # A JSON value is valid YAML.
        pairs = (
            f"    {key}: {json.dumps(each, ensure_ascii=False)}" for key, each in server.items()
        )
        return "\n".join(["mcp_servers:", "  memhub:", *pairs])
    if client is Client.codex:
        return toml_table(("mcp_servers", "memhub"), server)
    if client is Client.vscode:
        return json.dumps({"servers": {"memhub": {"type": "stdio"} | server}}, indent=2)
    return json.dumps({"mcpServers": {"memhub": server}}, indent=2)


def _where_connect_puts_it(client: Client) -> str:
    return f"Merge this into {find_target(client).server_file}, or run `memhub connect {client}`."
