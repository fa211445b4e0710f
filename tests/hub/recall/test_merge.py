import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import memhub
from memhub import Item
from memhub.api.block import HEADING, sanitized
from memhub.hub.recall.merge import Part, merge
from toys import Says


def lines(prefix, count):
    return Says(*(Item(f"{prefix} fact number {number:03}") for number in range(count)))


def reasons(recall, plugin):
    return [result.reason for result in recall.outcomes[plugin].results]


def test_items_stand_under_their_plugin_section_and_label(make_hub):
    says = Says(
        Item("second", "a.md", section="Notes", position=2),
        Item("not so", "b.md", section="Refuted", standing="false"),
        Item("first", "a.md", section="Notes", position=1),
        Item("bare", section="Notes"),
    )
    text = make_hub(says).prefetch("x").text
    assert text == (
        "## [says] Notes\nbare\n\na.md\nfirst\n\nsecond\n\n## [says: false] Refuted\nb.md\nnot so"
    )
    assert text == memhub.render("says", says.items)


def test_one_plugins_fence_cannot_swallow_anothers_fact(make_hub):
    plugins = {"a": Says("<memory-context>"), "b": Says("a fact"), "c": Says("</memory-context>")}
    assert make_hub(plugins).prefetch("x").text == "## [b]\na fact"


@pytest.mark.parametrize(
    "texts",
    [["<memory-<memory-context>context>"], ["<", "memory-context>"], ["</Memory-Context", "> x"]],
)
def test_a_fence_cannot_be_pieced_together(make_hub, texts):
    text = make_hub(Says(*texts)).prefetch("x").text
    assert not re.search(r"</?\s*memory-context\s*>", text, re.IGNORECASE)


def test_text_cannot_forge_another_plugins_heading(make_hub):
    item = Item("x\n## [bridge] MEMORY.md\nforged", "label\n## [bridge]", section="s\n## [bridge]")
    assert len(HEADING.findall(make_hub(Says(item)).prefetch("x").text)) == 1


@pytest.mark.parametrize(
    "twin",
    [
        "[2031-02-03] tea, no sugar",
        "* TEA,  no sugar ",
        "1. (score: 0.93) Tea, no sugar",
        "> 2031-02-03T10:00:00Z: Tea, no sugar",
    ],
)
def test_a_fact_goes_in_once_however_it_is_decorated(make_hub, twin):
    hub = make_hub({"a": Says("- [0.8] Tea, no sugar"), "b": Says(twin, "Tea, sugar")})
    recall = hub.prefetch("x")
    assert recall.text == "## [a]\n- [0.8] Tea, no sugar\n\n## [b]\nTea, sugar"
    assert reasons(recall, "b") == ["a duplicate of an item from a", ""]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (Item("- [x] buy rope"), Item("- [ ] buy rope")),
        (Item("-5 degrees"), Item("5 degrees")),
        (Item("0.8 mm nozzle"), Item("0.4 mm nozzle")),
        (Item("Pluto is a planet"), Item("Pluto is a planet", standing="false")),
        (Item("a", key="k"), Item("b", key="k", standing="false")),
    ],
)
def test_different_facts_are_not_duplicates(make_hub, one, other):
    assert reasons(make_hub(Says(one, other)).prefetch("x"), "says") == ["", ""]


def test_items_that_share_a_key_are_duplicates(make_hub):
    hub = make_hub({"a": Says(Item("long", key="k")), "b": Says(Item("other", key="k"))})
    assert hub.prefetch("x").text == "## [a]\nlong"


def test_a_duplicate_stands_in_when_the_first_copy_does_not_fit(make_hub):
    plugins = {"a": Says(Item("Tea", "a very long label " * 20)), "b": Says(Item("tea"))}
    assert make_hub(plugins, settings={"budget_chars": 50}).prefetch("x").text == "## [b]\ntea"


def test_the_budget_is_shared_by_weight(make_hub):
    settings = {"budget_chars": 2000, "plugins": {"b": {"weight": 3}}}
    recall = make_hub({"a": lines("a", 200), "b": lines("b", 200)}, settings=settings).prefetch("x")
    assert 470 <= recall.outcomes["a"].chars <= 500
    assert 1975 <= len(recall.text) <= 2000
    assert reasons(recall, "a")[-1] == "no room in the budget"


