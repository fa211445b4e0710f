import json
import os
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

import memhub
from memhub.manage import cost, status
from memhub.manage.learn import job


def notes(count):
    return {f"Item{n:04}.md": f"The shelf holds {n} jars." for n in range(count)}


def problems(learner):
    return " ".join(f"{p['message']} {p['cure']}" for p in status.status(learner.hub())["problems"])


def test_five_notes_share_a_request_and_a_second_run_takes_none(learner):
    learner.write(notes(20))
    assert learner.learn().requests == 4
    assert len(learner.cues()) == 20
    assert learner.learn().requests == 0
    assert set(learner.model.keys) == {"Bearer k-1"}


def test_a_preview_counts_what_is_then_sent_and_sends_nothing(learner):
    learner.write(notes(7))
    learner.chat("a", "Plan a trip to Oslo", "And to Bergen")
    facts, cues = job.preview(learner.hub())["due"]
    assert (facts["messages"], cues["documents"], cues["requests"]) == (2, 7, 2)
    assert not learner.model.requests
    learner.learn()
    sent = (each["content"] for request in learner.model.requests for each in request["messages"])
    assert sum(map(len, sent)) == facts["chars"] + cues["chars"]


@pytest.mark.parametrize("failure", [500, 401, (307, {"Location": "/elsewhere"})])
def test_three_failures_stop_the_run_and_the_next_run_resumes(learner, failure):
    learner.write(notes(30))
    learner.model.replies += [learner.model.answer, *[failure] * 3]
    assert "failed: HTTP" in learner.learn().stopped
    assert len(learner.model.requests) == 4
    assert (learner.learn().requests, len(learner.cues())) == (5, 30)


def test_after_a_failure_the_background_job_pauses_and_status_says_why(learner):
    learner.set(learn_cues=True)
    learner.write(notes(1))
    learner.model.replies.append(401)
    learner.background()
    assert learner.background().stopped
    assert len(learner.model.requests) == 1
    assert "HTTP 401" in problems(learner)


def test_a_short_rate_limit_is_waited_out(learner, monkeypatch):
    waits = []
    monkeypatch.setattr(job, "time", SimpleNamespace(time=time.time, sleep=waits.append))
    learner.write(notes(1))
    learner.model.replies.append((429, {"Retry-After": 30}))
    report = learner.learn()
    assert 25 < max(waits) <= 30
    assert (report.failed, report.failures, len(learner.cues())) == (0, [], 1)


def test_repeated_rate_limits_do_not_blame_the_settings(learner):
    learner.write(notes(1))
    learner.model.replies += [(429, {"Retry-After": 0})] * 3
    assert learner.learn().stopped.endswith("HTTP 429. Try again later.")


def test_a_long_rate_limit_binds_later_runs_too(learner):
    learner.write(notes(10))
    learner.model.replies.append((503, {"Retry-After": 7200}))
    assert "120 min" in learner.learn().stopped
    assert learner.learn().stopped
    assert len(learner.model.requests) == 1


UNUSABLE = {
    "prose": "Sure! Here are some cues.",
    "truncated": '{"cues": [{"document": 1, "quote": "shelf", "messages": ["where are the ja',
    "no list": '{"cues": "none"}',
    "wrong types": '{"cues": [7, null, {"document": "1", "quote": [], "messages": {}}]}',
    "no such document": '{"cues": [{"document": 0, "quote": "shelf", "messages": ["any jam"]}]}',
    "made-up quote": '{"cues": [{"document": 1, "quote": "cellar", "messages": ["any jam"]}]}',
    "deep": '{"cues": ' + "[" * 30_000,
}


@pytest.mark.parametrize("answer", UNUSABLE.values(), ids=UNUSABLE)
def test_a_model_whose_answers_mostly_fail_is_stopped_until_the_person_acts(learner, answer):
    learner.set(learn_cues=True)
    learner.write(notes(25))
    learner.model.replies += [answer] * 3
    learner.background()
    learner.background()
    assert (len(learner.model.requests), learner.cues()) == (3, [])
    assert "Most answers of m at" in problems(learner)
    assert learner.learn().requests == 5
    assert "Most answers" not in problems(learner)


