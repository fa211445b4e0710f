import json

import pytest

import memhub
from memhub import Item, Turn
from toys import Keeps, Says


class Sees(memhub.Agent):
    def __init__(self, *blocks, earlier=()):
        self.blocks, self.turns = list(blocks), earlier

    def injected(self):
        return self.blocks

    def earlier(self):
        return self.turns


def note(text, name, score=0.9):
    return Item(text, name, score=score, source=name, hint="open")


def test_the_score_decides_between_quoting_naming_and_dropping(make_hub):
    says = Says(note("sure", "a.md"), note("unsure", "b.md", 0.45), note("weak", "c.md", 0.1))
    recall = make_hub(says).prefetch("x")
    assert recall.text == "## [says]\na.md\nsure\n\n## [says] May be relevant\n- b.md: open"
    assert recall.text == memhub.render("says", says.items)
    account = recall.as_json()["plugins"]["says"]["items"]
    assert [(each["score"], each["reason"]) for each in account] == [
        (0.9, ""),
        (0.45, "named, not quoted"),
        (0.1, "too weak"),
    ]


def test_a_long_text_must_be_surer(make_hub):
    text = make_hub(Says(note("a" * 3000, "a", 0.7), note("b" * 3000, "b"))).prefetch("x").text
    assert "- a: open" in text
    assert "aaa" not in text
    assert "b" * 3000 in text


def test_a_source_is_named_once_and_not_beside_its_own_quote(make_hub):
    doubts = [note(f"text {n}", name, 0.45) for n, name in enumerate("abbcdef")]
    text = make_hub(Says(note("sure", "a"), *doubts)).prefetch("x").text
    assert [line[2] for line in text.splitlines() if line.startswith("- ")] == ["b", "c", "d"]


def test_only_weak_items_are_silence_unless_the_entry_turns_judging_off(make_hub):
    says = Says(note("weak", "a.md", 0.1), Item("a gap", aside=True, score=0.1))
    recall = make_hub(Says(says.items[0])).prefetch("x")
    assert (recall.text, recall.outcomes["says"].status) == ("", "silent")
    unjudged = make_hub(says, settings={"plugins": {"says": {"judge": False}}})
    assert "weak" in unjudged.prefetch("x").text


@pytest.mark.parametrize("score", [1.5, -1, float("nan"), "high"])
def test_a_bad_score_costs_only_its_plugin(make_hub, score):
    recall = make_hub({"a": Says(Item("x", score=score)), "b": Says("fine")}).prefetch("x")
    assert (recall.text, recall.outcomes["a"].status) == ("## [b]\nfine", "failed")


def test_one_sentence_in_two_sources_is_two_facts(make_hub):
    alun, sian = note("Speaks Welsh.", "Alun.md"), note("Speaks Welsh.", "Sian.md")
    assert make_hub(Says(alun, sian, sian)).prefetch("x").text.count("Welsh") == 2
    hub = make_hub(Says(alun, sian), agent=Sees(memhub.render("says", [alun])))
    assert hub.prefetch("x").text == memhub.render("says", [sian])


def test_what_is_seen_leaves_its_room_in_a_plugins_own_budget(make_hub):
    says = Says(*(note(f"fact {n} " * 5, "a.md") for n in range(4)))
    says.budget_chars = 100
    hub = make_hub(says, agent=(agent := Sees()))
    agent.blocks.append(hub.prefetch("x").text)
    second = hub.prefetch("x").text
    assert ["fact 1" in agent.blocks[0], "fact 2" in agent.blocks[0]] == [True, False]
    assert ["fact 1" in second, "fact 3" in second] == [False, True]


def test_a_named_source_can_be_quoted_later_but_not_the_other_way_round(make_hub):
    sure, unsure = note("Text.", "a.md"), note("Text.", "a.md", 0.45)
    named, quoted = (memhub.render("says", [item]) for item in (unsure, sure))
    assert make_hub(Says(sure), agent=Sees(named)).prefetch("x").text == quoted
    assert make_hub(Says(unsure), agent=Sees(quoted)).prefetch("x").text == ""
    assert make_hub(Says(unsure), agent=Sees(named)).prefetch("x").text == ""


class Ranks:
    def __init__(self, scores):
        self.scores = scores

    @memhub.hookimpl
    def memhub_rank(self, items):
        return self.scores()


def test_a_ranker_sees_weak_items_and_reorders_them(make_hub):
    says = Says(note("first", "a.md"), note("second", "b.md", 0.1))
    text = make_hub(says, Ranks(lambda: [0.6, 0.99])).prefetch("x").text
    assert text.index("second") < text.index("first")


@pytest.mark.parametrize("fault", ["raises", "too few", "hangs"])
def test_a_bad_ranker_changes_nothing(make_hub, release, fault):
    scores = {"raises": lambda: 1 / 0, "too few": lambda: [0.0], "hangs": release.wait}[fault]
    settings = {"plugins": {"ranks": {"deadline_s": 0.5}}}
    hub = make_hub(Says("one", "two"), Ranks(scores), settings=settings)
    assert hub.prefetch("x").text == "## [says]\none\n\ntwo"


class Recounts:
    @memhub.hookimpl
    def memhub_prefetch(self, earlier):
        return " ".join(turn.user for turn in earlier)


@pytest.mark.parametrize(
    ("switch", "kept"),
    [
        ({"reason": "compression"}, True),
        ({"reset": True}, False),
        ({"rewound": True}, False),
        ({}, False),
    ],
)
def test_earlier_holds_this_conversations_last_exchanges(make_hub, switch, kept):
    hub = make_hub(Recounts)
    for message in "abcd":
        hub.turn(Turn(message, "answer"))
    assert hub.prefetch("x").text.endswith("\nb c d")
    hub.switch("next", switch)
    assert bool(hub.prefetch("x").text) is kept


def test_a_rebuilt_hub_takes_earlier_from_the_agent(make_hub):
    hub = make_hub(Recounts, agent=Sees(earlier=[Turn("stored", "answer")]))
    assert hub.prefetch("x").text.endswith("stored")


def test_a_block_that_is_copied_into_a_tool_or_a_write_is_not_stored(make_hub):
    saved = []

    class Saves:
        @memhub.hookimpl
        def memhub_tools(self):
            return [self.save]

        def save(self, text: str) -> None:
            """Save a text."""
            saved.append(text)

    hub = make_hub(Says("Likes tea", "Likes jam"), Saves, keeps := Keeps())
    block = hub.prefetch("x").text
    assert "recalled from memory" in json.loads(hub.call("save", {"text": block}))["error"]
    hub.call("save", {"text": f"Has a cat\n\n<memory-context>{block}</memory-context>"})
    assert "error" in hub.call("save", {"text": block.replace("Likes tea\n\n", "")})
    hub.write(memhub.Write("add", "memory", block))
    hub.write(memhub.Write("add", "memory", f"Has a dog\n{block}"))
    assert hub.flush()
    assert (saved, [write.content for write in keeps.got]) == (["Has a cat"], ["Has a dog"])
