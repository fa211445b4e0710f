"""Which agent an MCP server is serving, and whether it may read the person's direct chats."""

import json
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memhub.agents.connection import Connection
from memhub.api.errors import MemhubError
from memhub.api.hub_settings import HubSettings, load_hub_settings, settings_file, state_dir
from memhub.api.jsonfile import edit_lock, update_json
from memhub.api.session import Session
from memhub.compat.config_file import read_hermes_config
from memhub.hermes.exposure import guest_platforms
from memhub.manage.installed_hermes import InstalledHermes

# A part of the name that each agent gives in MCP's `initialize`. The first that fits counts.
_CLIENT_NAMES = {
    "claude-code": "claude-code",
    "claude-ai": "claude-desktop",
    "codex": "codex",
    "gemini": "gemini",
    "cursor": "cursor",
    "visual studio code": "vscode",
}


def client_name(first_request: bytes) -> str:
    """Return the agent that sent this `initialize` request, or "" if it is not a known one."""
    try:
        name = json.loads(first_request)["params"]["clientInfo"]["name"].lower()
    except (ValueError, LookupError, TypeError, AttributeError):
        return ""
    return next((agent for part, agent in _CLIENT_NAMES.items() if part in name), "")


def server_session(home: Path, settings: HubSettings, agent: str) -> Session:
    """Return the session of an MCP server that `agent` started, or an unknown client did."""
    session_id = f"mcp-{uuid.uuid4().hex[:12]}"
    session = Session(home, session_id, door="mcp", platform="mcp", agent=InstalledHermes(home))
    if not agent:
        # The client may be any agent whose entry lacks `--agent`, so all their rules apply.
        candidates = [server_session(home, settings, name) for name in _unnamed_agents(home)]
        return replace(session, audience=candidates)
    # Hermes offers a server's tools to everyone who writes to it, and does not say who that is.
    is_shared = agent == "hermes" and bool(guest_platforms(home, settings))
    return replace(session, platform=agent, shared=is_shared)


def _unnamed_agents(home: Path) -> Iterator[str]:
    with suppress(MemhubError):
        entries = str(read_hermes_config(home).get("mcp_servers"))
        if "memhub" in entries and "--agent" not in entries:
            yield "hermes"
    for record in sorted((state_dir(home) / "connections").glob("*.json")):
        with suppress(MemhubError):  # An agent cannot start a server from a broken file.
            if Connection(home, record.stem).has_unnamed_server():
                yield record.stem


def set_trust(home: Path, agent: str, is_trusted: bool) -> None:
    """Add the agent to `trusted_agents` in memhub.json, or take it out."""
    with edit_lock(settings_file(home)):
        trusted = load_hub_settings(home)[0].trusted_agents
        if (agent in trusted) != is_trusted:
            others = [name for name in trusted if name != agent]
            update_json(settings_file(home), {"trusted_agents": others + [agent] * is_trusted})
