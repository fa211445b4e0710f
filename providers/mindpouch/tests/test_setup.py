"""Settings, the plugin's contract and the `mindpouch` command."""

import io
import json
import subprocess
import sys

import pytest

import memhub
from memhub.testing import check_plugin
from memhub_mindpouch.cli import main
from memhub_mindpouch.plugin import Mindpouch


def run(capsys, *arguments):
    status = main([*map(str, arguments)])
    return status, *capsys.readouterr()


def test_the_plugin_keeps_the_contract(pouch):
    pouch.start({"a.md": "Heron census."})
    check_plugin(Mindpouch, pouch.home, queries=["heron census"])


def test_the_tools_are_small(pouch):
    hub = pouch.start(hub={"plugins": {"mindpouch": {"everyday_tools": "*"}}}).hub
    schemas = [each for each in hub.tools() if each["name"].startswith("mindpouch_")]
    assert len(schemas) == 20
    assert len(json.dumps(schemas, separators=(",", ":"))) < 6000


def test_a_stranger_gets_nothing(pouch):
    stranger = {"platform": "telegram", "chat_type": "dm", "user_id": "7"}
    pouch.start({"a.md": "Heron census."}, session=stranger)
    assert pouch.hub.prefetch("heron census").text == pouch.hub.system_prompt() == ""
    assert "error" in pouch.tool("search", query="heron")


def test_loading_the_plugin_does_not_load_the_engine():
    code = "import sys, memhub_mindpouch.plugin; print('memhub.search' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_plugin_is_off_until_set_up_names_and_indexes_a_vault(pouch, make_hub):
    pouch.write({"a.md": "Heron census."})
    plugin = make_hub("mindpouch").plugins["mindpouch"]
    assert plugin.state == "unavailable"
    assert "mindpouch setup --vault DIR" in str(plugin.problems[0])
    assert [each.answered for each in plugin.instance.memhub_questions()] == [False]
    with pytest.raises(memhub.MemhubError, match="not a folder"):
        plugin.instance.memhub_setup({"vault": str(pouch.vault / "a.md")})
    plugin.instance.memhub_setup({"vault": f'"{pouch.vault}" '})
    assert b"Heron" in pouch.index.read_bytes()
    assert "Heron" in make_hub("mindpouch").prefetch("heron census").text


def test_each_settings_file_overrides_the_one_before(pouch, make_hub, monkeypatch):
    def served():
        return make_hub("mindpouch").prefetch("heron census").text.rpartition("> ")[2]

    def config(file, name):
        pouch.write({f"{name}/a.md": f"Heron census {name}"})
        memhub.update_json(file, {"vault": str(pouch.vault / name)})

    config(pouch.home / "mindpouch/config.json", "home")
    assert served() == "Heron census home"
    config(pouch.home / "env.json", "variable")
    monkeypatch.setenv("MINDPOUCH_CONFIG", str(pouch.home / "env.json"))
    assert served() == "Heron census variable"
    config(pouch.home / "named.json", "named")
    memhub.update_json(pouch.home / "mindpouch/provider.json", {"config_path": "named.json"})
    assert served() == "Heron census named"
    config(pouch.home / "mindpouch/provider.json", "provider")
    assert served() == "Heron census provider"


