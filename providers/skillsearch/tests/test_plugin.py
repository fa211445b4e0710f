"""Settings, set-up, the tool, and living in someone else's process."""

import gc
import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

import memhub
from memhub.hub import Hub
from memhub.testing import check_plugin
from memhub_skillsearch.plugin import SkillSearch
from memhub_skillsearch.settings import CATALOG_TITLES, SkillSearchSettings
from toys import threads_left

TIDES = "Tide tables for ports and harbours."
ASK = "tide tables for Falmouth"


def load(home):
    return memhub.load_settings(SkillSearchSettings, home, "skillsearch")


def unstarted(home):
    return SkillSearch(load(home)[0], memhub.Host(home, home / "memhub/skillsearch"))


def test_the_plugin_keeps_the_contract(home, configure, write_skill):
    configure()
    write_skill("tides", TIDES)
    check_plugin("skillsearch", home, queries=[ASK])


def test_the_settings_file_of_version_1_opens(home):
    fixture = Path(__file__).parent / "fixtures/skillsearch.json"
    shutil.copy(fixture, home)
    settings, warnings = load(home)
    plain = {
        key: getattr(value, "get_secret_value", lambda v=value: v)() for key, value in settings
    }
    assert (plain, warnings) == (json.loads(fixture.read_text()), [])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("clawhub_endpoint", "catalog.test"),
        ("hub_endpoint", "https://me:sesame@catalog.test"),
        ("hub_api_key", "open\nsesame"),
        ("skills_dir", "C:\new\tools"),
        ("top_k", -1),
        ("timeout_s", 0),
        ("gate", "perhaps"),
    ],
)
def test_a_wrong_value_names_the_file_and_the_key(home, configure, key, value):
    configure(**{key: value})
    with pytest.raises(memhub.SettingsError, match=f"skillsearch.json: `{key}`: should") as caught:
        load(home)
    assert "sesame" not in str(caught.value)


def test_null_turns_a_catalog_off_and_a_final_slash_does_no_harm(home, configure):
    configure(hub_endpoint=None, clawhub_endpoint=" http://127.0.0.1:9/ ", model_api_key=None)
    assert load(home)[0].endpoints == {"clawhub_endpoint": "http://127.0.0.1:9"}


def test_set_up_says_what_catalogs_cost_and_defaults_to_no(home):
    [question] = unstarted(home).memhub_questions()
    assert (question.default, question.answered) == (False, False)
    assert "leave this machine" in question.prompt
    assert "two model calls" in question.prompt
    unstarted(home).memhub_setup({question.key: question.default})
    assert memhub.read_json(home / "skillsearch.json") == dict.fromkeys(CATALOG_TITLES, "")
    assert unstarted(home).memhub_questions()[0].answered


def test_set_up_can_turn_the_catalogs_on_and_off_again(home, configure):
    configure(top_k=1)
    for wanted, count in ((True, 3), (False, 0)):
        unstarted(home).memhub_setup({"catalogs": wanted})
        assert (len(load(home)[0].endpoints), load(home)[0].top_k) == (count, 1)
        assert unstarted(home).memhub_questions()[0].default is wanted


def test_set_up_leaves_a_catalog_that_the_user_chose(home):
    (home / "skillsearch.json").write_text('{"hub_endpoint": "http://127.0.0.1:9"}')
    assert "(ClawHub, skillhub.cn)" in unstarted(home).memhub_questions()[0].prompt
    for answer in (False, True):
        unstarted(home).memhub_setup({"catalogs": answer})
        assert load(home)[0].endpoints == {"hub_endpoint": "http://127.0.0.1:9"}


@pytest.mark.parametrize("door", ["cli", "mcp"])
def test_the_tool_finds_a_skill(start, write_skill, door):
    folder = write_skill("tides", TIDES, "Open the almanac.")
    hub = start(session={"door": door})
    [skill] = json.loads(hub.call("skillsearch_find", {"query": ASK}))["skills"]
    assert (skill["name"], skill["source"], skill["folder"]) == ("tides", "local", str(folder))
    assert skill["text"] == "Open the almanac."
    assert json.loads(hub.call("skillsearch_find", {"query": "knitting"})) == {"skills": []}
    assert "empty" in json.loads(hub.call("skillsearch_find", {"query": " "}))["error"]
    assert len(json.dumps(hub.tools())) < 500


def test_hermes_is_not_offered_the_tool(start):
    assert start().tools() == []


def test_two_profiles_share_neither_skills_nor_keys(
    tmp_path, configure, write_skill, evermind, model
):
    hubs = {}
    for name in ("ana", "bo"):
        write_skill("tides", TIDES, f"By {name}.", root=tmp_path / name / "skills")
        configure(evermind, home=tmp_path / name, hub_api_key=name, **model.settings)
        hubs[name] = Hub(tmp_path / name, sources={"skillsearch": SkillSearch})
        hubs[name].start(memhub.Session(tmp_path / name))
    empty = {"status": 0, "result": {"items": []}}
    evermind.faults["skills"] = (200, empty, {"Set-Cookie": "who=ana"})
    for name, hub in hubs.items():
        text = hub.prefetch(ASK).text
        hub.stop()
        assert (text.count("By "), f"By {name}." in text) == (1, True)
    sent = [
        (each.headers["Authorization"], each.headers.get("Cookie")) for each in evermind.requests
    ]
    assert sent == [("Bearer ana", None), ("Bearer bo", None)]


@pytest.mark.skipif(sys.platform == "win32", reason="counts file descriptors")
@pytest.mark.stress
def test_dropped_hubs_leave_no_threads_or_files(home, configure, write_skill, clawhub, model):
    write_skill("tide-clock", TIDES)
    clawhub.publish()
    configure(clawhub, **model.settings)
    (home / "memhub.json").write_text('{"embedding_model": ""}')
    gc.collect()
    threads, files = set(threading.enumerate()), psutil.Process().num_fds()
    for number in range(200):
        hub = Hub(home, sources={"skillsearch": SkillSearch})
        hub.start(memhub.Session(home))
        if number % 10 == 0:
            assert hub.prefetch(ASK).text.count("### Skill:") == 2
    del hub
    assert threads_left(threads) == []
    gc.collect()
    assert psutil.Process().num_fds() <= files


def test_a_short_process_imports_little_and_exits_behind_a_hung_catalog(
    home, configure, write_skill, clawhub, model
):
    write_skill("tides", TIDES, "Open the almanac.")
    clawhub.faults["search"] = "hang"
    configure(clawhub, timeout_s=3, **model.settings)
    script = (
        "import sys, memhub_skillsearch.plugin\n"
        "assert not {'httpx', 'numpy', 'memhub.search'} & set(sys.modules)\n"
        "from memhub.cli import main; main()"
    )
    command = [sys.executable, "-c", script, "--home", home, "prefetch", ASK]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    assert "Open the almanac." in done.stdout


def test_a_slip_in_switching_a_catalog_off_does_not_leave_it_on(home):
    (home / "skillsearch.json").write_text('{"skillhub_endpoint": ""}')
    with pytest.raises(memhub.SettingsError, match="Did you mean `skillhub_cn_endpoint`"):
        load(home)
