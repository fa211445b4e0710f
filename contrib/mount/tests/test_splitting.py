import pytest
from hypothesis import given
from hypothesis import strategies as st

import memhub
from memhub_mount.splitting import split


def shape(text):
    return [(item.section, item.label, item.text) for item in split(text)]


def test_each_line_keeps_the_headings_above_it():
    text = (
        "# Memory\nIntro.\n## Empty\n## Facts\n- a\n- b\n### Old\n1. c\n## Card\nName: Ines\nAge: 7"
    )
    assert shape(text) == [
        ("Memory", "", "Intro."),
        ("Memory", "Facts", "- a"),
        ("Memory", "Facts", "- b"),
        ("Memory", "Facts > Old", "1. c"),
        ("Memory", "Card", "Name: Ines"),
        ("Memory", "Card", "Age: 7"),
    ]


@pytest.mark.parametrize(
    "text",
    ["", "## Memory", "# A\n\n## B\n---", "<notes>\n</notes>", "Profile:\nRelevant memories:"],
)
def test_headings_alone_give_no_items(text):
    assert split(text) == []


@pytest.mark.parametrize(
    "entry",
    [
        "- Deploys\n  - never on Friday\n\n  - ask first",
        "The ladder is\nnot safe.",
        "```sh\n# not a heading\n\n- nor a bullet\n---\n```",
        "| host | port |\n|---|---|\n| db | 6543 |",
        '{\n  "fact": "tea"\n}',
        "Ines:\n  diet:\n    vegan: true",
        "> One.\n> Two.",
    ],
)
def test_lines_that_belong_together_stay_together(entry):
    assert shape(f"## H\n{entry}\n- next") == [("H", "", entry), ("H", "", "- next")]


def test_titles_and_lead_ins_are_headings_too():
    assert shape("[Context]\nProfile:\n- a\nFalse claims:\n\n- b\n\nUnrelated.") == [
        ("Context", "Profile", "- a"),
        ("Context", "False claims", "- b"),
        ("Context", "", "Unrelated."),
    ]


@pytest.mark.parametrize(
    "line", ["**Never deploy on Friday**", "[likes tea]", "Her notes all end like this:"]
)
def test_a_title_with_nothing_under_it_is_a_fact(line):
    assert shape(f"## H\n{line}\n## I") == [("H", "", line)]


def test_a_wrapper_becomes_a_heading_so_that_no_tag_is_left_open():
    assert shape("<toy-context>\n# Profile\n- a\n</toy-context>\nAfter.") == [
        ("toy-context", "Profile", "- a"),
        ("", "", "After."),
    ]


def recall(write_provider, mount, *texts, budget=12_000):
    names = [f"toy{number}" for number in range(len(texts))]
    for name, text in zip(names, texts, strict=True):
        write_provider(f"def prefetch(self, query): return {text!r}", name=name)
    return mount(*names, settings={"budget_chars": budget}).prefetch("hello").text


def test_one_fact_with_four_providers_tags_is_injected_once(write_provider, mount):
    text = recall(
        write_provider,
        mount,
        "## A\n- [0.5] Tea, no sugar",
        "## B\n  [2031-02-03T10:00] (importance 0.50, source user) tea, no sugar",
        "## C\n- [0.81] (memory) Tea, no sugar",
        "## D\n- Tea, no sugar (kind=note, source=manual, evidence=[1, 2])\n- Tea, sugar",
    )
    assert text == "## [toy0] A\n- [0.5] Tea, no sugar\n\n## [toy3] D\n- Tea, sugar"


def test_a_tag_that_changes_the_fact_is_kept(write_provider, mount):
    texts = ("- Tea", "- [false] Tea", "- Tea (status=retracted)")
    assert recall(write_provider, mount, *texts).count("Tea") == 3


def test_the_same_words_under_another_heading_are_another_fact(write_provider, mount):
    text = recall(write_provider, mount, "# People\n## Ines\n- vegan\n## Omar\n- vegan\n- vegan")
    assert text == "## [toy0] People\nInes\n- vegan\n\nOmar\nOmar: vegan"


@pytest.mark.parametrize(
    ("text", "repeated"),
    [
        ("Alice\n- allergic to nuts\nBob\n- vegan\n- allergic to nuts", "allergic to nuts"),
        ("1. Stop\n2. Check the logs\n3. Migrate\n4. Check the logs", "Check the logs"),
        ("User: is staging up?\nAssistant: Yes\nUser: is prod down?\nAssistant: Yes", "Yes"),
        ("Host staging\nPort: 5432\n\nHost prod\nPort: 5432", "Port: 5432"),
        ("- [2031-02-03] Paid rent\n- [2031-03-03] Paid rent", "Paid rent"),
        ("Likes\n-----\n- nuts\n\nDislikes\n--------\n- nuts", "nuts"),
    ],
)
def test_a_repeat_that_says_something_new_is_kept(write_provider, mount, text, repeated):
    assert recall(write_provider, mount, text).count(repeated) == 2


def test_a_lead_in_covers_its_list_and_no_more():
    assert shape("Outdated:\n- the key is A\nThe key is B.") == [
        ("Outdated", "", "- the key is A"),
        ("", "", "The key is B."),
    ]


def test_the_budget_takes_whole_lines_and_leaves_no_heading_alone(write_provider, mount):
    text = f"# M\n## Long\n- {'word ' * 50}\n## Short\n- tea"
    assert recall(write_provider, mount, text, budget=80) == "## [toy0] M\nShort\n- tea"


def test_a_whole_document_on_one_line_is_cut_rather_than_lost(write_provider, mount):
    text = recall(write_provider, mount, "word " * 40_000, budget=500)
    assert text.endswith("word\n[cut to fit]")
    assert len(text) <= 500


FORMS = ["- {}", "  - {}", "{}.", "{}", "1. {}", "  {}", "| {} |", "**{}**", "[{}]", "a b c {}:"]
FRAMES = ["", "# H", "### I", "---", "```", "<t>", "</t>"]


@given(st.lists(st.sampled_from(FORMS + FRAMES), max_size=25))
def test_no_line_is_lost_whatever_the_layout(forms):
    lines = [form.format(f"fact{number}x") for number, form in enumerate(forms)]
    shown = memhub.render("toy", split("\n".join(lines)))
    assert all(f"fact{number}x" in shown for number, form in enumerate(forms) if form in FORMS)
