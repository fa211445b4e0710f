import json

import pytest

import toys
from memhub.hermes import slot
from memhub.hub import Hub
from memhub.hub.plugins import discovery
from memhub.testing import check_plugin
from scripted_hermes import HermesChat, activate

pytestmark = pytest.mark.hermes

FACT = "The staging database is named zephyrine."
TURN_OF_A_NEW_AGENT = """
from __main__ import build_agent
build_agent(url, database, enabled_toolsets=["memory"]).run_conversation("what about the kiln?")
"""


@pytest.mark.usefixtures("needs_holographic")
def test_holographic_stores_and_recalls_in_a_new_process(home):
    off = {name: {"enabled": False} for name in ("mindpouch", "skillsearch", "bridge")}
    (home / "memhub.json").write_text(json.dumps({"plugins": off | {"holographic": {}}}))
    activate(home)
    with HermesChat(home) as chat:
        turn = chat.say(
            "Remember these.",
            ("fact_store", {"action": "add", "content": FACT}),
            ("memory", {"action": "add", "target": "memory", "content": "The kiln is gas."}),
        )
    assert "# Holographic Memory" in turn.system_prompt
    with HermesChat(home) as chat:
        turn = chat.say("staging database", ("fact_store", {"action": "list"}))
    assert turn.context == f"## [holographic] Holographic Memory\n- [0.5] {FACT}"
    stored = {fact["content"] for fact in json.loads(turn.tool_results[0])["facts"]}
    assert stored == {FACT, "The kiln is gas."}


def test_a_provider_in_the_homes_folder_is_called_as_it_would_be_in_the_slot(home, write_provider):
    calls = write_provider("""
        def is_available(self): return True
        def get_tool_schemas(self): return [dict(name="toy_ping", description="Ping.")]
        def handle_tool_call(self, name, arguments): return '"pong"'
        def prefetch(self, query, session_id=""):
            note("prefetch", bool(session_id))
            return "The kiln is gas."
    """)
    toys.only_toys(home, plugins={"toy": {"judge": False}})
    activate(home)
    with HermesChat(home) as chat:
        turn = chat.say("what about the kiln?", ("toy_ping", {}))
        slot.set_provider(home, "toy")
        chat.run(TURN_OF_A_NEW_AGENT, url=chat.model.url)
    assert (turn.context, turn.tool_results) == ("## [toy]\nThe kiln is gas.", ['"pong"'])
    mounted, alone = (call for call in calls() if call[0] == "prefetch")
    assert mounted == alone


def test_every_bundled_provider_loads(make_hub, mount, problems, bundled):
    assert set(bundled) <= set(make_hub("mount").collect("memhub_resolvable"))
    hub = mount(*bundled, "holographic", settings={"rules": [{"access": "off"}]})
    assert {hub.plugins[name].state for name in bundled} <= {"on", "unavailable"}
    assert "RETAINDB_API_KEY" in problems(hub, "retaindb")
    if "holographic" not in bundled:
        assert "`hermes plugins install holographic`" in problems(hub, "holographic")


def test_a_provider_sees_its_own_profile(tmp_path, write_provider):
    import hermes_constants

    if not hasattr(hermes_constants, "set_hermes_home_override"):
        pytest.skip("this Hermes has one profile per process")
    other = tmp_path / "other"
    methods = """
        def backup_paths(self):
            from hermes_constants import get_hermes_home
            return [get_hermes_home()]
    """
    write_provider(methods, home=other)
    (other / "memhub.json").write_text('{"plugins": {"toy": {}}}')
    hub = Hub(other, sources={"mount": discovery.installed()["mount"]})
    assert hub.collect("memhub_backup_paths") == [other]


@pytest.mark.usefixtures("needs_holographic")
def test_the_terminal_enables_sets_up_and_calls_a_provider(home, run, furnish):
    furnish(home)
    assert "holographic" in run("memhub", "status")
    run("memhub", "enable", "holographic")
    run("memhub", "setup", "holographic")
    config = (home / "config.yaml").read_text()
    assert "hermes-memory-store" in config
    assert "provider: memhub" in config
    run("memhub", "call", "fact_store", json.dumps({"action": "add", "content": FACT}))
    assert FACT in run("memhub", "prefetch", "staging database")


def test_a_key_from_set_up_is_there_in_the_next_process(home, run, furnish, write_provider):
    write_provider("""
        def is_available(self):
            import os
            return os.environ.get("TOY_KEY") == "s3cret"
        def get_config_schema(self): return [dict(key="key", secret=True, env_var="TOY_KEY")]
        def prefetch(self, query): return "The key works."
    """)
    furnish(home, "toy")
    assert "The key works." not in run("memhub", "prefetch", "hello there")
    run("memhub", "setup", "toy", typed="s3cret\n")
    assert "The key works." in run("memhub", "prefetch", "hello there")


@pytest.mark.usefixtures("needs_holographic")
def test_mounted_holographic_keeps_the_plugin_contract(home, mount):
    adapter = mount("holographic", settings={"rules": [{"access": "off"}]}).plugins["holographic"]
    (home / "memhub.json").unlink()
    check_plugin({"holographic": adapter.instance}, home, queries=["staging database"])
