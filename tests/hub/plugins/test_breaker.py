"""A plugin that keeps hanging or running late is paused, for all of a process's hubs."""

import json
import threading

import pytest

import memhub
from memhub import Event, Session, Turn
from memhub.hub import Hub
from memhub.hub.plugins import breaker, loading
from memhub.hub.writes.journal import Journal
from memhub.manage.status import status
from toys import Keeps, Says, threads_left

SETTINGS = {"plugins": {"slow": {"deadline_s": 0.3, "tool_deadline_s": 0.05}}}


class Service:
    """What every instance of a plugin talks to. While it is down, a call hangs."""

    def __init__(self, release):
        self.release, self.is_down, self.calls = release, True, 0

    def call(self):
        self.calls += 1
        if self.is_down:
            self.release.wait()

    def plugin(self, hook):
        service = self

        def call(self):
            service.call()

        class Slow(Keeps):
            @memhub.hookimpl
            def memhub_prefetch(self):
                return "slow fact"

            @memhub.hookimpl
            def memhub_system_prompt(self):
                return "slow prompt"

        return type("Slow", (Slow,), {hook: call if hook == "__init__" else memhub.hookimpl(call)})


@pytest.fixture
def service(release):
    return Service(release)


def chat(make_hub, plugin, number):
    who = {"platform": "telegram", "user_id": str(number), "chat_id": str(number)}
    hub = make_hub(plugin, Says("fine"), settings=SETTINGS, **who)
    hub.tools()
    hub.system_prompt()
    hub.event(Event("turn_start", {"number": 1, "message": "hello"}))
    assert "fine" in hub.prefetch("hello").text
    hub.turn(Turn("hello", "hi"))
    return hub


@pytest.mark.parametrize(
    ("hook", "calls"),
    [
        ("__init__", 1),
        ("memhub_unavailable", 1),
        ("memhub_tools", 1),
        ("memhub_start", 1),
        ("memhub_system_prompt", 1),
        ("memhub_prefetch", breaker.FAILURE_THRESHOLD),
    ],
)
def test_later_chats_neither_wait_nor_leave_threads(make_hub, service, monkeypatch, hook, calls):
    monkeypatch.setattr(loading, "LEAST_LOAD_S", 0)
    plugin = service.plugin(hook)
    for number in range(calls):
        chat(make_hub, plugin, number)
    before = set(threading.enumerate())
    for number in range(10, 20):
        chat(make_hub, plugin, number)
    assert service.calls == calls
    assert threads_left(before) == []


@pytest.mark.parametrize("hook", ["memhub_turn", "memhub_event"])
def test_a_hook_that_nobody_waits_for_is_paused_when_it_hangs(make_hub, service, home, hook):
    plugin = service.plugin(hook)
    for number in range(breaker.FAILURE_THRESHOLD):
        assert not chat(make_hub, plugin, number).flush(0.1)
    before, calls = set(threading.enumerate()), service.calls
    assert chat(make_hub, plugin, 10).flush()
    assert (service.calls, threads_left(before)) == (calls, [])
    assert hook != "memhub_turn" or len(Journal.of(home).rows()) == calls + 1


def test_a_chat_that_began_without_a_plugin_gets_it_back(make_hub, service, home, monkeypatch):
    plugin = service.plugin("memhub_start")
    chat(make_hub, plugin, 1)
    hub = chat(make_hub, plugin, 2)
    assert "paused, because memhub_start hangs" in json.dumps(status(hub))
    service.is_down = False
    monkeypatch.setattr(breaker, "FIRST_PAUSE_S", 0)
    assert hub.prefetch("a trial").outcomes["slow"].status == "skipped"
    hub.plugins["slow"].start.wait(None)
    assert "slow fact" in hub.prefetch("again").text
    assert hub.plugins["slow"].instance.wait_for(1)[0].user == "hello"
    assert "slow prompt" in chat(make_hub, plugin, 3).system_prompt()


def test_nobody_waits_for_a_plugin_that_is_always_just_late(make_hub, home, monkeypatch):
    class Slow:
        answer = threading.Semaphore(0)

        @memhub.hookimpl
        def memhub_prefetch(self):
            self.answer.acquire()
            return "slow fact"

    hub = make_hub(Slow, settings=SETTINGS)

    def turn():
        outcome = hub.prefetch("x").outcomes["slow"]
        if not (call := hub.plugins["slow"].overdue["memhub_prefetch"]).done():
            Slow.answer.release()
            call.wait(None)
        return outcome.status

    assert [turn() for _ in range(5)] == ["late"] * 3 + ["skipped"] * 2
    assert "keeps answering late. memhub will try it again" in json.dumps(status(hub))
    monkeypatch.setattr(breaker, "FIRST_PAUSE_S", 0)
    assert turn() == "skipped"  # The trial, which ends in time.
    Slow.answer.release()
    assert "slow fact" in hub.prefetch("x").text


def test_the_pause_doubles_with_each_failed_trial(monkeypatch):
    class Clock:
        now = 0.0
        monotonic = classmethod(lambda cls: cls.now)

    monkeypatch.setattr(breaker, "time", Clock)
    subject, trials = breaker.Breaker("memhub_prefetch"), []
    for second in range(4000):
        Clock.now = second
        if subject.allows():
            trials.append(second)
            subject.watch(memhub.Deadline(second - 1), lambda: None)
    assert trials == [0, 1, 2, 32, 92, 212, 452, 932, 1892, 2852, 3812]


def test_a_start_for_one_answer_leaves_the_backlog_alone(make_hub, home):
    class Down(Keeps):
        @memhub.hookimpl
        def memhub_start(self):
            raise ConnectionError

    make_hub({"a": Down}).turn(Turn("waiting", "ok"))
    hub = Hub(home, sources={"a": (behind := Keeps()), "b": (level := Keeps())})
    hub.start(Session(home), backlog=False)
    hub.turn(Turn("new", "ok"))
    hub.stop()
    assert (behind.asked, level.asked) == ([], ["new"])
    assert [row.change.user for row in Journal.of(home).rows()] == ["waiting", "new"]
