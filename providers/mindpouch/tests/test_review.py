"""Reviewing what was captured, as `memhub review` and the dashboard do it."""

import json

import pytest

import memhub
from memhub.cli import main
from memhub.manage import review
from memhub.manage.hubs import load_hub

MONDAY = "The dentist is on Monday."
ASKED = "When is the dentist?"


def listed(pouch, key="entries"):
    return review.pending(load_hub(pouch.home))[key]


def decide(pouch, entry, choice, text=""):
    hub = load_hub(pouch.home)
    return review.decide(hub, "mindpouch", entry["id"], choice, text, digest=entry["digest"])


@pytest.fixture
def at_terminal(monkeypatch, capsys, tmp_path):
    def run(typed, *options):
        (tmp_path / "typed").write_text(typed)
        with (tmp_path / "typed").open() as stdin, pytest.raises(SystemExit, match="0"):
            monkeypatch.setattr("sys.stdin", stdin)
            main(["review", *options], inside_hermes=True)
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("change", [("Monday.", "Sunday."), ("reviewed:", "pin: 1234\nreviewed:")])
def test_a_decision_is_refused_if_the_note_changed_since_it_was_shown(pouch, change):
    file = pouch.vault / pouch.start().tool("remember", content=MONDAY)["path"]
    (entry,) = listed(pouch)
    memhub.write_text(file, memhub.read_text(file).replace(*change))
    with pytest.raises(memhub.MemhubError, match="changed since it was shown"):
        decide(pouch, entry, "keep")
    assert review.decide_all(load_hub(pouch.home), "keep", [entry])["count"] == 0
    (entry,) = listed(pouch)
    assert decide(pouch, entry, "keep")["decision"] == "kept"
    assert list(pouch.sections(ASKED)) == ["Your notes"]


def test_headings_are_shown_in_review_and_recalled(pouch):
    text = "# Never before 2020\n\nThe boiler was serviced.\n\n## Not yet\n\nThe flue was swept."
    pouch.start().tool("remember", content=text, title="House")
    assert [entry["text"] for entry in listed(pouch)] == [text]
    assert "› Never before 2020" in pouch.recall("Was the boiler serviced?")
    assert "## Never before 2020 › Not yet" in pouch.tool("open_note", note="House")["text"]


def test_a_learned_note_is_shown_with_its_quotation_day_and_chat(pouch, at_terminal):
    head = "mindpouch: note\nid: n-1\ncreated: 2031-03-04\nquote: dentist monday!\nchat: s1"
    pouch.start({"Mindpouch/Notes/a.md": f"---\n{head}\n---\n{MONDAY}"})
    assert "You said: “dentist monday!”, 2031-03-04, chat s1" in at_terminal("")


@pytest.mark.parametrize("choice", ["keep", "false", "discard", "edit"])
def test_each_decision_on_a_note_can_be_undone(pouch, choice):
    pouch.start().tool("remember", content=MONDAY)
    before, (entry,) = pouch.recall(ASKED), listed(pouch)
    after = decide(pouch, entry, choice, "The dentist is on Friday.")
    assert pouch.recall(ASKED) != before
    assert (listed(pouch), listed(pouch, "decided")) == ([], [after])
    assert decide(pouch, after, "undo") == entry
    assert pouch.recall(ASKED) == before


def test_decisions_on_proposals_and_questions_can_be_undone(pouch):
    recipe = "Celadon takes feldspar, silica, whiting, kaolin and red iron oxide."
    pouch.start({"a.md": recipe, "b.md": f"{recipe}\n\nStir it."}).tool("propose_consolidation")
    pouch.tool("ask", question="Is borax safe?")
    before = pouch.recall("celadon feldspar"), listed(pouch)
    for _ in range(2):
        for entry in before[1]:
            decide(pouch, entry, entry["choices"][0], "Only with gloves.")
        assert "Mindpouch/Notes" in pouch.sections("celadon feldspar")["Your notes"]
        assert "Only with gloves." in pouch.sections("Is borax safe?")["Your notes"]
        for entry in listed(pouch, "decided"):
            decide(pouch, entry, "undo")
        assert (pouch.recall("celadon feldspar"), listed(pouch)) == before
        assert "gloves" not in pouch.recall("Is borax safe?")


