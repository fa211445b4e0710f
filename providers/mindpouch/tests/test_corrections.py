"""What the agent can do when the owner says "forget that" or "no, it's Tuesday"."""

import pytest

import memhub

MONDAY = "The dentist is on Monday."


def test_a_retracted_note_is_not_recalled_until_that_is_undone(pouch):
    path = pouch.start().tool("remember", content=MONDAY)["path"]
    assert "memhub forget" in pouch.tool("retract", note=path)["note"]
    assert pouch.recall("When is the dentist?") == ""
    assert pouch.tool("retract", note=path, undo=True) == {"path": path, "retracted": False}
    assert MONDAY in pouch.recall("When is the dentist?")


def test_a_correction_replaces_the_text_and_the_title_and_keeps_the_old_file(pouch):
    saved = pouch.start().tool("remember", content=MONDAY, title="Monday dentist", tags=["teeth"])
    for _ in range(2):
        new = pouch.tool("correct", note="Monday dentist", content="The dentist is on Tuesday.")
    block = pouch.recall("When is the dentist?")
    assert "Tuesday" in block and "Monday" not in block
    assert (new["replaced"], len(pouch.files())) == (saved["path"], 2)
    assert "teeth" in memhub.read_text(pouch.vault / new["path"])
    pouch.tool("retract", note=saved["path"], undo=True)
    assert MONDAY in pouch.recall("When is the dentist?")


def test_undoing_a_retraction_does_not_make_a_false_note_true(pouch):
    path = pouch.start().tool("remember", content=MONDAY)["path"]
    pouch.plugin.transport.call("mark", {"note": path, "verdict": "false"})
    for undo in (False, False, True):
        pouch.tool("retract", note=path, undo=undo)
    assert list(pouch.sections("When is the dentist?")) == ["Confirmed false"]


@pytest.mark.parametrize("call", [{"name": "retract"}, {"name": "correct", "content": "No."}])
def test_own_notes_and_memory_entries_are_refused_with_the_way_to_do_it(pouch, call):
    memhub.write_text(pouch.home / "memories/MEMORY.md", MONDAY)
    pouch.start({"Teeth.md": MONDAY, "Mindpouch/Notes/Mine.md": MONDAY}).mirror("add", MONDAY)
    before = pouch.snapshot()
    for own in ("Teeth", "Mine"):
        assert "memhub mute" in pouch.tool(note=own, **call)["error"]
    (mirrored,) = pouch.files("Mindpouch/Memory")
    assert "memory tool" in pouch.tool(note=mirrored.stem, **call)["error"]
    assert pouch.snapshot() == before


def test_a_guest_who_may_write_may_not_retract(pouch):
    rules = {
        "rules": [{"when": {"platform": "discord"}, "plugins": ["mindpouch"], "access": "full"}]
    }
    pouch.start(hub=rules, session={"platform": "discord", "user_id": "7"})
    path = pouch.tool("remember", content=MONDAY)["path"]
    assert "owner" in pouch.tool("retract", note=path)["error"]


def test_a_correction_to_a_discarded_text_leaves_the_note_as_it_is(pouch):
    friday = "The dentist is on Friday."
    old, discarded = (pouch.start().tool("remember", content=each) for each in (MONDAY, friday))
    pouch.plugin.transport.call("mark", {"note": discarded["path"], "verdict": "discarded"})
    assert "discarded" in pouch.tool("correct", note=old["path"], content=friday)["warning"]
    assert MONDAY in pouch.recall("When is the dentist?")
