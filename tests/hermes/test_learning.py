import threading
import time
from datetime import date

import pytest

from memhub.hermes import learning
from memhub.hermes.provider import MemhubProvider
from memhub.manage.learn.status import usage
from scripted_hermes import HermesChat, activate


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_idle():
    return not any(thread.name == "memhub:learn" for thread in threading.enumerate())


@pytest.fixture
def provider(learner, monkeypatch):
    monkeypatch.setattr(learning, "AFTER_START_S", 0)
    monkeypatch.setitem(learning.QUIET_AFTER_S, "chat ended", 0)
    monkeypatch.setitem(learning.PAUSE_S, "turn ended", 0)
    yield (provider := MemhubProvider())
    provider.shutdown()
    wait_for(is_idle)


def test_without_consent_no_thread_starts(learner, provider):
    provider.initialize("a", hermes_home=str(learner.home))
    provider.on_turn_start(1, "I keep bees")
    assert is_idle()
    assert not (learner.home / "memhub/learning.db").exists()


def test_the_job_gives_way_to_a_turn_and_reads_its_chat_only_once_it_is_quiet(learner, provider):
    learner.set(learn_cues=True)
    learner.set_vault(auto_capture=True)
    learner.write({f"Item{n}.md": f"The shelf holds {n} jars." for n in range(10)})
    model, in_turn = learner.model, threading.Event()
    model.replies.append(lambda request: in_turn.wait(60) and model.answer(request))
    provider.initialize("a", hermes_home=str(learner.home))
    wait_for(lambda: model.requests)
    learner.says("a", "I keep bees", cues=["where to buy honey jars"])
    provider.on_turn_start(1, "I keep bees")
    provider.prefetch("I keep bees")  # It returns while the model is still answering.
    in_turn.set()
    wait_for(lambda: usage(learner.home, date.min))
    assert (len(model.requests), learner.cues()) == (1, [])
    provider.sync_turn("I keep bees", "Noted.")
    wait_for(lambda: len(learner.cues()) == 10)
    assert "bees" not in model.sent
    provider.on_session_end([])
    wait_for(is_idle)
    assert list(learner.facts()) == ["I keep bees."]


@pytest.mark.hermes
@pytest.mark.recent_hermes
def test_an_allergy_mentioned_in_passing_comes_up_at_a_recipe_in_a_new_chat(learner):
    """The model is Hermes's own, and the first process exits before it can learn."""
    learner.set(model=None)
    learner.set_vault(auto_capture=True)
    activate(learner.home)
    fact = {"fact": "I am allergic to sesame.", "cues": ["give me a recipe for a dip"]}
    learner.model.facts["I'm allergic to sesame"] = fact
    with HermesChat(learner.home, aux=learner.model.answer) as first:
        first.say("Turns out I'm allergic to sesame, so draft a note to move Friday's meeting.")
    with HermesChat(learner.home, aux=learner.model.answer) as second:
        wait_for(learner.cues)
        wait_for(lambda: not second.run(IS_LEARNING))
        context = second.say("Give me a recipe for a dip").context
    assert "> I am allergic to sesame." in context
    assert f"said in chat {first.session_id}: “I'm allergic to sesame”" in context


IS_LEARNING = "import threading; result = 'memhub:learn' in [t.name for t in threading.enumerate()]"
