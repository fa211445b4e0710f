"""`memhub connect` and `disconnect`."""

import json
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from memhub.agents.connection import Change, Connection
from memhub.agents.identity import set_trust
from memhub.api.errors import MemhubError
from memhub.api.hub_settings import load_hub_settings
from memhub.cli import hubs, interview
from memhub.cli.mcp import require_sdk
from memhub.cli.output import Page, Yes
from memhub.manage import hook_log

AgentName = Annotated[
    str,
    typer.Argument(metavar="AGENT", help="claude-code, codex, gemini, cursor or claude-desktop."),
]


def connect(context: typer.Context, agent: AgentName, yes: Yes = False) -> None:
    home: Path = context.obj
    connection, page = Connection(home, agent), Page()
    title, has_sdk = connection.target.title, find_spec("mcp") is not None
    if not connection.target.hook_file:
        require_sdk()
    if changes := connection.plan(with_server=has_sdk):
        _show(page, changes)
        if not (yes or interview.confirm("Make these changes?")):
            raise MemhubError("Nothing was changed. To connect without being asked, add --yes.")
        # The questions come first, so that no prompt is answered with unconfirmed defaults.
        _set_up(page, home, ask=not yes)
        connection.connect(with_server=has_sdk)
        page.line(f"\n{title} is connected. {connection.target.next_step}", "ok")
    else:
        page.line(f"{title} is already connected.")
    if not yes:
        _ask_about_trust(page, home, agent.lower(), title)
    if not has_sdk:
        page.line("For the MCP server too, add memhub's extra `mcp` and connect again.", "warning")
    for obstacle in connection.obstacles():
        page.line(obstacle, "warning")


def disconnect(
    context: typer.Context,
    agent: AgentName,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,  # It never asks.
) -> None:
    connection, page = Connection(context.obj, agent), Page()
    if changes := connection.disconnect():
        with suppress(MemhubError, OSError):  # A broken or missing home trusts nobody anyway.
            set_trust(context.obj, agent.lower(), False)
    hook_log.expire(context.obj, max_age_s=0)  # The hook usually deletes old logs, but it is gone.
    _show(page, changes)
    state = "is disconnected" if changes else "is not connected. Nothing was changed"
    page.line(f"{connection.target.title} {state}.")


def _ask_about_trust(page: Page, home: Path, agent: str, title: str) -> None:
    page.line(f"\n{title} gets your notes, and your chats on this machine.")
    prompt = "May it also read your direct chats on messengers, and your mounted providers?"
    is_trusted = agent in load_hub_settings(home)[0].trusted_agents
    set_trust(home, agent, interview.confirm(prompt, is_trusted))


def _show(page: Page, changes: Sequence[Change]) -> None:
    """Print only memhub's own entries, because the rest of these files may hold API keys."""
    for change in changes:
        page.line(f"{change.file}: {change.action} {change.what}", "bold")
        if change.value is not None:
            page.line(f"    {json.dumps(change.value, ensure_ascii=False)}")


def _set_up(page: Page, home: Path, ask: bool) -> None:
    """Ask what `memhub install` would, since a person without Hermes never runs that."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    interview.set_up_unanswered(hubs.load(home), ask)
    for plugin in hubs.load(home).plugins.values():
        for problem in plugin.problems:
            page.line(f"{plugin.name}: {problem}", problem.level)