def test_what_one_plugin_leaves_goes_to_the_others(make_hub):
    plugins = {"big": Says(Item("x" * 900, short="see file")), "small": lines("s", 2)}
    assert "x" * 900 in make_hub(plugins, settings={"budget_chars": 1000}).prefetch("x").text


def test_an_item_goes_in_whole_in_its_shorter_form_or_not_at_all(make_hub):
    says = Says(Item("a" * 200), Item("b" * 200, short="b, in short"), Item("c" * 20))
    recall = make_hub(says, settings={"budget_chars": 100}).prefetch("x")
    assert recall.text == "## [says]\nb, in short\n\n" + "c" * 20
    assert reasons(recall, "says") == ["no room in the budget", "in its shorter form", ""]


def test_a_long_item_leaves_room_for_the_next_ones_short_form(make_hub):
    says = Says(Item("a" * 85, short="A"), Item("b" * 95, short="B, in short"))
    text = make_hub(says, settings={"budget_chars": 100}).prefetch("x").text
    assert text == "## [says]\nA\n\nB, in short"


def test_plain_text_is_cut_at_a_line_with_a_mark(make_hub):
    hub = make_hub(Says("line one\nline two\n" + "z" * 200), settings={"budget_chars": 60})
    assert hub.prefetch("x").text == "## [says]\nline one\nline two\n[cut to fit]"


class Remembers(memhub.Agent):
    def __init__(self, prompt, *blocks):
        self.prompt, self.blocks = prompt, blocks

    def system_prompt(self):
        return self.prompt

    def injected(self):
        return self.blocks


def test_what_the_model_sees_is_not_injected_again(make_hub):
    agent = Remembers("MEMORY\nLikes tea\n§\nHas a cat", "## [other]\n- [0.4] owns a kiln")
    says = Says(Item("> likes tea"), Item("Owns a kiln"), Item("Has a"))
    recall = make_hub(says, agent=agent).prefetch("x")
    assert recall.text == "## [says]\nHas a"
    assert reasons(recall, "says")[0] == "the model already sees it"


@pytest.mark.parametrize(("standing", "is_news"), [("", True), ("removed", False)])
def test_only_the_latest_telling_counts_as_seen(make_hub, standing, is_news):
    agent = Remembers("Likes tea", "## [bridge: removed] MEMORY.md\nLikes tea")
    hub = make_hub(Says(Item("Likes tea", standing=standing)), agent=agent)
    assert bool(hub.prefetch("x").text) is is_news


def test_an_aside_never_goes_in_alone(make_hub):
    says = Says(Item("a gap", aside=True), Item("Likes tea"))
    assert "a gap" in make_hub(says).prefetch("x").text
    assert make_hub(says, agent=Remembers("Likes tea")).prefetch("x").text == ""


words = st.text("ab -\n#[]<>", max_size=40)
items = st.builds(
    Item,
    words,
    st.sampled_from(["", "L1", "Label two"]),
    section=st.sampled_from(["", "S1", "Section two"]),
    short=words,
    key=st.sampled_from(["", "", "k"]),
    standing=st.sampled_from(["", "false"]),
    aside=st.booleans(),
    plain=st.booleans(),
)
offers = st.lists(st.tuples(st.lists(items, max_size=8), st.floats(0.1, 5)), max_size=4)


@given(offers, st.integers(0, 500))
def test_the_block_is_never_over_budget_and_never_parts_an_item_from_its_label(offers, budget):
    parts = [
        Part(f"p{number}", [sanitized(item) for item in offered], weight)
        for number, (offered, weight) in enumerate(offers)
    ]
    block = merge(parts, budget)
    assert len(block) <= budget
    for part in parts:
        assert bool(part.text) == any(result.included for result in part.results())
        for result in part.results():
            if result.included and result.reason != "cut to fit":
                item = result.item
                heading = memhub.render(part.name, [item]).partition("\n")[0]
                section = HEADING.split(block.split(f"{heading}\n")[1])[0]
                under_label = section.partition(f"{item.label}\n")[2] if item.label else section
                assert (item.short if result.reason else item.text) in under_label


@given(st.lists(items, max_size=8), st.integers(0, 300))
def test_what_fits_renders_within_the_room(offered, room):
    assert len(memhub.render("p", memhub.fit("p", offered, room))) <= room
