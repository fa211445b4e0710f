"""Muting and `why`, with Mindpouch and skillsearch on the example home."""

import json

import pytest

import memhub
import toys
from memhub.manage import muting, why
from memhub.manage.cost import cost

RAKU = "How long do raku pots cool in the sawdust bin?"
DEPLOY = "How do I deploy the staging site?"
NOTES = {
    "Raku.md": "Raku pots cool in the sawdust bin for an hour. See [[Tongs]].",
    "Tongs.md": "The long steel pair hangs by the door, beside the leather gloves.",
    "Diary.md": "---\nprivate: true\n---\nRaku pots cool.",
    "Old/Firing.md": "Raku pots cool.",
    "People/Priya Raman.md": "---\naliases: [Pree]\nnickname: Pip\n---\nShe drinks masala chai.",
    "Scan.png": "Raku pots cool.",
    "Binary.md": "\0",
    "Mindpouch/Notes/Dropped.md": "---\nstatus: discarded\n---\nRaku pots cool.",
}


@pytest.fixture
def hub(home, make_hub):
    toys.example_home(home)
    for path, text in NOTES.items():
        memhub.write_text(home / "vault" / path, text)
    memhub.update_json(home / "mindpouch/config.json", {"exclude": ["Old"]})
    (home / "config.yaml").write_text("skills: {disabled: [renew-certificate]}")
    hub = make_hub("mindpouch", "skillsearch", door="cli")
    hub.collect("memhub_index", progress=lambda *step: None)
    return hub


def test_a_muted_note_comes_in_by_no_route_and_tools_still_find_it(hub, home):
    hub.call("mindpouch_relate", {"source": "Raku", "target": "Tongs", "type": "needs"})
    hub.call("mindpouch_relate", {"source": "Raku", "target": "Kiln", "type": "uses"})
    hub.call("mindpouch_ask", {"question": "Do raku pots cool?"})
    before = hub.prefetch(RAKU).text
    assert all(part in before for part in ("leather", "—needs→", "—uses→", "wanted to find out"))
    muting.mute(hub, "tongs")
    assert "Tongs.md" not in hub.prefetch(RAKU).text
    muting.mute(hub, "Mindpouch")
    assert not any(part in hub.prefetch(RAKU).text for part in ("→", "wanted to find out"))
    muting.mute(hub, str(home / "vault/Raku.md"))
    assert "Raku" not in hub.prefetch(RAKU).text
    for tool in ("mindpouch_recall", "mindpouch_search"):
        assert "sawdust bin" in hub.call(tool, {"query": RAKU})
    assert (home / "vault/Raku.md").read_text() == NOTES["Raku.md"]


def test_a_muted_skill_is_not_injected_and_the_tool_still_finds_it(hub, home):
    assert "deploy-site" in hub.prefetch(DEPLOY).text
    muted = muting.mute(hub, str(home / "skills/deploy-site"))
    assert muted == muting.Mute("skillsearch", "deploy-site")
    assert "deploy-site" not in hub.prefetch(DEPLOY).text
    found = json.loads(hub.call("skillsearch_find", {"query": DEPLOY}))
    assert found["skills"][0]["name"] == "deploy-site"


def test_why_names_what_kept_a_note_or_skill_out(hub):
    hub.prefetch(RAKU)
    for name, verdict, detail in [
        ("Raku", "injected", ""),
        ("Tomatoes", "too weak", ""),
        ("Diary", "hidden", "private"),
        ("Old/Firing.md", "hidden", "`exclude`"),
        ("Dropped", "hidden", "discarded"),
        ("Scan", "not indexed", "Markdown"),
        ("Binary", "not indexed", "not text"),
        ("restore-database", "too weak", ""),
        ("renew-certificate", "hidden", "config.yaml"),
    ]:
        found = why.about(hub, name)
        assert (found["turns"][0]["verdict"], detail in found["detail"]) == (verdict, True), found


def test_the_list_of_what_is_known_does_not_count_what_was_forgotten(hub):
    for fact in ("Keeps bees.", "The bike lock code is 4821."):
        hub.call("mindpouch_remember", {"content": fact})
    hub.call("memhub_forget", {"text": "bike lock code"})
    block = hub.prefetch("What do you know about me?").text
    assert "Keeps bees." in block
    assert "4821" not in block and "2 in all" not in block


def test_cost_does_not_name_a_note_that_was_forgotten(hub):
    hub.call("mindpouch_remember", {"content": "The bike lock code is 4821."})
    assert "4821" in hub.prefetch("What is the bike lock code?").text
    hub.call("memhub_forget", {"text": "bike lock code"})
    hub.stop()
    assert "bike" not in json.dumps(cost(hub))


@pytest.mark.parametrize("name", ["Priya", "pree", "Pip", "Priya Raman"])
def test_a_note_is_found_by_its_alias_or_first_name(hub, name):
    found = why.about(hub, name)
    assert (found["source"], found["state"]) == ("People/Priya Raman.md", "indexed")
