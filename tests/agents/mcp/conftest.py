import json
import os
import sys
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

import toys
from memhub.hub.plugins import discovery


class Client:
    """The official client, without `await`. Results are in wire form, as both SDK lines have it."""

    def __init__(self, portal, session):
        self.portal, self.session = portal, session
        self.instructions = self.ask("initialize")["instructions"]

    def ask(self, method, *arguments):
        result = self.portal.call(getattr(self.session, method), *arguments)
        return result.model_dump(by_alias=True)

    def refusal(self, method, *arguments):
        """The message of the JSON-RPC error "invalid params"."""
        with pytest.raises(Exception) as caught:
            self.ask(method, *arguments)
        assert caught.value.error.code == -32602
        return caught.value.error.message

    def tools(self):
        return {tool["name"]: tool for tool in self.ask("list_tools")["tools"]}

    def text(self, tool, is_error=False, **arguments):
        result = self.ask("call_tool", tool, arguments)
        assert result["isError"] is is_error, result
        return result["content"][0]["text"]

    def call(self, tool, **arguments):
        return json.loads(self.text(tool, **arguments))

    def error(self, tool, **arguments):
        return json.loads(self.text(tool, is_error=True, **arguments))["error"]


@pytest.fixture
def connect(home, tmp_path):
    """Start `memhub mcp` with these flags, or the server of a client's configuration entry."""

    @contextmanager
    def connect(*flags, client_info=None, **entry):
        arguments = ["-P", "-m", "memhub", "--home", str(home), "mcp", *flags]
        server = {"command": sys.executable, "args": arguments, "env": {}} | entry
        server["env"] = {k: v for k, v in os.environ.items() if k != "HERMES_HOME"} | server["env"]
        with (
            (tmp_path / "stderr").open("w") as log,
            start_blocking_portal() as portal,
            portal.wrap_async_context_manager(
                stdio_client(StdioServerParameters(**server), log)
            ) as streams,
            portal.wrap_async_context_manager(
                ClientSession(*streams, client_info=client_info)
            ) as session,
        ):
            yield Client(portal, session)

    return connect


@pytest.fixture
def enable(home, tmp_path, monkeypatch):
    """Turn on only the named plugins, and toys made from the given sources."""

    def enable(*names, **sources):
        for name, source in sources.items():
            toys.install(tmp_path / "site", name, source)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
        off = {name: {"enabled": False} for name in discovery.installed() if name not in names}
        (home / "memhub.json").write_text(json.dumps({"embedding_model": "", "plugins": off}))

    return enable