@pytest.mark.parametrize("content", [None, ["text"], [{"text": None}]])
def test_an_answer_without_text_fails_and_its_tokens_count(learner, content):
    learner.write(notes(1))
    learner.model.replies.append(content)
    report = learner.learn()
    assert (report.failed, report.tokens) == (1, 1000)


def test_a_request_that_failed_twice_is_left_for_another_model(learner):
    learner.write(notes(1))
    learner.model.replies += ["I cannot help with that.", 400]
    assert [learner.learn().failed for _ in range(3)] == [1, 1, 0]
    learner.set(model={"name": "stronger"})
    assert learner.learn().requests == 1


def test_the_daily_cap_binds_only_the_background_job_and_cost_shows_all(learner):
    learner.set(learn_cues=True, learn_tokens_per_day=2000)
    learner.write(notes(20))
    report = learner.background()
    assert (report.requests, "learn_tokens_per_day" in report.stopped) == (2, True)
    assert learner.background().requests == 0
    assert learner.learn().requests == 2
    assert "Learning used 4,000 tokens in 4 requests" in cost.summary(cost.cost(learner.hub()))


def test_a_second_process_waits_its_turn_and_resumes_after_a_kill(learner, release):
    learner.write(notes(15))
    asked = threading.Event()
    learner.model.replies += [learner.model.answer, lambda _: (asked.set(), release.wait(), 500)[2]]
    with subprocess.Popen([sys.executable, "-m", "memhub", "learn", "--yes"]) as process:
        try:
            assert asked.wait(60)
            with pytest.raises(memhub.MemhubError, match="Another process is learning"):
                learner.learn()
        finally:
            process.kill()
    assert (learner.learn().requests, len(learner.cues())) == (2, 15)


def test_a_third_partys_plugin_learns_beside_a_broken_one(learner):
    places = []

    class Places:
        @memhub.hookimpl
        def memhub_learn(self, learning):
            for chat in learning.chats():
                data = {"typed": chat.messages}
                check = {"Oslo": "Oslo"}.get
                yield memhub.LearningTask(
                    "places", "List places.", data, check=check, save=places.extend, chat=chat
                )

    class Broken:
        @memhub.hookimpl
        def memhub_learn(self):
            raise RuntimeError("no")

    learner.sources = {"broken": Broken, "places": Places}
    learner.chat("a", "Plan a trip to Oslo")
    learner.model.replies.append(f"<think>hm</think>```{json.dumps({'places': ['Oslo', 'Rome']})}")
    report = learner.learn()
    assert (places, report.dropped) == (["Oslo"], 1)
    assert "broken" in report.problems[0]
    assert learner.learn().requests == 0


def test_a_misspelt_model_is_an_error_rather_than_a_reason_to_use_another(learner):
    (learner.home / "memhub.json").write_text('{"modle": {"base_url": "http://a", "name": "m"}}')
    assert "Did you mean `model`" in learner.hub().refusal


@pytest.mark.parametrize("way", ["private", "muted", "excluded"])
@pytest.mark.parametrize("run", ["learn", "background"])
def test_a_note_that_is_hidden_during_a_slow_run_is_not_sent(learner, monkeypatch, way, run):
    learner.set(learn_cues=True)
    learner.write({"Old.md": "A marker.", **notes(10)})
    os.utime(learner.vault / "Old.md", (1, 1))

    def hide_and_answer_an_hour_later(request):
        if way == "private":
            learner.write({"Old.md": "---\nprivate: true\n---\nA marker."})
        elif way == "muted":
            learner.set(muted={"mindpouch": ["Old.md"]})
        else:
            learner.set_vault(exclude=["Old.md"])
        later = SimpleNamespace(time=lambda: time.time() + 3600, sleep=time.sleep)
        monkeypatch.setattr(job, "time", later)
        return learner.model.answer(request)

    learner.model.replies.append(hide_and_answer_an_hour_later)
    while getattr(learner, run)().requests:
        pass
    assert ("marker" in learner.model.sent, len(learner.cues())) == (False, 10)
