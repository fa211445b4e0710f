"""`memhub forget` in a lived-in home, with the real plugins."""

import json
import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import memhub
import state_db
from memhub.cli import hubs
from memhub.cli.app import app
from memhub.hub import Hub
from memhub.hub.writes.journal import Journal
from memhub.manage import muting
from memhub.manage.forget import apply, plan
from memhub.manage.hubs import started, terminal_session
from toys import run_memhub

WORD = "zephyrine"
ENTRY = "The staging database is Zephyrine."

# Dies just before its nth change to a file, then runs again to the end, for every n.
KILLER = """
import os, shutil, sys
from pathlib import Path
from memhub.cli import hubs
from memhub.manage.forget import apply
from memhub.manage.hubs import terminal_session
import memhub_bridge.plugin, memhub_mindpouch.plugin, memhub_mindpouch.engine

home, copies = map(Path, sys.argv[1:3])

def run(left):
    def count(event, arguments):
        nonlocal left
        if event in ("os.rename", "os.remove") and not str(arguments[0]).endswith(".lock"):
            if not (left := left - 1):
                os._exit(9)

    if not os.fork():
        sys.addaudithook(count)
        apply(hubs.load(home), terminal_session(home), "zephyrine")
        os._exit(0)
    return os.waitstatus_to_exitcode(os.wait()[1])

shutil.copytree(home, start := home.with_name("start"))
for n in range(1, 100):
    was_killed = run(n) == 9
    assert not was_killed or run(-1) == 0
    shutil.move(home, copies / str(n))
    if not was_killed:
        break
    shutil.copytree(start, home)
"""


def holders(home):
    """A search of every name and byte, for the stem that an index would keep."""
    return {
        str(path)
        for path in home.rglob("*")
        if "zephyrin" in path.name.lower()
        or (path.is_file() and b"zephyrin" in path.read_bytes().lower())
    }


def ask(home, tool, **arguments):
    with started(hubs.load(home)) as hub:
        return json.loads(hub.call(tool, arguments))


def erase(home, text=WORD, ids=None):
    return apply(hubs.load(home), terminal_session(home), text, ids).traces


@pytest.fixture(autouse=True)
def lived_in(home):
    for path, text in {
        "memhub.json": '{"embedding_model": "", "plugins": {"skillsearch": {"enabled": false}}}',
        "mindpouch/config.json": '{"vault": "vault"}',
        "vault/Kiln.md": "The kiln is in the shed.",
        "memories/MEMORY.md": f"{ENTRY}\n§\nLikes tea",
        "memories/USER.md": "Once had a cat called Zephyrine",
    }.items():
        memhub.write_text(home / path, text)
    hub = Hub(home, door="hermes")
    hub.start(memhub.Session(home, "chat"))
    assert hub.flush(60)
    note = json.loads(hub.call("mindpouch_remember", {"content": "Backups go to zephyrine."}))
    hub.call("mindpouch_relate", {"source": note["path"], "target": "Kiln", "type": "near"})
    hub.call("mindpouch_ask", {"question": "Who pays for zephyrine?"})
    hub.call("mindpouch_remember", {"content": "The wheel squeaks."})
    hub.prefetch("Where do the backups of zephyrine go?")
    hub.stop()
    write = memhub.Write("add", "memory", ENTRY)
    (journal := Journal.of(home)).append(memhub.Session(home), "local", [write], ["down"])
    journal.close()


def test_it_lists_and_then_leaves_the_text_only_where_it_says(home):
    memhub.write_text(log := home / "logs/agent.log", f"user: {ENTRY}")
    memhub.write_text(home / "pending/memory/1.json", json.dumps({"payload": {"content": ENTRY}}))
    memhub.write_text(home / "vault/Mindpouch/Notes/.memhub-killed.tmp", ENTRY)
    before = holders(home)
    listing = run_memhub("forget", WORD).stdout
    assert "--yes" in listing and ENTRY in listing
    assert "index.db" in listing.partition("Copies of the text")[2]
    assert {place for place in before if place not in listing} == set()
    assert holders(home) == before
    traces = json.loads(run_memhub("forget", "-", "--yes", "--json", input=WORD).stdout)["traces"]
    assert holders(home) == {str(log)}
    assert [trace["place"] for trace in traces if trace["state"] == "remains"] == [str(log)]
    assert {trace["place"] for trace in traces if trace["state"] == "erased"} >= before - {str(log)}
    assert (home / "memories/MEMORY.md").read_text() == "Likes tea"
    assert sorted(path.name[:9] for path in home.glob("vault/**/*.md")) == [
        "Kiln.md",
        "Likes tea",
        "The wheel",
    ]


