"""Every operation. Those whose arguments could be garbled on a command line use each transport."""

NOTES = {
    "Kiln.md": "Bisque firing goes to cone 04.",
    "Shed.md": "The wheel and the kiln share one circuit.",
    "Wheel.md": "The bearing needs grease each spring.",
}
RECIPE = "Celadon takes feldspar, silica, whiting, kaolin and red iron oxide."


def test_what_is_remembered_is_found(either):
    either.start(NOTES)
    content = '--json The "boiler" pressure should be 1.5 bar é 😀'
    saved = either.tool("remember", content=content, title="-Boiler", tags=["home", "#heat"])
    assert content in (either.vault / saved["path"]).read_text(encoding="utf-8")
    assert f"> {content}" in either.sections("boiler pressure?")["Captured, unreviewed"]
    (result,) = either.tool("search", query="heat " + "padding " * 2000)["results"]
    assert (result["path"], result["label"]) == (saved["path"], "captured, unreviewed")
    probe = either.tool("probe", topic="boiler warranty")
    assert (probe["known"], probe["missing"]) == (["boiler"], ["warranty"])
    assert "1.5 bar" not in str({**probe, "notes": [note["title"] for note in probe["notes"]]})
    assert "empty" in either.tool("remember", content=" ")["error"]


def test_a_relationship_is_proposed_then_accepted_or_rejected(pouch):
    before = pouch.start(NOTES).snapshot()
    made = {each["target"]: each for each in pouch.tool("propose_relationships")["proposals"]}
    assert made.keys() == {"Kiln.md", "Wheel.md"}
    assert "share one circuit" in made["Kiln.md"]["evidence"]
    pouch.index.unlink()
    pouch.tool("accept_proposal", id=made["Kiln.md"]["id"])
    pouch.tool("reject_proposal", id=made["Wheel.md"]["id"], confirm_false=True)
    pouch.index.unlink()
    sections = pouch.sections("What shares one circuit?")
    assert sections["Accepted relationships"].strip() == "- Shed.md —mentions→ Kiln.md"
    assert sections["Confirmed false"].strip() == "- Shed.md —mentions→ Wheel.md"
    assert "cone 04" in sections["Linked notes"]
    assert "grease" not in sections["Linked notes"]
    assert pouch.tool("propose_relationships") == {"proposals": []}
    assert before.items() <= pouch.snapshot().items()


def test_a_merge_is_proposed_accepted_and_recalled(pouch):
    notes = {"a.md": f"{RECIPE}\n\nSieve it.", "b.md": f"{RECIPE}\n\nStir it."}
    before = pouch.start(notes).snapshot()
    pouch.tool("propose_consolidation")
    pouch.index.unlink()
    (proposal,) = pouch.tool("list_proposals")["proposals"]
    merged = pouch.tool("accept_proposal", id=proposal["id"])["note"]
    pouch.index.unlink()
    block = pouch.recall("What does celadon take?")
    assert merged in block
    assert [block.count(text) for text in (RECIPE, "\na.md", "\nb.md")] == [1, 0, 0]
    note = (pouch.vault / merged).read_text()
    assert [note.count(text) for text in (RECIPE, "Sieve", "Stir")] == [1, 1, 1]
    assert before.items() <= pouch.snapshot().items()


def test_a_question_is_asked_raised_and_answered(pouch):
    pouch.start(NOTES)
    id = pouch.tool("ask", question="Which clay suits raku firing?")["id"]
    pouch.tool("drop_question", id=pouch.tool("ask", question="Is borax safe?")["id"])
    pouch.index.unlink()
    assert [each["id"] for each in pouch.tool("questions")["openQuestions"]] == [id]
    assert pouch.sections("I saw a raku clay that suits beginners") == {
        "Open questions": f"- You wanted to find out: Which clay suits raku firing? ({id})"
    }
    pouch.tool("answer_question", id=id, answer="Grogged stoneware.")
    pouch.index.unlink()
    sections = pouch.sections("Which clay suits raku firing?")
    assert "Grogged stoneware." in sections["Captured, unreviewed"]
    assert "Open questions" not in sections


def test_relating_mirroring_and_status_work_on_each_transport(either):
    either.start(NOTES | {"a.md": "---\ntitle: *Draft*\n---\nOtter census."})
    either.tool("relate", source="wheel", target="[[Shed]]", type="Stands in")
    (accepted,) = either.tool("relationships", note="Shed.md")["accepted"]
    assert (accepted["source"], accepted["type"]) == ("Wheel.md", "stands_in")
    either.mirror("replace", "Drinks oolong", old_text="coffee", target="user")
    assert "oolong" in either.tool("recall", query="oolong")["text"]
    assert "5 notes, 1 relationship and 0 open proposals" in either.hub.system_prompt()
    assert "a.md: The frontmatter is not valid YAML" in either.problems()
