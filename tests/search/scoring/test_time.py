from datetime import date, timedelta

import pytest

import memhub
from memhub import Item

JOURNAL = {
    "2030-01-09.md": "Signed the lease with our landlord, Mr Achterberg.",
    "2030-08-19.md": "The building was sold. Our landlord is Ms Quaye.",
    "2030-10-02.md": "Emailed the landlord.",
    "Birds.md": "Heron census by the weir.",
}


@pytest.mark.parametrize(
    ("message", "leads", "follows"),
    [
        ("who is our landlord?", "Quaye", "Achterberg"),
        ("who was our first landlord?", "Achterberg", "Quaye"),
        ("who was our landlord in January 2030?", "Achterberg", ""),
    ],
)
def test_the_fact_that_was_asked_for_leads_and_none_is_dropped(
    serve, model, message, leads, follows
):
    block = serve(JOURNAL, model).prefetch(message).text
    assert leads in block.split("\n")[2]
    assert follows in block


def test_the_newest_leads_across_plugins(make_hub):
    def says(text, precedence):
        class Says:
            @memhub.hookimpl
            def memhub_prefetch(self):
                return [
                    Item("undated", score=0.9, key=text),
                    Item(text, score=0.8, precedence=precedence),
                ]

        return Says()

    block = make_hub({"notes": says("old", 1), "chats": says("new", 2)}).prefetch("x").text
    assert block == "## [chats]\nnew\n\nundated\n\n## [notes]\nold"


def test_a_day_is_found_by_how_long_ago_it_was(serve, model):
    days = {f"{date.today() - timedelta(n)}.md": f"Event number {n}." for n in range(1, 9)}
    block = serve(days, model).prefetch("What did I do three days ago?").text
    assert [line for line in block.split("\n") if line.startswith(">")] == ["> Event number 3."]


def test_a_line_that_a_journal_repeats_does_not_fill_the_block(serve):
    days = {f"2030-03-{n:02}.md": "Watered the tomato seedlings." for n in range(1, 20)}
    block = serve(days).prefetch("when did I water the tomato seedlings?").text
    assert (block.count("Watered"), block.split("\n")[1]) == (2, "2030-03-19.md")


@pytest.mark.parametrize("subject", ["rent", "what we pay"])
def test_a_later_note_leads_and_the_outdated_one_is_marked(serve, model, subject):
    if subject != "rent" and not model:
        pytest.skip("other words need embeddings")
    notes = {
        "Flat.md": "- Rent is £825 a month\n- No drilling into the walls",
        "2030-10-12.md": f"- Baked a loaf\n- The landlord says {subject} goes up to £895 a month",
        "Birds.md": "Heron census by the weir.",
    }
    block = serve(notes, model).prefetch("how much is our rent?").text
    assert (
        block.index("£895") < block.index("earlier: the note of 2030-10-12") < block.index("£825")
    )
    assert "loaf" not in block


@pytest.mark.parametrize(
    "message", ["How old is our landlord?", "what do I use to pay our landlord?"]
)
def test_a_question_about_the_present_is_not_read_as_one_about_the_past(serve, model, message):
    block = serve(JOURNAL, model).prefetch(message).text
    assert "Quaye" in block.split("\n")[2]