def test_own_notes_are_named_and_never_edited(home):
    own = {
        "Hosts.md": ENTRY,
        "Diary.md": f"---\nprivate: true\n---\n{ENTRY}",
        "Mindpouch/Mine.md": ENTRY,
        "Mindpouch/Questions/Mine.md": ENTRY,
    }
    for path, text in own.items():
        memhub.write_text(home / "vault" / path, text)
    remains = [trace for trace in erase(home) if trace.state == "remains"]
    assert holders(home) == {trace.place for trace in remains}
    assert {trace.source for trace in remains} >= {"", "Hosts.md", "Mindpouch/Mine.md"}
    assert {path: (home / "vault" / path).read_text() for path in own} == own
    in_a_chat = plan(Hub(home, door="hermes"), memhub.Session(home), WORD)
    assert not [
        trace for trace in in_a_chat if trace.plugin == "mindpouch" and "Diary" in trace.place
    ]


def test_disabled_plugins_forget_too(home):
    off = {name: {"enabled": False} for name in ("mindpouch", "bridge")}
    memhub.update_json(home / "memhub.json", {"plugins": off})
    erase(home)
    assert holders(home) == set()


def test_a_word_of_mindpouchs_own_bookkeeping_erases_no_note(home):
    notes = list(home.glob("vault/**/*.md"))
    erase(home, "reviewed")
    assert list(home.glob("vault/**/*.md")) == notes


def test_a_merged_note_that_is_the_only_copy_of_an_own_note_stays(home):
    recipe = "Celadon takes feldspar, silica, whiting, kaolin and red iron oxide."
    for name, text in {"a.md": recipe, "b.md": f"{recipe} Stir."}.items():
        memhub.write_text(home / "vault" / name, text)
    (proposal,) = ask(home, "mindpouch_propose_consolidation")["proposals"]
    merged = home / "vault" / ask(home, "mindpouch_accept_proposal", id=proposal["id"])["note"]
    (home / "vault/b.md").unlink()
    (trace,) = (trace for trace in erase(home, "feldspar") if trace.place == str(merged))
    assert (trace.state, merged.exists()) == ("remains", True)


def test_the_model_hides_a_text_without_changing_a_file_until_it_is_undone(home):
    def recalled():
        text = ask(home, "mindpouch_recall", query="Who pays for zephyrine?")["text"]
        return {word for word in ("staging", "cat", "> Backups", "pays") if word in text}

    def files():
        return {path: path.read_bytes() for path in home.rglob("*.md")}

    before, stored = recalled(), files()
    assert len(before) == 4
    result = ask(home, "memhub_forget", text=WORD)
    assert [each["target"] for each in result["memory_entries"]] == ["memory", "user"]
    assert "/memhub forget" in result["note"]
    assert (recalled(), files()) == (set(), stored)
    assert WORD not in str(ask(home, "read_memory")).lower()
    assert WORD.encode() not in (home / "memhub/forgotten.json").read_bytes()
    assert ask(home, "memhub_forget", text=WORD.upper(), undo=True) == {"restored": True}
    assert recalled() == before
    ask(home, "memhub_forget", text=WORD)
    erase(home)
    assert run_memhub("forget", "--undo").stdout == "Texts restored: 1.\n"
    assert holders(home) == set()


