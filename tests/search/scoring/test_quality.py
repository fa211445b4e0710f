"""A small model-labelled set, on which a broken ranker or gate fails."""

import json
from pathlib import Path

import pytest

from memhub import Turn
from memhub.search.scoring import ranking

pytestmark = pytest.mark.libraries

EXAMPLE = Path(__file__).parents[3] / "examples/home"
MESSAGES = json.loads(Path(__file__).with_name("messages.json").read_bytes())


def files_in(folder):
    found = (file for file in (EXAMPLE / folder).rglob("*.md") if "Mindpouch" not in file.parts)
    return {file.relative_to(EXAMPLE / folder): file.read_text(encoding="utf-8") for file in found}


def faults(hub):
    answerable = MESSAGES["answerable"].items()
    missed = [message for message, words in answerable if words not in hub.prefetch(message).text]
    return missed, [message for message in MESSAGES["unrelated"] if hub.prefetch(message).text]


def is_good(missed, intruded):
    return len(missed) <= 4 and len(intruded) <= 3


@pytest.fixture
def vault(serve, model):
    # With room for three passages, the answer is there only if it is ranked well.
    return serve(files_in("vault"), model, config={"recall_limit": 3})


def test_notes_answer_their_questions_and_no_others(vault):
    missed, intruded = faults(vault)
    assert is_good(missed, intruded), (missed, intruded)


@pytest.mark.parametrize("stage", ["rank", "gate"])
def test_the_set_catches_a_stage_whose_weights_are_reversed(vault, monkeypatch, stage):
    for weights in ranking.fitted().values():
        reversed_ = {name: -value for name, value in weights["passages"][stage].items()}
        monkeypatch.setitem(weights["passages"], stage, reversed_)
    assert not is_good(*faults(vault))


def test_a_follow_up_is_searched_with_the_exchange_before_it(serve, model):
    hub = serve(files_in("vault"), model)
    answered, intruded = 0, []
    for asked, answer, message, words in MESSAGES["follow_ups"]:
        hub.switch("new", {"reset": True})
        hub.turn(Turn(asked, answer))
        answered += words in hub.prefetch(message).text
        intruded += [each for each in MESSAGES["moved_on"] if hub.prefetch(each).text]
    assert answered >= len(MESSAGES["follow_ups"]) - 1
    assert intruded == []


def test_skills_answer_their_requests_and_no_others(serve, model):
    hub = serve(files_in("skills"), model, "skillsearch")
    wanted = MESSAGES["skills"].items()
    assert [message for message, name in wanted if name not in hub.prefetch(message).text] == []
    assert sum(bool(hub.prefetch(message).text) for message in MESSAGES["unrelated"]) <= 3


def test_the_account_shows_each_score_and_what_it_came_from(serve, model):
    recall = serve(files_in("vault"), model).prefetch("When do the backups run?")
    best = recall.as_json()["plugins"]["mindpouch"]["items"][0]
    assert best["score"] > 0.5
    assert "has backups" in best["basis"]
    assert ("meaning 0." in best["basis"]) is bool(model)