def test_the_default_home_counts_only_when_none_is_given(pouch, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    monkeypatch.delenv("HERMES_HOME")
    memhub.update_json(memhub.default_home() / "mindpouch/config.json", pouch.config)
    assert run(capsys, "status")[0] == 0
    status, _, error = run(capsys, "--home", pouch.home, "status")
    assert (status, "No vault is set" in error) == (1, True)


@pytest.mark.parametrize("folder", ["../out", "/tmp/x", "C:\\x", "", ".", ".hidden", "a/../.."])
def test_the_capture_folder_must_be_in_the_vault(pouch, folder):
    (problem,) = pouch.start(capture_dir=folder).hub.plugins["mindpouch"].problems
    assert "config.json: `capture_dir`: should be a visible folder" in str(problem)


def test_index_and_capture_dir_can_be_moved(pouch):
    pouch.start(index="cache/notes.db", capture_dir="Inbox/Agent", scope=None)
    assert pouch.tool("remember", content="Otter.")["path"].startswith("Inbox/Agent/Notes/")
    assert (pouch.home / "cache/notes.db").exists()
    assert pouch.plugin.memhub_backup_paths() == [pouch.vault / "Inbox/Agent"]


def test_a_script_in_a_checkout_runs_under_node_bin(pouch):
    script = pouch.home / "checkout/packages/cli/dist/index.js"
    answer = "{'blocks': [{'title': 'Args', 'snippet': ' '.join(sys.argv[1:])}]}"
    memhub.write_text(script, f"import json, sys; print(json.dumps({answer}))")
    pouch.start(mindpouch_repo="checkout", node_bin=sys.executable, inject_questions_max=2)
    block = pouch.sections("heron")["Captured, unreviewed"]
    assert block == "Args\n> recall --json --max-questions=2 -- heron"
    script.write_text("raise SystemExit('boom')")
    assert "boom" in pouch.tool("status")["error"]
    assert "`cli_path` names" in pouch.start(cli_path="no-such-command").problems()


def test_setup_recall_and_doctor_work_at_the_terminal(pouch, capsys, monkeypatch):
    pouch.write({"a.md": "Heron census \x1b[2J.", "Old/b.md": "Heron census, old."})
    assert run(capsys, "doctor")[0] == 1
    monkeypatch.chdir(pouch.vault)
    status, out, _ = run(capsys, "setup", "agent", "--vault", ".", "--exclude", "Old", "--json")
    assert (status, json.loads(out)["notes"]) == (0, 1)
    out = run(capsys, "setup", "--vault", ".", "--exclude", "New", "--json")[1]
    assert json.loads(out)["notes"] == 1
    monkeypatch.chdir(pouch.home)
    assert run(capsys, "recall", "heron census")[1].endswith("\n> Heron census \ufffd[2J.\n")
    assert run(capsys, "recall", "thanks") == (0, "", "")
    assert "  - path: a.md\n" in run(capsys, "search", "heron")[1]
    assert "\nnote: Searching 1 note in" in run(capsys, "doctor")[1]
    status, out, _ = run(capsys, "--json", "drop-question", "q-0")
    assert (status, list(json.loads(out))) == (1, ["error"])


def test_review_walks_through_notes_and_proposals(pouch, capsys, monkeypatch):
    pouch.start({"Kiln.md": "Cone 04.", "Shed.md": "The kiln is here."})
    for text in ("Otter A", "Otter B", "Otter C", "Otter D"):
        pouch.tool("remember", content=text)
    pouch.tool("propose_relationships")
    monkeypatch.setattr(sys, "stdin", io.StringIO("k\nwhat\nfalse\nd\n\na\n"))
    _, out, _ = run(capsys, "review", "--json")
    assert json.loads(out) == {"reviewed": 1, "false": 1, "discarded": 1, "accepted": 1, "left": 1}
    assert {name: text.split()[-1] for name, text in pouch.sections("otter").items()} == {
        "Your notes": "A",
        "Captured, unreviewed": "D",
        "Confirmed false": "B",
    }
    assert run(capsys, "review")[1].endswith("left: 1\n")
    assert "outside Mindpouch" in run(capsys, "mark", "Kiln", "--verdict", "false")[2]


@pytest.mark.hermes
def test_recall_tools_and_the_mirror_work_in_real_hermes(pouch):
    from scripted_hermes import HermesChat, activate
    from toys import is_oldest_hermes

    others = {"skillsearch": {"enabled": False}, "bridge": {"enabled": False}}
    pouch.start({"Shed.md": "The gate code is 4417."}, hub={"plugins": others}).hub.stop()
    activate(pouch.home)
    add = ("memory", {"action": "add", "target": "user", "content": "Drinks oolong tea"})
    remove = ("memory", {"action": "remove", "target": "user", "old_text": "oolong"})
    ask = ("memhub_tool", {"name": "mindpouch_ask", "arguments": {"question": "Borax?"}})
    with HermesChat(pouch.home) as chat:
        turn = chat.say("What is the gate code?", add, ask)
        assert "> The gate code is 4417." in turn.context
        assert "vault has 1 note," in turn.system_prompt
        assert "Open questions" in chat.say("I bought borax").context
    assert "oolong" in pouch.start().recall("oolong tea")
    with HermesChat(pouch.home) as chat:
        chat.say("Forget my drink", remove)
    assert pouch.recall("oolong tea") == "" or is_oldest_hermes()


@pytest.mark.hermes
def test_a_value_that_hermes_masks_is_saved_whole_or_reported(pouch):
    from agent.memory_manager import MemoryManager

    from memhub.hermes.provider import MemhubProvider

    pouch.start(hub={"plugins": {"skillsearch": {"enabled": False}}}).hub.stop()
    (manager := MemoryManager()).add_provider(MemhubProvider())
    manager.initialize_all("s1", hermes_home=str(pouch.home), platform="cli")
    try:
        results = [
            json.loads(manager.handle_tool_call("mindpouch_remember", {"content": content}))
            for content in ("The plumber is on +447700900123.", "It is ***very*** hot... yes")
        ]
    finally:
        manager.shutdown_all()
    is_whole = "+447700900123" in memhub.read_text(pouch.vault / results[0]["path"])
    assert is_whole != ("`+447****0123` was saved in place" in results[0].get("warning", ""))
    assert "warning" not in results[1]
