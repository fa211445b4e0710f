"""The server knows which agent it serves, and that agent's rule binds it."""

import json
import sys

import pytest
from mcp.types import Implementation

from memhub import update_json
from toys import run_memhub

DIARY = """
import memhub

class Plugin:
    private = True

    @memhub.hookimpl
    def memhub_prefetch(self, session):
        return f"The gate code, for {session.platform}."
"""


@pytest.fixture(autouse=True)
def gemini_is_off(enable, home, tmp_path, monkeypatch):
    enable(diary=DIARY)
    rule = {"when": {"platform": "gemini"}, "access": "off"}
    update_json(home / "memhub.json", {"rules": [rule]})
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))


@pytest.fixture
def recalled(connect):
    def recalled(*flags, **entry):
        with connect(*flags, **entry) as client:
            return client.text("memhub_recall", query="gate code")

    return recalled


def entry_in(path):
    entry = json.loads(path.read_text())["mcpServers"]["memhub"]
    return {key: entry[key] for key in ("command", "args", "env")}


def test_an_agents_rule_binds_its_server_and_no_other(recalled, tmp_path):
    for agent in ("gemini", "claude-code"):
        run_memhub("connect", agent, "--yes")
    assert recalled(**entry_in(tmp_path / ".gemini/settings.json")) == ""
    assert "for claude-code" in recalled(**entry_in(tmp_path / ".claude.json"))


def test_a_server_that_an_earlier_release_registered_is_known_by_its_client(
    recalled, home, tmp_path
):
    def client(name):
        return Implementation(name=name, version="1")

    assert recalled(client_info=client("gemini-cli-mcp-client")) == ""
    entry = {"command": sys.executable, "args": ["-m", "memhub", "mcp"]}
    update_json(tmp_path / ".gemini/settings.json", {"mcpServers": {"memhub": entry}})
    update_json(home / "memhub/connections/gemini.json", {"version": 1, "files": {}})
    assert "for codex" in recalled(client_info=client("codex-mcp-client"))
    assert recalled(client_info=client("a proxy")) == ""


def test_a_hermes_that_guests_can_write_to_gets_nothing_private(recalled, home):
    assert "for hermes" in recalled("--agent", "hermes")
    (home / ".env").write_text("TELEGRAM_ALLOWED_USERS=7")
    update_json(home / "config.yaml", {"mcp_servers": {"memhub": {"args": ["memhub", "mcp"]}}})
    assert recalled() == ""


def test_connect_asks_whether_to_trust_the_agent_and_disconnect_ends_that(home):
    def trusted():
        return json.loads((home / "memhub.json").read_text()).get("trusted_agents")

    assert "direct chats" in run_memhub("connect", "claude-code", input="y\n\n").stdout
    assert not trusted()
    run_memhub("connect", "gemini", input="y\ny\n")
    assert trusted() == ["gemini"]
    run_memhub("disconnect", "gemini")
    assert trusted() == []
