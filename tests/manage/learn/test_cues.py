import shutil

import pytest

from memhub.hub.plugins import discovery
from memhub.manage.hubs import started

CUE = "what can I take for a headache"


@pytest.fixture
def learned(learner):
    learner.write({"Medicines.md": "Warfarin, 5 mg daily.", "Shed.md": "The roof leaks."})
    learner.model.cues["Warfarin"] = [CUE]
    learner.learn()
    return learner


def test_cues_outlive_the_index_and_leave_the_note_alone(learned):
    for file in learned.home.glob("memhub/mindpouch/index.db*"):
        file.unlink()
    block = learned.recall(CUE)
    assert ("Warfarin" in block, "headache" in block) == (True, False)
    assert (learned.vault / "Medicines.md").read_text() == "Warfarin, 5 mg daily."
    assert learned.learn().requests == 0


def test_a_renamed_note_keeps_its_cues_and_an_edited_one_gets_new_ones(learned):
    (learned.vault / "Medicines.md").rename(learned.vault / "Pills.md")
    assert learned.learn().requests == 0
    learned.write({"Pills.md": "None any more."})
    assert learned.learn().requests == 1
    assert CUE not in learned.cues()


@pytest.mark.parametrize("how", ["private", "exclude", "delete"])
def test_hiding_a_note_removes_its_cues(learned, how):
    if how == "private":
        learned.write({"Medicines.md": "---\nprivate: true\n---\nWarfarin, 5 mg daily."})
    elif how == "exclude":
        learned.set_vault(exclude=["Medicines.md"])
    else:
        (learned.vault / "Medicines.md").unlink()
    assert not learned.recall(CUE)
    assert [cue for cue in learned.cues() if "Shed" not in cue] == []
    assert learned.cues()


def test_an_absent_disk_costs_no_cues(learned):
    shutil.rmtree(learned.vault)
    learned.vault.mkdir()
    learned.learn()
    assert CUE in learned.cues()


def test_junk_among_the_cues_is_dropped(learner):
    learner.write({f"{name}.md": "Warfarin, 5 mg daily." + name for name in "AB"})
    junk = ["thanks!", "[ ] ask him", "see https://a.test", "a\nb c", "x" * 200, "5 mg daily", 7]
    learner.model.cues["Warfarin"] = [*junk, "which fuel does the car take", CUE, CUE]
    learner.learn()
    assert learner.cues() == [CUE, CUE]


def test_a_cue_that_is_given_for_every_note_is_dropped_and_not_asked_for_again(learner):
    learner.write({f"{name}.md": f"Warfarin and {name}." for name in "ABC"})
    learner.model.cues["Warfarin"] = [CUE]
    learner.learn()
    assert (learner.cues(), learner.learn().requests) == ([], 0)


def test_skills_get_cues_unless_they_are_disabled(learner):
    for name, text in {"tides": "Look up tide tables.", "off": "A marker."}.items():
        (folder := learner.home / "skills" / name).mkdir(parents=True)
        (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {text}\n---\nSteps.")
    (learner.home / "config.yaml").write_text("skills: {disabled: ['off']}")
    learner.sources = {"skillsearch": discovery.installed()["skillsearch"]}
    learner.model.cues["tide tables"] = ["can we walk to the island at noon"]
    learner.learn()
    assert learner.cues("skillsearch") == ["can we walk to the island at noon"]
    assert "marker" not in learner.model.sent


@pytest.mark.parametrize("text", ["Warfarin", "take for a headache"])
def test_forgetting_removes_the_cues_that_hold_a_text_or_lead_to_it(learned, text):
    learned.forget(text)
    assert CUE not in learned.cues()
    assert not any(b"headache" in f.read_bytes() for f in learned.home.rglob("*") if f.is_file())
    learned.learn()
    assert CUE not in learned.cues()


def test_hiding_a_text_in_a_chat_removes_its_cues_and_keeps_it_from_the_model(learned):
    with started(learned.hub()) as hub:
        hub.call("memhub_forget", {"text": "Warfarin"})
    assert CUE not in learned.cues()
    assert learned.learn().requests == 0
