import itertools
import json
import subprocess
import sys
import threading
from contextvars import ContextVar
from dataclasses import replace

import pytest

import memhub
from memhub import Event, Item, Session
from memhub.hub import Hub
from memhub.manage.status import status
from toys import Says

pytestmark = pytest.mark.libraries

QUICK = {"plugins": {"stuck": {"deadline_s": 0.1}}}


def stuck_in(hook, release):
    def block(self):
        release.wait()

    return type("Stuck", (), {hook: memhub.hookimpl(block)})()


def problems(hub, name):
    return json.dumps(status(hub)["plugins"][name]["problems"])


def test_a_stuck_prefetch_costs_only_its_own_items_this_turn_and_the_next(make_hub, release):
    hub = make_hub(stuck_in("memhub_prefetch", release), Says("Tea, no sugar"), settings=QUICK)
    first, second = hub.prefetch("tea?"), hub.prefetch("tea?")
    assert "Tea, no sugar" in first.text
    assert "Tea, no sugar" in second.text
    assert [first.outcomes["stuck"].status, second.outcomes["stuck"].status] == ["late", "skipped"]
    assert "memhub disable stuck" in problems(hub, "stuck")


def test_a_late_plugin_is_asked_again_once_its_call_returns(make_hub, release):
    hub = make_hub(stuck_in("memhub_prefetch", release), settings=QUICK)
    assert hub.prefetch("tea?").outcomes["stuck"].status == "late"
    release.set()
    hub.plugins["stuck"].overdue["memhub_prefetch"].wait(None)
    hub.plugins["stuck"].deadline_s = 30
    assert hub.prefetch("tea?").outcomes["stuck"].status == "silent"


def test_plugins_are_asked_side_by_side(make_hub):
    together = threading.Barrier(3, timeout=5)

    class Meets:
        @memhub.hookimpl
        def memhub_prefetch(self):
            yield f"arrival {together.wait()}"

    assert make_hub(dict.fromkeys("abc", Meets)).prefetch("x").text.count("arrival") == 3


@pytest.mark.parametrize("error", [RuntimeError("boom"), SystemExit(3), KeyboardInterrupt()])
@pytest.mark.parametrize("hook", ["memhub_start", "memhub_prefetch"])
def test_a_plugin_that_raises_or_exits_is_contained_and_named(make_hub, hook, error):
    def fail(self):
        raise error

    hooks = {"memhub_prefetch": memhub.hookimpl(lambda self: "mine"), hook: memhub.hookimpl(fail)}
    hub = make_hub(type("Bad", (), hooks), Says("fine"))
    assert hub.prefetch("x").text == "## [says]\nfine"
    assert type(error).__name__ in problems(hub, "bad")


@pytest.mark.parametrize("answer", [42, [{"text": "x"}], [Item(None)], [Item("x", position="1")]])
def test_an_answer_of_the_wrong_kind_costs_only_that_plugin(make_hub, answer):
    class Odd:
        @memhub.hookimpl
        def memhub_prefetch(self):
            return [Item("first"), *answer] if isinstance(answer, list) else answer

    recall = make_hub(Odd, Says("fine")).prefetch("x")
    assert recall.text == "## [says]\nfine"
    assert recall.outcomes["odd"].status == "failed"


def test_a_late_start_goes_on_and_the_plugin_joins_when_ready(make_hub, release):
    class Stuck(Says):
        @memhub.hookimpl
        def memhub_start(self):
            release.wait()

    hub = make_hub(Stuck("late fact"), Says("fine"), settings=QUICK)
    assert hub.prefetch("x").text == "## [says]\nfine"
    release.set()
    hub.plugins["stuck"].overdue["memhub_prefetch"].wait(None)
    hub.plugins["stuck"].deadline_s = 30
    assert "late fact" in hub.prefetch("x").text


def test_the_first_prefetch_comes_after_the_start_and_the_turns_announcement(make_hub):
    go = threading.Event()

    class Orderly:
        heard = ()

        @memhub.hookimpl
        def memhub_start(self):
            go.wait()
            self.heard += ("start",)

        @memhub.hookimpl
        def memhub_event(self, event):
            if event.kind == "turn_start":
                self.heard += (event.kind,)

        @memhub.hookimpl
        def memhub_prefetch(self):
            return " ".join(self.heard)

    hub = make_hub(Orderly)
    hub.event(Event("turn_start", {"number": 1, "message": "x"}))
    threading.Timer(0.05, go.set).start()
    assert hub.prefetch("x").text.endswith("start turn_start")


