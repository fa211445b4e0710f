"""Holographic and three providers by other authors, beside memhub's own plugins, in Hermes."""

import json
import os
from pathlib import Path

import pytest

import memhub
import toys
from memhub.hub import Hub
from scripted_hermes import HermesChat

pytestmark = [pytest.mark.peers, pytest.mark.hermes]

CLASSES = {
    "holographic": "HolographicMemoryProvider",
    "mnemosyne": "MnemosyneMemoryProvider",
    "local_memory": "LocalMemoryProvider",
    "llmwiki": "LlmwikiMemoryProvider",
}
BUDGET = 16_000

# Sees which provider really runs a tool, with no change to the provider or to memhub.
WITNESS = """
import json, threading

class Plugin:
    def __init__(self, host):
        def watch(frame, event, _):
            if event == "call" and frame.f_code.co_name == "handle_tool_call":
                seen = [type(frame.f_locals["self"]).__name__, frame.f_locals.get("tool_name")]
                with (host.home / "reached.jsonl").open("a") as log:
                    print(json.dumps(seen), file=log)

        threading.setprofile(watch)
"""


@pytest.fixture(autouse=True)
def crowded(own_environment, home, tmp_path, monkeypatch, run, furnish):
    monkeypatch.setenv("MNEMOSYNE_NO_EMBEDDINGS", "1")
    monkeypatch.setenv("MNEMOSYNE_LLM_ENABLED", "false")
    (tmp_path / "wiki").mkdir()
    config = json.dumps({"memory": {"llmwiki": {"vault_path": str(tmp_path / "wiki")}}})
    # llmwiki reads this file whatever the home is.
    (Path.home() / ".hermes").mkdir(parents=True)
    (Path.home() / ".hermes" / "config.yaml").write_text(config)
    run("hermes-local-memory", "install-shim", "--hermes-home", home)
    furnish(home, *CLASSES)


def call(offered, name, /, **arguments):
    """Call a tool as a model must: by its name if it is offered, else through the fold."""
    if name in offered:
        return name, arguments
    return "memhub_tool", {"name": name, "arguments": arguments}


def test_each_stores_a_fact_and_recalls_it_in_a_new_process(home, part_of):
    facts = {
        "holographic": "The staging database is named zephyrine.",
        "mnemosyne": "The staging database listens on port 6543.",
        "local_memory": "The staging database is rebuilt on Sundays.",
        "llmwiki": "The staging database lives in rack twelve.",
        "mindpouch": "The staging database is backed up to tape.",
    }
    skill = home / "skills" / "restore-staging-database" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    about = "name: restore-staging-database\ndescription: Restore the staging database"
    skill.write_text(f"---\n{about}\n---\nStop the writers first.\n")
    with HermesChat(home) as chat:
        offered = chat.say("hello").schemas
        chat.say(
            "Keep these.",
            call(offered, "fact_store", action="add", content=facts["holographic"]),
            call(offered, "mnemosyne_remember", content=facts["mnemosyne"], scope="global"),
            call(offered, "memory_conclude", content=facts["local_memory"]),
            call(offered, "create_entity", name="rack", type="entity", content=facts["llmwiki"]),
            call(offered, "mindpouch_remember", content=facts["mindpouch"]),
        )
    with HermesChat(home, toolsets=("memory", "skills")) as chat:
        chat.say("thanks")
        (home / "memories" / "MEMORY.md").write_text("Another agent prefers oolong.")
        context = chat.say("staging database").context
    assert "oolong" in context
    assert "restore-staging-database" in part_of(context, "skillsearch")
    for plugin, fact in facts.items():
        assert fact in part_of(context, plugin)


def test_a_fact_that_three_providers_hold_is_injected_once(home, run):
    fact = "The staging database is named zephyrine."
    with HermesChat(home) as chat:
        offered = chat.say("hello").schemas
        chat.say(
            "Keep it.",
            call(offered, "fact_store", action="add", content=fact),
            call(offered, "mnemosyne_remember", content=fact, scope="global"),
            call(offered, "memory_conclude", content=fact),
        )
    with HermesChat(home) as chat:
        assert chat.say("What is the staging database named?").context.count(fact) == 1
    assert run("memhub", "why", "--json").count("a duplicate of an item from holographic") == 2


def test_under_read_access_they_recall_and_keep_no_turn(home, tmp_path, monkeypatch, run, part_of):
    fact = "The staging database is named zephyrine."
    run("memhub", "call", "mnemosyne_remember", json.dumps({"content": fact, "scope": "global"}))
    memhub.update_json(home / "memhub.json", {"rules": [{"access": "read"}]})
    monkeypatch.setenv("MNEMOSYNE_SKIP_CONTEXTS", "flush")
    with HermesChat(home) as chat:
        turn = chat.say("What is the staging database named?", answer="Quokka, I believe.")
    assert fact in part_of(turn.context, "mnemosyne")
    assert "mnemosyne_remember" not in turn.schemas
    files = (path for path in tmp_path.rglob("*") if path.is_file())
    holders = {path.name for path in files if b"Quokka" in path.read_bytes()}
    assert holders <= {"state.db", "state.db-wal"}


def test_every_tool_reaches_its_owner_and_the_schemas_stay_in_budget(home, tmp_path, monkeypatch):
    routes = Hub(home, door="hermes").toolbox.routes()
    toys.install(tmp_path / "site", "witness", WITNESS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    with HermesChat(home) as chat:
        first = chat.say("hello")
        results = {}
        for route in routes:
            results[route.name] = chat.say("Next.", call(first.schemas, route.name)).tool_results[0]
            chat.undo()  # Each request takes longer as the conversation grows.

    reached = [json.loads(line) for line in (home / "reached.jsonl").read_text().splitlines()]
    mounted = [route for route in routes if route.plugin.name in CLASSES]
    assert {route.plugin.name for route in mounted} == set(CLASSES)
    assert [seen for seen in reached if seen[0] in CLASSES.values()] == [
        [CLASSES[route.plugin.name], route.tool.name] for route in mounted
    ]
    for name, result in results.items():
        assert not any(words in result.lower() for words in ("unknown tool", "there is no tool")), (
            name
        )
        assert name in first.schemas or name in first.system_prompt

    def size(schemas):
        return len(json.dumps(schemas, separators=(",", ":")))

    offered = [schema for name, schema in first.schemas.items() if name != "memory"]
    every = [{"type": "function", "function": route.schema} for route in routes]
    print(f"{len(every)} tools ({len(mounted)} mounted) in {size(every):,} characters;")
    print(f"{len(offered)} offered in {size(offered):,}")
    assert size(offered) <= BUDGET < size(every)
    assert {r.plugin.name for r in routes if r.name in first.schemas} >= {*CLASSES, "mindpouch"}
