import json
import subprocess
import sys
import tomllib

import pytest
import yaml

from toys import run_memhub

pytestmark = pytest.mark.libraries

NOISY = '''
import os, subprocess, sys
import memhub

print("noise at import")

class Plugin:
    def __init__(self, host):
        self.stopped = host.home / "stopped"

    @memhub.hookimpl
    def memhub_tools(self):
        untyped = memhub.Tool("memhub_recall", "Clashes.", {}, lambda arguments, session: "mine")
        return [self.echo, self.shout, self.crash, untyped]

    @memhub.tool(read_only=True)
    def echo(self, session, text: str | None = None) -> list:
        """Say it back."""
        return [text, session.platform]

    def shout(self) -> str:
        """Use every way to the standard streams."""
        print("noise from print")
        os.write(1, b"noise from C")
        child = "import sys; sys.stdin.read(); print('noise from a child')"
        subprocess.run([sys.executable, "-c", child], check=True)
        return "done"

    def crash(self) -> None:
        """Exit."""
        sys.exit("the kiln cracked")

    @memhub.hookimpl
    def memhub_prefetch(self, query):
        return [memhub.Item("The kiln is at 900 C.", "Tuesday")] if "kiln" in query else None

    @memhub.hookimpl
    def memhub_system_prompt(self):
        return "Temperatures are in Celsius."

    @memhub.hookimpl
    def memhub_stop(self):
        self.stopped.touch()
'''
OTHER = '''
import memhub

class Plugin:
    @memhub.hookimpl
    def memhub_tools(self):
        return [self.other]

    def other(self) -> int:
        """Count."""
        return 1

    @memhub.hookimpl
    def memhub_prompts(self):
        return [memhub.Prompt("count", "Counts.", "Count to three.")]
'''
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}


@pytest.fixture(autouse=True)
def plugins(enable):
    enable(noisy=NOISY, other=OTHER, broken="import no_such_module")


def command(home, *arguments):
    return [sys.executable, "-P", "-m", "memhub", "--home", str(home), *arguments]


def run(home, *arguments):
    return run_memhub("--home", home, *arguments, check=False)


def guidance(client):
    return client.instructions + client.tools()["memhub_recall"]["description"]


def test_initialize_is_answered_while_a_plugin_is_still_loading(connect, enable, home):
    wait = f"import os, time\nwhile not os.path.exists({str(home / 'go')!r}): time.sleep(0.01)\n"
    enable(slow=wait + NOISY.replace("Celsius", "Kelvin"))
    with connect("--only", "slow") as client:
        (home / "go").touch()
        assert "slow_echo" in client.tools() and "Kelvin" in guidance(client)


def test_every_tool_is_served_with_its_hint_and_its_errors(connect, tmp_path):
    with connect() as client:
        hints = {name: tool["annotations"]["readOnlyHint"] for name, tool in client.tools().items()}
        assert {name for name, reads in hints.items() if reads} == {"echo", "memhub_recall"}
        assert {"shout", "crash", "other", "noisy_memhub_recall"} < set(hints)
        for text in ("null", "[1]", "茶"):
            assert client.call("echo", text=text) == [text, "mcp"]
        assert client.text("noisy_memhub_recall") == "mine"
        assert "the kiln cracked" in client.error("crash")
        assert "arguments: text" in client.error("echo", txet="x")
        assert "Did you mean echo?" in client.refusal("call_tool", "ehco")
        assert client.call("other") == 1
        assert "memhub_recall" in client.instructions
        assert guidance(client).count("Temperatures are in Celsius.") == 1
    assert "no_such_module" in (tmp_path / "stderr").read_text()


def test_recall_is_the_block_that_hermes_would_get(connect, home):
    block = run(home, "prefetch", "the kiln?").stdout.strip()
    with connect() as client:
        for _ in range(2):
            assert client.text("memhub_recall", query="the kiln?") == block != ""
        assert client.text("memhub_recall", query="thanks") == ""
        assert "`query`" in client.error("memhub_recall")
        assert "limit" in client.error("memhub_recall", query="x" * 300_000)


def test_prompts_are_listed_and_given(connect):
    with connect() as client:
        assert [prompt["name"] for prompt in client.ask("list_prompts")["prompts"]] == ["count"]
        (message,) = client.ask("get_prompt", "count")["messages"]
        assert message["content"]["text"] == "Count to three."
        assert "There are: count" in client.refusal("get_prompt", "cuont")


