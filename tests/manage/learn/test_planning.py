"""What is sent to the model, and what never is."""

import os
from datetime import date, timedelta

import pytest

from memhub.manage.learn import consent

KEY = "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8bC0eF2hJ4"


def test_nothing_is_sent_in_the_background_without_a_yes(learner):
    learner.write({"Kiln.md": "Fired at cone 6."})
    learner.chat("a", "I keep bees")
    assert learner.background().requests == 0
    consent.answer(learner.hub(), False)
    assert learner.background().requests == 0
    assert consent.question(learner.hub()).answered


def test_a_yes_covers_only_later_chats_and_the_command_reads_the_rest(learner):
    learner.chat("old", "I play the oboe", days_ago=30)
    learner.chat("a", "I keep bees")
    assert "127.0.0.1" in consent.question(learner.hub()).prompt
    consent.answer(learner.hub(), True)
    learner.chat("a", "I grow leeks")
    assert learner.background(active={"a"}).requests == 0
    learner.background()
    assert ("leeks" in learner.model.sent, "bees" in learner.model.sent) == (True, False)
    learner.learn(since=date.today() - timedelta(7))
    assert ("bees" in learner.model.sent, "oboe" in learner.model.sent) == (True, False)
    assert learner.model.sent.count("leeks") == 1


def test_a_later_yes_does_not_cover_the_time_in_which_learning_was_off(learner):
    consent.answer(learner.hub(), True)
    consent.answer(learner.hub(), False)
    learner.chat("a", "I keep bees")
    consent.answer(learner.hub(), True)
    assert learner.background().requests == 0


def test_only_what_an_owner_typed_is_sent(learner):
    rule = {"when": {"platform": "discord"}, "access": "read"}
    learner.set(owners=["telegram:1", "discord:1"], rules=[rule])
    learner.chat("guest", "marker", source="telegram", user_id="2", chat_type="dm")
    learner.chat("group", "marker", source="telegram", user_id="1", chat_type="group")
    learner.chat("job", "marker", source="cron")
    learner.chat("read-only", "marker", source="discord", user_id="1", chat_type="dm")
    learner.chat(
        "own",
        f"I keep bees, token {KEY} <memory-context>marker</memory-context>",
        ("assistant", "marker"),
        ("tool", "marker"),
        '[Replying to: "marker"]\n\nI grow leeks',
        "Fix this:\n```\nmarker\n```\n> marker\nand answer this:\nFrom: Jo\nmarker",
    )
    learner.learn()
    assert all(word in learner.model.sent for word in ("bees", "leeks", "Fix this"))
    assert "marker" not in learner.model.sent
    assert KEY[4:20] not in learner.model.sent


def test_hidden_muted_and_search_only_notes_are_not_sent(learner):
    learner.set(muted={"mindpouch": ["Muted.md"]})
    learner.set_vault(exclude=["Excluded.md", "#secret"], search_only=["Archive.md"])
    secret = "The hives stand by the marker."
    learner.write(dict.fromkeys(["Muted.md", "Excluded.md", "Archive.md"], secret))
    learner.write({"A.md": f"---\nprivate: true\n---\n{secret}", "B.md": f"{secret} #secret"})
    learner.write({"Open.md": f"The hives need paint. %% marker %% {KEY}"})
    learner.says("a", "I sold the hives")
    assert set(learner.learn().kept) == {"facts", "changes", "cues"}
    assert "marker" not in learner.model.sent
    assert KEY[4:20] not in learner.model.sent


def test_the_newest_and_the_most_used_notes_come_first(learner):
    for number, word in enumerate(["kiln", "shed", "pond", "gate", "roof", "loft", "yard"]):
        learner.write({f"{word}.md": f"The {word} was mended in spring."})
        os.utime(learner.vault / f"{word}.md", (number, number))
    assert learner.recall("When was the kiln mended?", door="hermes")
    learner.learn()
    first = learner.model.requests[0]["messages"][1]["content"]
    assert ("yard" in first, "kiln" in first, "shed" in first) == (True, True, False)


NOT_TYPED = {
    "attached file": "[The user sent a text document: 'cv.txt'.]\n\n[Content of cv.txt]:\nmarker",
    "email that begins mid-way": "Some words. " * 400 + "\nFrom: Jo\n" + "A marker. " * 900,
    "long quoted reply": '[Replying to: "' + "A marker. " * 900 + '"]\n\nI keep bees',
    "joined messages": 'I keep bees\n\n[Replying to: "marker"]\n\nand hens',
    "goal": "[Continuing toward your standing goal]\nGoal: marker",
    "limit": "You've reached the maximum number of tool-calling iterations allowed. marker",
}


@pytest.mark.parametrize("message", NOT_TYPED.values(), ids=NOT_TYPED)
def test_what_hermes_or_a_paste_adds_to_a_message_is_not_sent(learner, message):
    learner.chat("a", message, "I grow leeks")
    learner.learn()
    assert ("leeks" in learner.model.sent, "marker" in learner.model.sent) == (True, False)
