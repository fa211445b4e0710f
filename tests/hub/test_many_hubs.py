"""A gateway runs many hubs in one process, and drops them without a word."""

import json
import threading

import pytest

import toys
from memhub import Event, Session, Turn, Write
from memhub.hub import Hub
from memhub.hub.plugins import discovery

QUESTION = "How do I deploy the staging site?"


def converse(home):
    hub = Hub(home, door="hermes", sources=discovery.installed() | {"keeps": toys.Keeps})
    hub.start(Session(home))
    hub.system_prompt()
    hub.event(Event("turn_start", {"number": 1, "message": QUESTION}))
    recall = hub.prefetch(QUESTION)
    hub.turn(Turn(QUESTION, "Like so."))
    return recall.text


@pytest.mark.stress
def test_two_hundred_dropped_hubs_leave_no_threads_or_open_files(home):
    toys.example_home(home)
    (home / "memhub.json").write_text('{"embedding_model": ""}')
    before = set(threading.enumerate())
    for _ in range(200):
        assert "## [mindpouch]" in converse(home)
    assert toys.threads_left(before) == []
    assert toys.files_open_in(home) == []


def make_profile(home, word):
    toys.example_home(home)
    (home / "memhub.json").write_text('{"embedding_model": ""}')
    (home / "vault/code.md").write_text(f"The shed gate password is {word}.")
    (home / "memories/MEMORY.md").write_text(f"The cat is called {word}.")
    (home / "skills/gate").mkdir()
    about = "Change the shed gate password"
    skill = f"---\nname: shed-gate-password\ndescription: {about}\n---\n{about}: ask {word}.\n"
    (home / "skills/gate/SKILL.md").write_text(skill)


def everything_said(home, hub_like):
    recalled = hub_like.prefetch("How do I change the shed gate password?")
    text = getattr(recalled, "text", recalled)
    assert "## [mindpouch]" in text
    assert "## [skillsearch]" in text
    return text + "".join(path.read_text() for path in (home / "vault").rglob("*.md"))


def test_two_profiles_in_one_process_never_see_each_others_data(tmp_path):
    hubs = {}
    for word in ("heron", "otter"):
        make_profile(tmp_path / word, f"xx{word}")
        hubs[word] = hub = Hub(tmp_path / word, door="hermes")
        hub.start(Session(hub.home))
        hub.write(Write("add", "user", f"Likes the xx{word}."))
    for word, other in (("heron", "otter"), ("otter", "heron")):
        hub = hubs[word]
        assert hub.flush()
        said = everything_said(hub.home, hub) + json.dumps(hub.call("read_memory"))
        assert f"Likes the xx{word}" in said
        assert f"xx{other}" not in said
        hub.stop()


@pytest.mark.hermes
@pytest.mark.recent_hermes
def test_a_provider_keeps_its_profile_on_threads_that_have_lost_it(tmp_path):
    from hermes_constants import reset_hermes_home_override, set_hermes_home_override

    from memhub.hermes.provider import MemhubProvider

    providers = {}
    for word in ("heron", "otter"):
        make_profile(tmp_path / word, f"xx{word}")
        token = set_hermes_home_override(tmp_path / word)
        providers[word] = provider = MemhubProvider()
        provider.get_tool_schemas()
        provider.initialize("s", hermes_home=str(tmp_path / word))
        reset_hermes_home_override(token)
    for word, other in (("heron", "otter"), ("otter", "heron")):
        said = everything_said(tmp_path / word, providers[word])
        assert (f"xx{word}" in said, f"xx{other}" in said) == (True, False)
        providers[word].shutdown()
