"""A merged note keeps all of both notes, so that the originals may be deleted."""

import pytest

import memhub
from memhub.search import parse_page

MOWER = (
    "The mower takes unleaded petrol, SAE 30 oil, a Champion spark plug and a paper air filter. "
    "Sharpen its blade each April, drain the carburettor in November, and grease both rear wheels."
)


def merge(pouch, first, second):
    pouch.start({"a.md": first, "b.md": second})
    (proposal,) = pouch.tool("propose_consolidation")["proposals"]
    return pouch.tool("accept_proposal", id=proposal["id"])


def test_comments_images_queries_and_properties_are_kept(pouch):
    kept = [
        "<!-- ask Dad -->",
        "%% borrow\n\nZed's %%",
        "![](data:image/png;base64,iVBORw0KGgo=)",
        "```dataview\nLIST FROM #garden\n```",
        "[manual]: https://a.example/m",
    ]
    first = f"---\ncost: 45\nsize: 4.5\nstatus: old\n---\n# Mower\n\n{MOWER}\n\n" + "\n\n".join(
        kept
    )
    second = f"---\nsize: 5\n---\n# Lawn mower\n\n{MOWER}\n\n## Winter\n\nCover it."
    text = memhub.read_text(pouch.vault / merge(pouch, first, second)["note"])
    assert [each for each in [*kept, "\ncost: 45\n", "\nsize: 4.5\n"] if each not in text] == []
    page = parse_page(text)
    assert (page.text("size (b)"), page.text("status (a)"), text.count(MOWER)) == ("5", "old", 1)
    for name in "ab":
        (pouch.vault / f"{name}.md").unlink()
    opened = pouch.tool("open_note", note="Lawn mower")["text"]
    assert "## Winter\n\nCover it." in opened
    assert "Dad" not in opened
    assert "Zed" not in opened


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (f"---\ncost: *45\n---\n{MOWER}", MOWER),
        (f"## Ours\n\n{MOWER}", f"## Theirs\n\n{MOWER}"),
    ],
)
def test_a_merge_that_would_change_the_meaning_is_refused(pouch, first, second):
    assert "cannot be merged" in merge(pouch, first, second)["error"]
    assert pouch.files("Mindpouch/Notes") == []
