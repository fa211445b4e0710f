import json
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pytest

import memhub
import toys
from memhub import Item, Turn
from memhub.hub import Hub, cost_store
from memhub.hub.usage import looks_useful
from memhub.manage import muting
from memhub.manage.cost import KINDS, cost
from scripted_hermes import HermesChat, ScriptedTurn, activate
from toys import Says


class Replays(memhub.Agent):
    def __init__(self):
        self.blocks = []

    def injected(self):
        return self.blocks


class Answers:
    @memhub.hookimpl
    def memhub_prefetch(self, query):
        texts = {"kiln": "Fires at 1220 °C. " * 10, "glaze": "Celadon, mostly. " * 15}
        return [Item(texts[query], source=f"My {query}.md")] if query in texts else []


def test_a_source_is_charged_for_every_replay_and_the_record_holds_no_text(make_hub, home):
    hub = make_hub(Answers, agent=(agent := Replays()))
    for message in ("kiln", "thanks", "glaze"):
        agent.blocks.append(hub.prefetch(message).text)
    hub.stop()
    muting.mute(hub, "My glaze.md")
    report = cost(make_hub(Answers))
    kiln, _, glaze = map(len, agent.blocks)
    counted = report["plugins"]["answers"]
    assert [counted[key] for key in ("spoke", "turns")] == [2, 3]
    assert [counted[key] for key in ("blocks", "replay")] == [kiln + glaze, 2 * kiln]
    assert [(each["command"], each["times"], each["muted"]) for each in report["sources"]] == [
        ("memhub mute 'My kiln.md'", 1, False),
        ("memhub mute 'My glaze.md'", 1, True),
    ]
    assert report["sources"][0]["chars"] == pytest.approx(3 * 180, abs=5)
    assert sum(list(report["daily"].values())[-1].values()) == report["chars"]
    stored = cost_store.cost_file(home).read_bytes()
    assert [word for word in (b"kiln", b"Celadon") if word in stored] == []


def test_only_a_source_that_the_answers_do_not_use_looks_wasted(make_hub, home):
    useful = Item("The kiln fires at 1220 degrees, and needs a night to cool. " * 9, source="Kiln")
    hub = make_hub(Says(useful, Item("Tomatoes prefer morning watering.", source="Garden")))
    for turns in range(5):
        assert cost(hub)["wasted"] == [], f"{turns} answers are too few to tell"
        hub.prefetch("How hot?")
        hub.turn(Turn("How hot?", "Fire it at 1220."))
        hub._meter.flush()
    report = cost(hub)
    assert [(each["source"], each["used"]) for each in report["sources"]] == [
        ("Kiln", 5),
        ("Garden", 0),
    ]
    assert [each["command"] for each in report["wasted"]] == ["memhub mute Garden"]
    muting.mute(hub, "Garden")
    assert cost(make_hub(Says()))["wasted"] == []


@pytest.mark.parametrize(
    ("passage", "message", "answer", "used"),
    [
        ("Mia is allergic to sesame.", "A dip?", "Try hummus, but leave out the sesame.", True),
        ("The garden hose is behind the shed.", "Garden ideas?", "A garden needs roses.", False),
        ("美咲はゴマのアレルギーがある", "お弁当の提案", "ゴマは避けましょう", True),
        ("美咲はゴマのアレルギーがある", "天気は", "明日は晴れです", False),
    ],
)
def test_an_answer_uses_a_passage_if_it_takes_words_from_it(passage, message, answer, used):
    assert looks_useful([Item(passage, score=0.6)], Turn(message, answer)) == used
    assert looks_useful([Item(passage, score=0.95)], Turn(message, answer))
    assert looks_useful([Item(passage, section="Pinned: Your notes")], Turn(message, answer))


def test_a_turn_that_asked_for_no_recall_still_pays_for_replay(make_hub):
    hub = make_hub(Says("Likes tea"))
    asked = {"role": "user", "api_content": "Hi <memory-context>## [says]\ntea</memory-context>"}
    answer, picture = {"role": "assistant"}, {"role": "user", "content": [{"type": "image"}]}
    hub.turn(Turn("", "A cat.", [asked, answer, picture, answer]))
    hub.stop()
    assert cost(hub)["plugins"]["says"]["replay"] == len("## [says]\ntea")


