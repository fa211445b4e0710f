"""Cues in a skill's frontmatter, and those that ship for Hermes's own skills."""

import json
from importlib.resources import files

import memhub
from memhub import search
from memhub_skillsearch import cues

SKILL = "---\nname: hue\ndescription: Drives a Philips bridge.\n{}---\nRun the command.\n"
CUE = "dim the kitchen lights"


def test_a_cue_in_the_frontmatter_finds_its_skill(start, home):
    memhub.write_text(home / "skills/hue/SKILL.md", SKILL.format(f"cues: [{CUE}]\n"))
    block = start().prefetch("please dim the lights in the kitchen").text
    assert ("hue" in block, "kitchen" in block) == (True, False)


def test_shipped_cues_serve_only_while_the_skill_is_unchanged(start, home, monkeypatch):
    text = SKILL.format("")
    monkeypatch.setattr(cues, "_by_digest", lambda: {search.text_digest(text): [CUE]})
    (file := home / "skills/hue/SKILL.md").parent.mkdir(parents=True)
    file.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert "hue" in start().prefetch(CUE).text
    memhub.write_text(file, text.replace("Run the command", "Play cards"))
    assert start().prefetch(CUE).text == ""


def test_the_shipped_cues_are_labelled_and_found_by_digest():
    shipped = json.loads(files("memhub_skillsearch").joinpath("cues.json").read_bytes())
    assert "model-written" in shipped["about"]
    assert all(
        cues.shipped_cues(s["digest"]) == s["cues"] != [] for s in shipped["skills"].values()
    )
