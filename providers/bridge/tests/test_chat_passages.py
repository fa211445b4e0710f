"""Which passages of past chats are quoted. All that is said here is invented."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from memhub import search

MODEL = "Xenova/all-MiniLM-L6-v2"


def test_a_question_asked_again_recalls_its_answer_or_nothing(chats, start):
    chats.start("unanswered", "When does the ferry to Islay leave?")
    chats.start("unmarked", "when does the ferry to islay leave")
    chats.start("wordy", "Quick one, when does the ferry to Islay leave?")
    for message in ("When does the ferry to Islay leave?", "what time is the Islay ferry"):
        assert start().prefetch(message).text == ""
    assert start().prefetch("quick one: when does the ferry to Islay leave").text == ""
    chats.start("answered", "when does the ferry to islay leave", "At 09:45, from Kennacraig.")
    assert "09:45" in start().prefetch("When does the ferry to Islay leave?").text


def test_a_question_about_what_was_said_still_finds_the_statement(chats, start):
    chats.start("told", "I am allergic to sesame.")
    assert "User: I am allergic to sesame." in start().prefetch("Am I allergic to sesame?").text


def test_one_reply_is_quoted_and_only_its_part_that_matches(chats, start):
    filler = [f"Step {n}: " + "knead the dough and let it rest. " * 12 for n in range(4)]
    for name in ("first", "second"):
        advice = f"The {name} sourdough starter needs rye flour."
        chats.start(name, "Help me bake.", "\n\n".join([*filler[:3], advice, filler[3]]))
    text = start().prefetch("Which flour does the sourdough starter need?").text
    assert text.count("rye flour") == 1
    assert "Step 0" not in text and len(text) < 900


@pytest.mark.skipif(bool(search.model_problem(MODEL)), reason="needs the embedding model")
def test_a_standing_instruction_comes_up_when_a_request_falls_under_it(chats, start):
    rule = "Always give oven temperatures in Celsius when I ask about baking."
    chats.start("rule", f"My laptop charger broke on the train. {rule} See you later.")
    for number in range(60):
        chats.start(f"cake {number}", f"Cake number {number} was baked for the school fair.")
    hub = start({"embedding_model": MODEL})
    text = hub.prefetch("How do I bake a lemon cake?").text
    assert rule in text and "charger" not in text
    assert hub.prefetch("How do I renew a passport?").text == ""


@pytest.mark.parametrize(
    "message", ["Summarise yesterday's chats", "what did we talk about yesterday?"]
)
def test_a_request_for_some_days_chats_gets_each_of_them(chats, start, home, message):
    (home / "config.yaml").write_text("timezone: UTC")
    noon = datetime.now(UTC).replace(hour=12)
    for name, days in (("boiler", 1), ("ferry", 1), ("dentist", 9)):
        chats.time = (noon - timedelta(days)).timestamp()
        chats.start(name, f"I have booked the {name}.", "Good.", source="cli")
    chats.time = (noon - timedelta(1)).timestamp()
    chats.start("guest", "I have booked the midwife.", source="signal", user_id="7", chat_type="dm")
    text = start().prefetch(message).text
    assert "boiler" in text and "ferry" in text
    assert "dentist" not in text and "midwife" not in text
    assert "boiler" not in start().prefetch("What did we discuss about the ferry yesterday?").text


def test_days_follow_the_present_time_zone(chats, make_hub, start, home):
    (home / "config.yaml").write_text("timezone: UTC")
    chats.time = datetime(2025, 3, 5, 2, 30, tzinfo=UTC).timestamp()
    chats.start("late", "I have booked the ferry.")
    start().stop()
    (home / "config.yaml").write_text("timezone: America/Denver")
    text = make_hub("bridge").prefetch("What did I do on 4 March 2025?").text
    assert "2025-03-04 19:30, cli chat late\nUser: I have booked the ferry." in text


def test_a_chat_that_is_only_named_says_what_it_was_about(chats, start, monkeypatch):
    chats.start("flat", "Our landlord is called Ottoline Varga, and lives next door.")
    score = search.score

    def doubtful(*arguments, **options):
        return [replace(match, score=0.45) for match in score(*arguments, **options)]

    monkeypatch.setattr(search, "score", doubtful)
    text = start().prefetch("What is our landlord called?").text
    assert 'cli chat flat ("User: Our landlord is called Ottoline' in text
    assert text.endswith("read it with session_read")


def test_the_current_fact_leads_and_the_outdated_one_is_marked(chats, start):
    chats.start("before", "Our rent is 900 pounds a month.")
    chats.time += 60 * 86_400
    chats.start("after", "Our rent is now 975 pounds a month.")
    text = start().prefetch("How much is our rent?").text
    assert (
        text.index("975") < text.index("(earlier: what was said on 2025-05-03") < text.index("900")
    )
