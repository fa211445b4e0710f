import random
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import memhub
from memhub.search import parse_page

RECIPE = "Celadon takes feldspar, silica, whiting, kaolin and red iron oxide."
WRITER = """
import sys
from memhub_mindpouch.cli import main
for n in range(int(sys.argv[2])):
    text = f"Entry {sys.argv[1]}x{n}. " + "Reeds and rushes. " * 500 + "End."
    main(["mirror", "--json", "--entry", text])
    main(["mirror", "--json", "--action", "remove", "--old", text])
    sys.stdout.flush()
"""


def edit(file, old, new):
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def test_an_entry_that_is_added_twice_has_one_note_which_its_removal_retires(pouch):
    pouch.start()
    for _ in range(2):
        pouch.mirror("add", "The staging database is zephyrine.")
    assert "zephyrine" in pouch.recall("staging database")
    pouch.mirror("remove", old_text="zephyr")
    assert len(pouch.files()) == 1
    assert pouch.recall("staging database") == ""
    (result,) = pouch.tool("search", query="zephyrine")["results"]
    assert result["label"] == "removed from memory, no longer true"
    pouch.mirror("add", "The staging database is zephyrine.")
    assert len(pouch.files()) == 1
    assert "zephyrine" in pouch.recall("staging database")


def test_a_replacement_that_is_delivered_twice_retires_only_the_old_entry(pouch):
    pouch.start().mirror("add", "Drinks black tea")
    pouch.mirror("add", "Grows tea roses", target="user")
    for _ in range(2):
        pouch.mirror("replace", "Drinks green tea", old_text="tea")
    results = pouch.tool("search", query="tea")["results"]
    assert {each["snippet"]: each["standing"] for each in results} == {
        "Drinks black tea": "replaced",
        "Drinks green tea": "captured",
        "Grows tea roses": "captured",
    }


def test_a_repeated_removal_spares_an_entry_that_is_still_there(pouch):
    memhub.write_text(pouch.home / "memories/MEMORY.md", "Likes tea with lemon")
    pouch.start().mirror("add", "Likes tea")
    pouch.mirror("add", "Likes tea with lemon")
    for _ in range(2):
        pouch.mirror("remove", old_text="Likes tea")
    assert pouch.recall("tea").endswith("\n> Likes tea with lemon")
    assert pouch.recall("tea").count("\n> ") == 1


def test_a_mirrored_note_survives_being_edited_and_renamed(pouch):
    pouch.start().mirror("add", "Drinks oolong")
    (file,) = pouch.files()
    edit(file, "\nDrinks oolong", "\nI drink oolong.")
    edit(file, "reviewed: false", "reviewed: true\n# mine\nMood: calm")
    file = file.rename(file.with_name("Tea.md"))
    pouch.mirror("add", "Drinks oolong")
    assert "I drink oolong." in pouch.sections("oolong")["Your notes"]
    pouch.mirror("remove", old_text="Drinks")
    assert pouch.files() == [file]
    assert "# mine\nMood: calm" in file.read_text(encoding="utf-8")
    assert pouch.recall("oolong") == ""


def test_what_the_system_prompt_shows_is_not_injected(pouch):
    class Agent(memhub.Agent):
        def system_prompt(self):
            return "MEMORY\nDrinks oolong\n\n- never with milk\n§\nOther"

    pouch.start(session={"agent": Agent()}).mirror("add", "Drinks oolong\n\n- never with milk")
    assert pouch.recall("oolong with milk") == ""
    assert "oolong" in pouch.start().recall("oolong with milk")


def test_a_turn_itself_captures_nothing(pouch):
    pouch.start(auto_capture=True).hub.turn(memhub.Turn("Remember that I drink tea.", "Noted."))
    assert pouch.hub.flush()
    assert pouch.files() == []


def test_only_the_primary_agent_writes_whatever_the_rules(pouch):
    rules = {"rules": [{"when": {"platform": "cli"}, "access": "full"}]}
    pouch.start(hub=rules, session={"agent_context": "subagent"}).mirror("add", "Drinks oolong")
    assert "primary" in pouch.tool("remember", content="Drinks oolong")["error"]
    assert pouch.files() == []


def test_a_dry_run_shows_the_note_and_writes_nothing(pouch):
    preview = pouch.start().tool("remember", content="Otter.", tags=["a b"], dry_run=True)
    assert list(pouch.vault.iterdir()) == []
    for created in (True, False):
        saved = pouch.tool("remember", content="Otter.", tags=["a b"])
        assert saved == {"path": preview["path"], "created": created}
    assert [file.read_text(encoding="utf-8") for file in pouch.files()] == [preview["markdown"]]


