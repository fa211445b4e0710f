"""Listing notes by their properties, and opening one by its label."""

import json

import pytest

import memhub
from memhub_mindpouch import labels

BOOKS = {
    "Books/Dune.md": "---\ntags: [book/sf]\nRating: 5\ncreated: 2024-03-02\n---\nSand.",
    "Books/Emma.md": "tags:: book, [[old]]\nrating:: 5/5\nauthor:: [[Jane Austen]]\n\n- Witty.",
    "Books/Ulysses.md": "#book Hard [rating:: 10] (Date Read:: 2023-05-06) %%[rating:: 5]%%",
    "Books/Diary.md": "---\ntags: book\nrating: 5\nprivate: true\n---\nSECRET",
    "Films/Alien.md": "---\nrating: 5.0\n---\n```\nauthor:: Jane Austen\n```",
}


def test_notes_are_listed_by_tag_folder_property_and_date(pouch):
    def titles(**filters):
        return " ".join(sorted(n["title"] for n in pouch.tool("list_notes", **filters)["notes"]))

    pouch.start(BOOKS)
    assert titles(tag="#Book", where=["rating=5"]) == "Dune Emma"
    assert titles(where=["rating: 5"]) == "Alien Dune Emma"
    assert titles(folder="books/", where=["rating > 5"]) == "Ulysses"
    assert titles(where=["author=jane austen"]) == titles(tag="old") == "Emma"
    assert titles(where=["date_read=2023-05"]) == "Ulysses"
    assert titles(date="March 2024") == titles(date="2024") == "Dune"
    assert "rating" in pouch.tool("list_notes", where=["stars=5"])["propertiesInUse"]
    assert "rating>=4" in pouch.tool("list_notes", where=[">4"])["error"]
    assert "last week" in pouch.tool("list_notes", date="whenever")["error"]


def test_both_tools_work_on_each_transport_and_give_pages(either):
    long = "\n\n".join(f"Paragraph {n}. " + "word " * 60 for n in range(40))
    either.start({"Long.md": long} | {f"N/{n}.md": "rating:: 5" for n in range(80)})
    first = either.tool("open_note", note="Long")
    rest = either.tool("open_note", note="Long", start=first["nextStart"])
    assert len(first["text"]) <= 8000
    assert f"{first['text']} {rest['text']}".split() == long.split()
    page = either.tool("list_notes", where=["rating=5"])
    assert page["total"] == 80 > page["nextStart"] == len(page["notes"])


@pytest.mark.parametrize("path", ["Plan.md", "# A  (b) › c.md"])
def test_a_section_opens_by_the_line_that_named_it(pouch, path):
    pouch.start({path: "Top.\n## Kiln\nHot.\n## Kiln (old)\nCold. %%SECRET%%\n### Door\nStuck."})
    block = {"path": path, "heading": "Kiln (old)", "date": "2024-03-02", "via": "X (y)"}
    item = labels.passage(block | {"snippet": "word " * 80, "score": 0.45})
    for label in (item.label, memhub.render("mindpouch", [item]).splitlines()[-1]):
        text = pouch.tool("open_note", note=label)["text"]
        assert text == "## Kiln (old)\n\nCold.\n\n## Kiln (old) › Door\n\nStuck."
    assert pouch.tool("open_note", note=f"{path} (2024-03-02)")["text"].startswith("Top.")
    assert "It has: Kiln;" in pouch.tool("open_note", note=f"{path} › Roof")["error"]


def test_nothing_hidden_opens(pouch):
    hidden = dict.fromkeys([".trash/A.md", "Work/B.md", "../C.md"], "SECRET")
    pouch.start(BOOKS | hidden, exclude=["Work"])
    assert pouch.tool("open_note", note="Dune")["text"].endswith("Sand.")
    pouch.write({"Books/Dune.md": "private:: true\n\nSECRET"})
    for name in [*hidden, "Books/Diary.md", "Dune", str(pouch.vault.parent / "C.md"), ""]:
        result = pouch.tool("open_note", note=name)
        assert "No note is named" in result["error"]
        assert "SECRET" not in json.dumps(result)
