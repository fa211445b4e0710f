"""What people ask of journals, recipes and notes on people."""

from datetime import date, timedelta

import pytest

pytestmark = pytest.mark.libraries


def test_a_journal_answers_for_its_day_and_no_other(pouch):
    today = date.today()
    pouch.start(
        {
            f"Daily/{today}.md": "Dentist at 15:30.",
            f"Daily/{today - timedelta(1)}.md": "Called the plumber.",
            "Daily/2020-01-02.md": "It snowed yesterday.",
            "Kiln.md": f"---\ncreated: {today - timedelta(1)}\n---\nCone 04.",
        }
    )
    assert pouch.recall("What did I do yesterday?").split("\n")[2:] == ["> Called the plumber."]
    assert "Dentist" in pouch.recall("What’s on today?")
    assert pouch.recall("What is the weather today?") == pouch.recall("How are you today?") == ""


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("Recipes/Dal.md", "Red lentils.", "What recipes do I have?"),
        ("Allergies.md", "Penicillin.", "Am I allergic to anything?"),
        ("PostgreSQL.md", "Vacuum runs nightly.", "my postgres notes"),
        ("Sourdough.md", "Feed it on Sundays.", "show me my notes on sourdough"),
        ("a.md", "The wifi password is reed-bed.", "What is the Wi-Fi password?"),
        ("a.md", "The Wi-Fi password is reed-bed.", "What is the wifi password?"),
        ("Priya Nair.md", "Vegetarian.", "Is there anything Priya can't eat?"),
    ],
)
def test_a_note_is_found_by_other_words_than_its_own(pouch, path, text, message):
    assert f"> {text}" in pouch.start({path: text, "b.md": "Heron census."}).recall(message)


def test_a_notes_headings_come_in_its_own_order_and_no_stray_note_between(pouch):
    recipe = "## Ingredients\nFlour.\n\n## Method\nBake.\n\n## Notes\nFocaccia keeps a day."
    pouch.start({"Focaccia.md": recipe, "Rash.md": "Penicillin gives me a rash."})
    lines = pouch.recall("Give me my focaccia").splitlines()
    assert [line[2:] for line in lines if line.startswith(">")] == recipe.split("\n")[1::3]


def test_a_small_budget_keeps_the_warning_rather_than_one_more_passage(pouch):
    notes = {f"{n}.md": f"Kiln elements wear, batch {n}." for n in range(12)}
    notes["Myth.md"] = "---\nstatus: false\n---\nKiln elements never wear."
    block = pouch.start(notes, hub={"budget_chars": 300}).recall("kiln elements wear")
    assert "batch" in block
    assert "never wear" in block


def test_a_remark_on_the_conversation_is_not_a_search(pouch):
    pouch.start({"a.md": "We missed the ferry, and had to wait.", "b.md": "Heron census."})
    assert pouch.recall("wait, you missed that") == ""
    assert pouch.recall("Why did we miss the ferry?")


def test_a_dataview_query_is_not_a_note_on_its_subject(pouch):
    pouch.start({"Dashboard.md": '```dataview\nTABLE rating FROM "Books"\n```'})
    assert pouch.tool("search", query="books rating") == {"results": []}
