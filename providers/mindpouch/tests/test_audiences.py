"""A captured note with an `audience` reaches only those people, until it is reviewed."""

import json

import pytest

from memhub_mindpouch import cli

PATH = "Mindpouch/Notes/Takes sertraline n-000000000001.md"
OWNERS = {"owners": {"ada": ["signal:ada"], "zed": ["signal:zed"]}}
ASKED = "Who takes sertraline daily?"


def chat_with(person):
    return {"platform": "signal", "chat_type": "dm", "user_id": person}


def write_fact(pouch, audience='{"kind": "direct", "ids": ["signal:zed"]}', reviewed=False):
    head = f"mindpouch: note\nid: n-000000000001\nreviewed: {reviewed}\naudience: {audience}"
    fact = f"---\n{head}\ndose: 50\n---\nZed takes sertraline daily. [[Kiln]]\n\n- [ ] Refill it"
    pouch.write({PATH: fact, "Kiln.md": "Cone 04, daily."})


def test_no_tool_shows_a_note_to_someone_outside_its_audience(pouch):
    write_fact(pouch)
    pouch.start(hub=OWNERS, session=chat_with("ada"))
    results = [
        *(pouch.recall(each) for each in (ASKED, "What's still open?")),
        *(pouch.tool(name, query=ASKED) for name in ("recall", "search")),
        *(pouch.tool("list_notes", where=where) for where in ([], ["nothing"])),
        *(pouch.tool(name) for name in ("status", "propose_relationships")),
        pouch.tool("relationships", note="Kiln"),
    ]
    assert [word for word in ("ertraline", "Refill", "dose") if word in json.dumps(results)] == []
    assert pouch.tool("probe", topic="sertraline")["known"] == []
    for name in ("open_note", "retract"):
        assert "No note is named" in pouch.tool(name, note=PATH)["error"]


def test_a_note_reaches_its_own_audience_alone(either):
    write_fact(either)
    for person in ("zed", "ada"):
        either.start(hub=OWNERS, session=chat_with(person))
        assert ("sertraline" in either.recall(ASKED)) == (person == "zed")
        assert bool(either.tool("search", query="sertraline")["results"]) == (person == "zed")


def test_a_reviewed_note_has_the_vaults_audience(pouch):
    write_fact(pouch, reviewed=True)
    assert "sertraline daily" in pouch.start(hub=OWNERS, session=chat_with("ada")).recall(ASKED)


@pytest.mark.parametrize(
    ("audience", "is_shown"),
    [("\n  kind: local", True), ("{kind: personal}", False), ("{kind: *}", False), ("", False)],
)
def test_the_command_shows_only_what_a_local_chat_may_see(pouch, capsys, audience, is_shown):
    write_fact(pouch, audience)
    pouch.start()
    cli.main(["search", "Zed daily"])
    assert ("Zed takes" in capsys.readouterr().out) == is_shown


def test_a_corrected_note_keeps_its_audience(pouch):
    write_fact(pouch)
    pouch.start(hub=OWNERS, session=chat_with("zed"))
    pouch.tool("correct", note=PATH, content="Zed takes sertraline daily at noon.")
    assert "at noon" in pouch.recall(ASKED)
    assert "sertraline" not in pouch.start(hub=OWNERS, session=chat_with("ada")).recall(ASKED)