def test_a_trial_at_the_terminal_costs_nothing(make_hub, home):
    hub = make_hub(Says("Likes tea"), door="cli")
    hub.prefetch("x")
    hub.stop()
    assert (cost(hub)["chars"], cost_store.cost_file(home).exists()) == (0, False)


def test_the_record_is_bounded_in_age_and_in_rows(home, monkeypatch):
    monkeypatch.setattr(cost_store, "MAX_ROWS", 50)
    for age in (200, 91, 89, 0):
        with cost_store.open_store(home, date.today() - timedelta(age), write=True) as store:
            store.count("says", "blocks", age)
            for number in range(40):
                store.describe_part(part := f"{age} {number}", {part: 1})
                store.charge_sources("says", part, 1, is_new=True)
            store.prune()
    with closing(sqlite3.connect(cost_store.cost_file(home))) as db:
        assert db.execute("SELECT amount FROM counts").fetchall() == [(89,), (0,)]
        for table in ("parts", "sources"):
            assert db.execute(f"SELECT count(*) FROM {table}").fetchone() == (50,)


def test_a_damaged_record_costs_no_turn_and_is_named(make_hub, home):
    memhub.write_text(cost_store.cost_file(home), "not a database" * 100)
    hub = make_hub(Says("Likes tea"))
    assert "tea" in hub.prefetch("x").text
    hub.stop()
    with pytest.raises(memhub.MemhubError, match=r"cost\.db.*Delete it"):
        cost(hub)


def characters(request):
    tools = json.dumps(request.get("tools", []), separators=(",", ":"), ensure_ascii=False)
    return len(tools) + sum(len(message["content"] or "") for message in request["messages"])


BUILD = """
import __main__
options = {"platform": "cli", "enabled_toolsets": toolsets, "session_id": session}
agent.other = __main__.build_agent(agent.base_url, database, **options)
"""
SAY = """
history = database.get_messages_as_conversation(agent.other.session_id)
agent.other.run_conversation(message, conversation_history=history)
agent.other._memory_manager and agent.other._memory_manager.flush_pending(timeout=10)
"""


def received(chat, session, toolsets, *sittings):
    """The characters of a conversation's requests. Each sitting resumes it in a new agent."""
    requests = []
    for turns in sittings:
        chat.run(BUILD, session=session, toolsets=toolsets)
        for message, *calls in turns:
            chat.model.turn = ScriptedTurn(calls)
            chat._send("run", SAY, message=message)
            requests += chat.model.turn.requests
        chat.run("agent.other.shutdown_memory_provider([])")
    return sum(map(characters, requests))


@pytest.mark.hermes
@pytest.mark.recent_hermes
def test_cost_is_within_two_percent_of_what_the_model_received(home):
    call = ("memory", {"action": "remove", "target": "memory", "old_text": "no such entry"})
    first = [("How do I deploy the staging site?",), ("Tell me a joke", call, call)]
    resumed = [("How hot do I fire the kiln?", call), ("Thanks!",)]

    def converse(name):
        with_tools = received(chat, f"{name}-1", ["memory"], first, resumed)
        return with_tools + received(chat, f"{name}-2", ["todo"], first[:1])

    toys.example_home(home)
    (home / "memhub.json").write_text('{"embedding_model": ""}')
    Hub(home).collect("memhub_index", progress=lambda *step: None)
    with HermesChat(home) as chat:
        without = converse("a")
        activate(home)
        added = converse("b") - without
    report = cost(Hub(home))
    print(f"Counted {report['chars']:,} characters; the model received {added:,}.")
    assert report["chars"] == pytest.approx(added, rel=0.02)
    assert report["requests"] == 8
    assert all(report["plugins"]["mindpouch"][kind] for kind in KINDS)