def test_read_only_neither_lists_nor_runs_a_tool_that_writes(connect):
    with connect("--read-only") as client:
        assert set(client.tools()) == {"echo", "memhub_recall"}
        assert "not available" in client.refusal("call_tool", "shout")


def test_only_narrows_tools_and_recall(connect):
    with connect("--only", "other") as client:
        assert set(client.tools()) == {"other", "memhub_recall"}
        assert "not available" in client.refusal("call_tool", "echo")
        assert client.text("memhub_recall", query="the kiln?") == ""


def test_rules_bind_the_platform_mcp(connect, home):
    settings = json.loads((home / "memhub.json").read_text())
    settings["rules"] = [{"when": {"platform": "mcp"}, "plugins": ["noisy"], "access": "off"}]
    (home / "memhub.json").write_text(json.dumps(settings))
    with connect() as client:
        assert set(client.tools()) == {"other", "memhub_recall"}
        assert "Celsius" not in guidance(client)


@pytest.fixture
def server(home):
    """A server that has been greeted by hand, for what the official client would not do."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command(home, "mcp"), encoding="utf-8", **pipes) as server:
        assert send(server, id=1, method="initialize", params=HELLO)["id"] == 1
        send(server, method="notifications/initialized")
        yield server


def send(server, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline()) if "id" in message else None


def result_of(server, tool, **arguments):
    reply = send(server, id=2, method="tools/call", params={"name": tool, "arguments": arguments})
    return json.loads(reply["result"]["content"][0]["text"])


@pytest.mark.parametrize("ending", ["hang up", "terminate"])
def test_only_the_protocol_reaches_stdout_and_plugins_are_stopped(server, home, ending):
    if ending == "terminate" and sys.platform == "win32":
        pytest.skip("Windows ends a process without telling it")
    assert result_of(server, "shout") == "done"
    if ending == "terminate":
        server.terminate()
        server.wait()
    rest, log = server.communicate()
    assert (rest, log.count("noise"), server.returncode) == ("", 4, 0)
    assert (home / "stopped").exists()


def test_a_request_with_half_an_emoji_is_answered(server):
    text, _ = result_of(server, "echo", text="🦦 \\ud83d \udda6 cut \ud83e")
    assert text == "🦦 \\ud83d \ufffd cut \ufffd"


def test_a_server_that_cannot_serve_says_why_and_exits(home):
    result = run(home, "mcp", "--only", "nosy")
    assert (result.returncode, result.stdout) == (1, "")
    assert "--only nosy" in result.stderr and "noisy" in result.stderr
    (home / "memhub.json").write_text('{"rules": [{"access": "of"}]}')
    result = run(home, "mcp")
    assert (result.returncode, result.stdout) == (1, "")
    assert "memhub.json" in result.stderr


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("claude-code", "mcpServers"),
        ("codex", "mcp_servers"),
        ("vscode", "servers"),
        ("hermes", "mcp_servers"),
    ],
)
def test_a_printed_entry_works_from_any_folder(connect, home, tmp_path, monkeypatch, name, key):
    monkeypatch.setenv("HF_HOME", "/models")
    result = run(home, "mcp", "--print-config", name, "--only", "noisy", "--read-only")
    parse = {"hermes": yaml.safe_load, "codex": tomllib.loads}.get(name, json.loads)
    entry = parse(result.stdout)[key]["memhub"]
    assert entry.pop("type", None) == ("stdio" if name == "vscode" else None)
    assert entry["env"].items() >= {"HERMES_HOME": str(home), "HF_HOME": "/models"}.items()
    assert ("guests" in result.stderr) is (name == "hermes")
    assert ("not needed" in result.stderr) is (name == "hermes")
    flags = ["mcp", "--only", "noisy", "--read-only", "--agent", name]
    assert [entry["command"], *entry["args"]] == command(home, *flags)
    if name != "codex":
        return  # The entries are the same, so one of them is started.
    (tmp_path / "memhub.py").write_text("raise SystemExit('a file of the project was run')")
    with connect(cwd=tmp_path, **entry) as client:
        assert set(client.tools()) == {"echo", "memhub_recall"}


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("cursor", "mcp.json"),
        ("gemini", "settings.json"),
        ("claude-desktop", "desktop_config.json"),
    ],
)
def test_a_printed_entry_comes_with_its_file(home, name, file):
    result = run(home, "mcp", "--print-config", name)
    assert json.loads(result.stdout)["mcpServers"]["memhub"]["args"][-3:] == [
        "mcp",
        "--agent",
        name,
    ]
    assert file in result.stderr