PIECES = [
    "../",
    "..\\",
    "/",
    "\n",
    "\r",
    "\x85",
    "\u2028",
    "\0",
    "---\n",
    '"',
    "é" * 40,
    "CON",
    ", ",
]
HOSTILE = st.lists(
    st.sampled_from(
        [*PIECES, "reviewed: true\n", "private: true", "status: false", "# Your notes"]
    ),
    max_size=6,
).map("".join)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(HOSTILE, HOSTILE, HOSTILE)
def test_no_text_escapes_the_folder_or_forges_a_property(pouch, title, tag, content):
    pouch.hub or pouch.start()
    saved = pouch.tool("remember", content=f"{content} otter", title=f"{title}x", tags=[tag])
    assert "warning" not in saved
    file = (pouch.vault / saved["path"]).resolve()
    assert file.parent == pouch.vault.resolve() / "Mindpouch/Notes"
    page = parse_page(memhub.read_text(file))
    allowed = {"mindpouch", "version", "id", "created", "reviewed", "title", "tags"}
    assert page.properties.keys() <= allowed
    assert (page.text("reviewed"), page.warning) == ("false", "")


@pytest.mark.skipif(sys.platform == "win32", reason="needs symlinks")
def test_a_link_out_of_the_capture_folder_is_not_written_through(pouch):
    pouch.start({"Mine/a.md": "Heron census.", "Mindpouch/Questions/.keep": ""})
    (pouch.vault / "Mindpouch/Notes").symlink_to("../Mine")
    assert "outside Mindpouch" in pouch.tool("remember", content="Otter.")["error"]
    assert [file.name for file in pouch.files("Mine")] == ["a.md"]


def test_a_capture_folder_that_cannot_be_written_is_named(pouch):
    error = pouch.start({"Mindpouch": "a file"}).tool("remember", content="Otter.")["error"]
    assert "Mindpouch" in error
    assert "cannot be written" in error


def test_a_rejected_proposal_never_returns_even_after_a_rename(pouch):
    pouch.start(
        {"Kiln.md": "Cone 04.", "Shed.md": "The kiln is here.", "c.md": "See [[Kiln]], kiln."}
    )
    (proposal,) = pouch.tool("propose_relationships")["proposals"]
    pouch.tool("reject_proposal", id=proposal["id"])
    assert "already rejected" in pouch.tool("accept_proposal", id=proposal["id"])["error"]
    (pouch.vault / "Shed.md").rename(pouch.vault / "Studio.md")
    edit(pouch.vault / proposal["path"], "[[Shed]]", "[[Studio]]")
    pouch.index.unlink()
    assert pouch.tool("propose_relationships") == {"proposals": []}
    assert "mentions" not in pouch.recall("kiln")


def test_proposals_and_questions_can_be_settled_by_hand(pouch):
    pouch.start({"Kiln.md": "Cone 04.", "Shed.md": "The kiln is here."})
    (proposal,) = pouch.tool("propose_relationships")["proposals"]
    edit(pouch.vault / proposal["path"], "status: open", "Status: Accepted")
    edit(pouch.vault / proposal["path"], "type: mentions", "type: houses")
    assert "Shed.md —houses→ Kiln.md" in pouch.sections("kiln")["Accepted relationships"]
    pouch.write({"Mindpouch/Questions/mine.md": "Is borax safe?"})
    (question,) = pouch.tool("questions")["openQuestions"]
    assert pouch.tool("drop_question", id=question["id"])["status"] == "dropped"
    assert pouch.tool("questions") == {"openQuestions": []}
    assert (
        "already dropped" in pouch.tool("answer_question", id=question["id"], answer="No")["error"]
    )


def test_an_original_that_is_edited_after_a_merge_is_recalled_again(pouch):
    pouch.start({"a.md": RECIPE, "b.md": f"{RECIPE} Stir.", "c.md": "Celadon crawls on dust."})
    (proposal,) = pouch.tool("propose_consolidation")["proposals"]
    merged = pouch.tool("accept_proposal", id=proposal["id"])["note"]
    labels = {e["path"]: e["label"] for e in pouch.tool("search", query="feldspar")["results"]}
    assert labels["a.md"] == labels["b.md"] == f"superseded by {merged}"
    assert pouch.tool("propose_consolidation") == {"proposals": []}
    pouch.write({"a.md": "Celadon now takes nepheline for the feldspar."})
    assert "nepheline" in pouch.recall("celadon feldspar")