def test_only_what_was_listed_and_ticked_is_erased(home):
    traces = plan(hubs.load(home), terminal_session(home), WORD)
    ids = [each.id for each in traces if each.can_be_chosen and "cat" not in each.excerpt]
    (edited,) = home.glob("vault/Mindpouch/Notes/Backups*")
    edited.write_text(edited.read_text() + "And to the loft.\n")
    late = home / "vault" / ask(home, "mindpouch_remember", content="Zephyrine is slow.")["path"]
    outcome = apply(hubs.load(home), terminal_session(home), WORD, ids)
    assert (outcome.skipped, edited.exists(), late.exists()) == (1, True, True)
    assert (home / "memories/MEMORY.md").read_text() == "Likes tea"
    assert "cat" in (home / "memories/USER.md").read_text()
    assert "failed" not in {each.state for each in outcome.traces}


def test_one_command_builds_one_hub(home, monkeypatch):
    built, build = [], Hub.__init__
    monkeypatch.setattr(Hub, "__init__", lambda *a, **k: built.append(build(*a, **k)))
    result = CliRunner().invoke(app, ["--home", str(home), "forget", WORD, "--yes"])
    assert (result.exit_code, len(built), holders(home)) == (0, 1, set())


def test_a_memory_file_that_cannot_be_read_is_a_failure_and_holds_up_nothing_else(home):
    (memory := home / "memories/MEMORY.md").write_bytes(b"caf\xe9 zephyrine")
    done = run_memhub("forget", WORD, "--yes", check=False)
    assert (done.returncode, "not UTF-8" in done.stdout) == (1, True)
    assert holders(home) == {str(memory), str(home / "memhub/bridge/ledger.json")}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_at_a_terminal_one_can_untick_and_mute(home):
    memhub.write_text(home / "vault/Hosts.md", ENTRY)
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"99\n1\ny\n")
    subprocess.run([sys.executable, "-Pm", "memhub", "forget", WORD], stdin=terminal, check=True)
    for descriptor in (keyboard, terminal):
        os.close(descriptor)
    assert (home / "memories/USER.md").read_text() == ""
    assert ENTRY in (home / "memories/MEMORY.md").read_text()
    assert muting.muted(home) == [muting.Mute("mindpouch", "Hosts.md")]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_yes_at_the_terminal_erases_no_more_than_only_names(home):
    traces = plan(hubs.load(home), terminal_session(home), WORD)
    (entry,) = (each for each in traces if each.can_be_chosen and each.place.endswith("USER.md"))
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\nn\n")
    command = [sys.executable, "-Pm", "memhub", "forget", WORD, "--only", entry.id]
    subprocess.run(command, stdin=terminal, check=True)
    for descriptor in (keyboard, terminal):
        os.close(descriptor)
    assert (home / "memories/USER.md").read_text() == ""
    assert ENTRY in (home / "memories/MEMORY.md").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_killed_at_any_change_and_run_again_it_ends_the_same(home, tmp_path):
    (copies := tmp_path / "ends").mkdir()
    subprocess.run([sys.executable, "-P", "-c", KILLER, home, copies], check=True)
    ends = [
        {
            path.relative_to(end): path.read_bytes()
            for path in (*end.rglob("*.md"), end / "memhub/bridge/ledger.json")
        }
        for end in copies.iterdir()
    ]
    assert len(ends) >= 10
    assert all(end == ends[0] for end in ends)
    assert holders(copies) == set()


def test_a_note_that_restates_a_forgotten_message_is_retracted_and_its_neighbour_is_not(home):
    state_db.unpack(home)
    chats = state_db.Chats(home)
    chats.start("job", "I was made redundant from Vexley today, and my kayak is yellow.")
    for content in ("Lost their job", "The kayak is yellow"):
        call = {"name": "mindpouch_remember", "arguments": json.dumps({"content": content})}
        chats.say("job", None, "assistant", tool_calls=json.dumps([{"function": call}]))
        ask(home, "mindpouch_remember", content=content)
    erase(home, "made redundant from Vexley")
    notes = {path.name[:9]: path.read_text() for path in home.glob("vault/Mindpouch/Notes/*")}
    assert "status: discarded" in notes["Lost thei"] and "status" not in notes["The kayak"]