def test_an_edited_note_is_reviewed_and_its_old_words_are_gone(pouch, at_terminal):
    pouch.start().tool("remember", content=MONDAY, title="Monday dentist")
    assert "Decided: 1." in at_terminal("edit\nThe dentist is on Friday.\n")
    assert "Friday" in pouch.sections(ASKED)["Your notes"]
    assert "Monday" not in pouch.recall(ASKED)


def test_a_text_of_several_lines_is_edited_in_the_editor(monkeypatch):
    from memhub.cli.review import _in_editor

    monkeypatch.setenv("VISUAL", "echo more >>")
    assert _in_editor("one\ntwo\n").split() == ["one", "two", "more"]


def test_a_discarded_text_stays_discarded_however_it_is_saved_again(pouch):
    pouch.start().tool("remember", content=MONDAY)
    decide(pouch, listed(pouch)[0], "discard")
    for again in ({}, {"title": "Teeth"}, {"content": "the dentist is on  monday"}):
        assert "discarded" in pouch.tool("remember", **{"content": MONDAY} | again)["warning"]
    pouch.mirror("add", MONDAY)
    assert (pouch.recall(ASKED), listed(pouch)) == ("", [])


@pytest.mark.parametrize(
    ("typed", "left"),
    [
        ("discard\ny\n", []),
        ("false\ny\n", []),
        ("discard\n\n", [MONDAY]),
        ("edit\nThe dentist is on Friday.\ny\n", ["The dentist is on Friday."]),
    ],
)
def test_deciding_against_a_mirrored_memory_offers_to_change_its_entry(
    pouch, at_terminal, typed, left
):
    memhub.write_text(pouch.home / "memories/USER.md", MONDAY)
    pouch.start().mirror("add", MONDAY, target="user")
    assert "USER.md too?" in at_terminal(typed)
    assert list(pouch.plugin.host.memory_entries("user")) == left
    assert listed(pouch) == []


def test_a_removal_that_awaits_approval_is_not_passed_off_as_done(pouch, at_terminal):
    memhub.write_text(pouch.home / "memories/USER.md", MONDAY)
    memhub.write_text(pouch.home / "config.yaml", "memory: {write_approval: true}")
    pouch.start().mirror("add", MONDAY, target="user")
    assert "/memory approve" in " ".join(at_terminal("discard\ny\n").split())
    assert list(pouch.plugin.host.memory_entries("user")) == [MONDAY]


def test_all_can_be_decided_at_once_and_undone_at_once(pouch, at_terminal):
    for text in ("Otter A", "Otter B"):
        pouch.start().tool("remember", content=text)
    pouch.tool("ask", question="Is borax safe?")
    assert "Decided: 0." in at_terminal("\n", "--all", "keep")
    assert "Decided: 2. Left: 1." in at_terminal("y\n", "--all", "keep")
    assert list(pouch.sections("otter")) == ["Your notes"]
    at_terminal("y\n", "--undo", "--all", "undo")
    assert len(json.loads(at_terminal("", "--json"))["entries"]) == 3


def test_at_the_terminal_a_note_that_changed_is_shown_again(pouch, at_terminal, monkeypatch):
    file = pouch.vault / pouch.start().tool("remember", content=MONDAY)["path"]
    edited = memhub.read_text(file).replace("Monday.", "Sunday.")

    def keep_after_an_edit(choices):
        memhub.write_text(file, edited)
        return "keep"

    monkeypatch.setattr("memhub.cli.review._choose", keep_after_an_edit)
    before, after = at_terminal("").split("has changed since it was shown")
    assert (MONDAY in before, "on Sunday." in after, "Decided: 1." in after) == (True, True, True)
