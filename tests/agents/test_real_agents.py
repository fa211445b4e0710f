"""The real Claude Code, Codex and Gemini CLI after `memhub connect`, against a scripted model.

Each runs in a scratch home, with a cleared environment and loopback as its only network.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import toys

pytestmark = pytest.mark.real_agents

PACKAGES = ("@anthropic-ai/claude-code", "@openai/codex", "@google/gemini-cli")
# With a process namespace, whatever the agent leaves running ends with the test.
ISOLATED = (
    "unshare",
    "--map-root-user",
    "--net",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
)
KILN = "What cone do I fire the kiln to"
NOTE = "Fire the kiln to cone <six>, with the amber damper open."


@pytest.fixture(scope="session")
def programs(request):
    """The folder of the makers' newest programs, installed once into pytest's cache."""
    folder = request.config.cache.mkdir("real-agents")
    if not (folder / "package-lock.json").exists():
        subprocess.run(["npm", "install", "--prefix", folder, "--no-audit", *PACKAGES], check=True)
    return folder / "node_modules/.bin"


def converse(programs, person, agent, *messages):
    """The text of the request that each message led to."""
    for name in ("project", "tmp"):
        (person / name).mkdir()
    tools = {os.path.dirname(shutil.which(name)) for name in ("node", "tmux", "ip", "unshare")}
    environment = {
        "HOME": str(person),
        "TMPDIR": str(person / "tmp"),
        "PATH": os.pathsep.join([str(programs), *tools, os.defpath]),
        "LANG": "C.UTF-8",
    }
    driver = [sys.executable, Path(__file__).with_name("real_agent.py"), agent, *messages]
    done = subprocess.run(
        [*ISOLATED, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *driver],
        env=environment,
        cwd=person / "project",
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return [json.dumps(request, ensure_ascii=False) for request in json.loads(done.stdout)]


@pytest.mark.parametrize(
    ("agent", "compact"),
    [("claude-code", "/compact"), ("codex", "/compact"), ("gemini", "/compress")],
)
def test_the_model_has_the_note_exactly_once(programs, tmp_path_factory, agent, compact):
    person = tmp_path_factory.mktemp("p")  # Short, because the agents put sockets in it.
    home, vault = person / ".hermes", person / "notes"
    toys.example_home(home)
    (home / "config.yaml").unlink()
    (home / "vault").rename(vault)
    (vault / "Pottery/Kiln.md").write_text(f"# Kiln\n\n{NOTE}\n")
    (home / "mindpouch/config.json").write_text(json.dumps({"vault": str(vault)}))
    (home / "memhub.json").write_text('{"embedding_model": ""}')

    # Gemini compresses only the older part of a conversation.
    filler = [f"Thanks, {number}. " + "That is all fine. " * 40 + "Bye" for number in "12"]
    messages = [KILN, f"Again: {KILN}", *filler, compact, f"Once more: {KILN}", "/clear", KILN]
    first, again, *_, compacted, _, cleared = converse(programs, person, agent, *messages)
    counts = [each.count("the amber damper") for each in (first, again, compacted, cleared)]
    assert counts == [1, 1, 1, 1]
    assert "memhub_recall" in again or "long-term memory" in again
    # By now the agent has written to its settings itself, and memhub has been disconnected.
    settings = [*person.glob(".claude.json"), *person.glob(".*/settings.json")]
    settings += [*person.glob(".codex/config.toml"), *person.glob(".codex/hooks.json")]
    assert settings and not [file for file in settings if sys.executable in file.read_text()]

    turns = json.loads(toys.run_memhub("--home", home, "why", "--last", 9, "--json").stdout)[
        "turns"
    ]
    assert {turn["who"] for turn in turns} == {agent}
    assert [bool(turn["chars"]) for turn in turns] == [True, False, False, False, True, True]