BLOCKS_FOR_EVER = """
import json, pathlib, sys, threading
import memhub
from memhub.hub import Hub

def block(self):
    threading.Event().wait()

class InStart:
    memhub_start = memhub.hookimpl(block)

class InStop:
    memhub_stop = memhub_turn = memhub_system_prompt = memhub.hookimpl(block)

    @memhub.hookimpl
    def memhub_tools(self):
        return [memhub.Tool("hang", "Hangs.", {"type": "object"}, lambda *_: block(self))]

home = pathlib.Path(sys.argv[1])
hub = Hub(home, sources={"in_start": InStart, "in_stop": InStop})
hub.start(memhub.Session(home))
hub.system_prompt()
hub.turn(memhub.Turn("a", "b"))
print(hub.call("hang"))
hub.stop()
"""


def test_with_plugins_stuck_in_start_a_tool_and_stop_the_process_still_exits(home):
    (home / "memhub.json").write_text('{"deadline_s": 0.1}')
    output = subprocess.check_output([sys.executable, "-c", BLOCKS_FOR_EVER, home], timeout=60)
    assert "tool_deadline_s" in json.loads(output)["error"]


def test_a_wrapper_sees_every_other_plugins_items_as_lists(make_hub):
    class Shouts:
        @memhub.hookimpl(wrapper=True)
        def memhub_prefetch(self):
            results = yield
            return [[replace(item, text=item.text.upper()) for item in each] for each in results]

    class Generates:
        @memhub.hookimpl
        def memhub_prefetch(self):
            yield "lazy"

    recall = make_hub(Says(Item("eager")), Shouts, Generates).prefetch("x")
    assert recall.text == "## [says]\nEAGER\n\n## [generates]\nLAZY"
    assert "shouts" not in recall.outcomes


def test_hooks_run_in_the_context_that_the_hub_was_started_in(home):
    profile = ContextVar("profile", default="lost")

    class Reads:
        @memhub.hookimpl
        def memhub_prefetch(self):
            return profile.get()

    hub = Hub(home, sources={"reads": Reads})
    token = profile.set("work")
    hub.start(Session(home))
    profile.reset(token)
    assert hub.prefetch("x").text.endswith("work")


def test_an_enormous_message_is_refused_without_asking_anyone(make_hub):
    recall = make_hub(Says("fact")).prefetch("word " * 1_000_000)
    assert (recall.text, recall.outcomes) == ("", {})
    assert "200,000 characters" in recall.refusal


def test_system_prompt_and_compression_texts_are_joined_without_fences(make_hub):
    class Talks:
        @memhub.hookimpl
        def memhub_system_prompt(self, session):
            return f"<memory-context>On {session.platform}."

        @memhub.hookimpl
        def memhub_compress(self, messages):
            return f"Keep {messages[0]}."

    hub = make_hub({"a": Talks, "b": Talks})
    assert hub.system_prompt() == "On cli.\n\nOn cli."
    kept = hub.compress([{"content": "hi", "api_content": "hi and more"}])
    assert kept == "Keep {'content': 'hi'}.\n\nKeep {'content': 'hi'}."


def test_one_long_compression_text_leaves_room_for_the_others(make_hub):
    class Keeper:
        def __init__(self, text):
            self.text = text

        @memhub.hookimpl
        def memhub_compress(self):
            return self.text

    kept = make_hub({"a": Keeper("long " * 5000), "b": Keeper("The code is 4417.")}).compress([])
    assert kept.endswith("The code is 4417.")
    assert 5900 < len(kept) <= 6000


def test_a_huge_item_goes_in_cut_or_not_at_all(make_hub):
    huge = "A line.\n" * 500_000
    text = make_hub({"a": Says(huge), "b": Says(Item(f"Whole.\n{huge}"))}).prefetch("x").text
    assert text.endswith("A line.\n[cut to fit]")
    assert "Whole." not in text


def test_an_endless_generator_is_read_only_up_to_the_limit(make_hub):
    class Endless:
        @memhub.hookimpl
        def memhub_prefetch(self):
            return (f"Fact {number}" for number in itertools.count())

    outcome = make_hub(Endless).prefetch("x").outcomes["endless"]
    assert outcome.notes == ["Only the first 1,000 of its items were read."]


def test_in_hermes_no_setting_lets_a_plugin_cost_the_whole_block(home):
    class Clock:
        @memhub.hookimpl
        def memhub_prefetch(self, deadline):
            self.remaining = deadline.remaining

    clock = Clock()
    hub = Hub(home, door="hermes", sources={"clock": clock}, overrides={"deadline_s": 60})
    hub.start(memhub.Session(home))
    hub.prefetch("x")
    hub.stop()
    assert clock.remaining <= 7.5
