"""Every operation, over both transports."""

NOTES = {
    "Kiln.md": "Bisque firing goes to cone 04.",
    "Shed.md": "The wheel and the kiln share one circuit.",
    "Wheel.md": "The bearing needs grease each spring.",
}
RECIPE = "Celadon takes feldspar, silica, whiting, kaolin and red iron oxide."


def test_remember_then_find(either):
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


def test_the_life_of_a_relationship_proposal(either):
    before = either.start(NOTES).snapshot()
    made = {each["target"]: each for each in either.tool("propose_relationships")["proposals"]}
    assert made.keys() == {"Kiln.md", "Wheel.md"}
    assert "share one circuit" in made["Kiln.md"]["evidence"]
    either.index.unlink()
    either.tool("accept_proposal", id=made["Kiln.md"]["id"])
    either.tool("reject_proposal", id=made["Wheel.md"]["id"], confirm_false=True)
    either.index.unlink()
    sections = either.sections("What shares one circuit?")
    assert sections["Accepted relationships"].strip() == "- Shed.md —mentions→ Kiln.md"
    assert sections["Confirmed false"].strip() == "- Shed.md —mentions→ Wheel.md"
    assert "cone 04" in sections["Linked notes"]
    assert "grease" not in sections["Linked notes"]
    assert either.tool("propose_relationships") == {"proposals": []}
    assert before.items() <= either.snapshot().items()


def test_the_life_of_a_consolidation(either):
    notes = {"a.md": f"{RECIPE}\n\nSieve it.", "b.md": f"{RECIPE}\n\nStir it."}
    before = either.start(notes).snapshot()
    either.tool("propose_consolidation")
    either.index.unlink()
    (proposal,) = either.tool("list_proposals")["proposals"]
    merged = either.tool("accept_proposal", id=proposal["id"])["note"]
    either.index.unlink()
    block = either.recall("What does celadon take?")
    assert merged in block
    assert [block.count(text) for text in (RECIPE, "Sieve", "Stir", "\na.md")] == [1, 1, 1, 0]
    assert before.items() <= either.snapshot().items()


def test_the_life_of_a_question(either):
    either.start(NOTES)
    id = either.tool("ask", question="Which clay suits raku firing?")["id"]
    either.tool("drop_question", id=either.tool("ask", question="Is borax safe?")["id"])
    either.index.unlink()
    assert [each["id"] for each in either.tool("questions")["openQuestions"]] == [id]
    assert either.sections("I saw a raku clay that suits beginners") == {
        "Open questions": f"- You wanted to find out: Which clay suits raku firing? ({id})"
    }
    either.tool("answer_question", id=id, answer="Grogged stoneware.")
    either.index.unlink()
    sections = either.sections("Which clay suits raku firing?")
    assert "Grogged stoneware." in sections["Captured, unreviewed"]
    assert "Open questions" not in sections


def test_relate_mirror_and_report(either):
    either.start(NOTES | {"a.md": "---\ntitle: *Draft*\n---\nOtter census."})
    either.tool("relate", source="wheel", target="[[Shed]]", type="Stands in")
    (accepted,) = either.tool("relationships", note="Shed.md")["accepted"]
    assert (accepted["source"], accepted["type"]) == ("Wheel.md", "stands_in")
    either.mirror("replace", "Drinks oolong", old_text="coffee", target="user")
    assert "oolong" in either.tool("recall", query="oolong")["text"]
    assert "5 notes, 1 relationship and 0 open proposals" in either.hub.system_prompt()
    assert "a.md: The frontmatter is not valid YAML" in either.problems()