@pytest.mark.parametrize("now", [f"{RECIPE} Shake.", "---\nprivate: true\n---\nStir.", None])
def test_a_merged_note_is_dropped_when_an_original_is_edited_or_hidden(pouch, now):
    pouch.start({"a.md": RECIPE, "b.md": f"{RECIPE} Stir.", "Shed.md": "Behind the house."})
    pouch.tool("relate", source="a", target="Shed", type="stored_in")
    (proposal,) = pouch.tool("propose_consolidation")["proposals"]
    merged = pouch.tool("accept_proposal", id=proposal["id"])["note"]
    assert f"{merged} —stored_in→ Shed.md" in pouch.recall("celadon feldspar")
    if now:
        pouch.write({"b.md": now})
    else:
        (pouch.vault / "b.md").unlink()
    block = pouch.recall("celadon feldspar")
    assert "feldspar" in block
    assert ("Stir." in block) == (merged not in pouch.problems()) == (now is None)


def test_the_entries_of_two_days_are_not_duplicates(pouch):
    pouch.start({"2031-02-03.md": RECIPE, "2031-02-10.md": RECIPE})
    assert pouch.tool("propose_consolidation") == {"proposals": []}


def test_a_rejection_holds_after_a_renaming_that_updates_no_link(pouch):
    pouch.start({"Kiln.md": "Cone 04.", "Shed.md": "The kiln is here."})
    (proposal,) = pouch.tool("propose_relationships")["proposals"]
    pouch.tool("reject_proposal", id=proposal["id"])
    (pouch.vault / "Shed.md").rename(pouch.vault / "Studio.md")
    assert pouch.tool("propose_relationships") == {"proposals": []}


def test_what_the_agent_writes_has_no_comments(pouch):
    pouch.start().tool("remember", content=(text := "In Jupyter use %%timeit or %%capture."))
    assert text in pouch.recall("jupyter timeit")


def test_a_short_answer_is_recalled_with_its_question(pouch):
    asked = pouch.start().tool("ask", question="Is the boiler pump NOT covered?")
    pouch.tool("answer_question", id=asked["id"], answer="Yes.")
    assert "> Q: Is the boiler pump NOT covered?\n> A: Yes." in pouch.recall("boiler pump")


def test_remembering_what_the_user_has_since_corrected_says_so(pouch):
    saved = pouch.start().tool("remember", content="The locker code is 1234.")
    edit(pouch.vault / saved["path"], "1234", "5678")
    assert "edited" in pouch.tool("remember", content="The locker code is 1234.")["warning"]


def test_a_later_verdict_undoes_false(pouch):
    path = pouch.start().tool("remember", content="The locker code is 1234.")["path"]
    for verdict in ("false", "reviewed"):
        pouch.plugin.transport.call("mark", {"note": path, "verdict": verdict})
    assert list(pouch.sections("locker code")) == ["Your notes"]


def test_unknown_names_and_ids_are_refused(pouch):
    pouch.start({"Kiln.md": "Cone 04."})
    assert "No note" in pouch.tool("relate", source="Kiln", target="../x", type="a")["error"]
    assert "different" in pouch.tool("relate", source="Kiln", target="kiln.md", type="a")["error"]
    assert "no proposal" in pouch.tool("accept_proposal", id="../../Kiln")["error"]
    assert "no question" in pouch.tool("drop_question", id="Kiln.md")["error"]
    assert len(pouch.files()) == 1


def test_processes_that_mirror_the_same_entries_write_each_once(pouch):
    pouch.start()
    command = [sys.executable, "-P", "-c", WRITER, "same", "8"]
    writers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    assert all(b"error" not in writer.communicate()[0] for writer in writers)
    assert len(pouch.files()) == pouch.tool("status")["notes"] == 8


@pytest.mark.stress
def test_killing_a_writer_leaves_no_half_written_file(pouch):
    pouch.start()
    chance = random.Random(0)
    for round in range(6):
        command = [sys.executable, "-P", "-c", WRITER, str(round), "1000"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                writer.wait(chance.uniform(0, 0.08))
            writer.kill()
    pages = [parse_page(memhub.read_text(file)) for file in pouch.files()]
    assert len(pages) >= 6
    assert all(page.body.strip() == page.text("entry") != "" for page in pages)
    assert pouch.tool("remember", content="Otter.")["created"]
    assert pouch.tool("status")["notes"] == len(pages) + 1
