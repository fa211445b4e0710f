"""What leaves chat recall together with its source. All names and facts are invented."""

import json
import sys

import pytest

import memhub
from memhub import Item, Turn, Write, history
from memhub.manage.forget import apply
from memhub.manage.hubs import load_hub, started, terminal_session

DENTIST = "Who is my dentist?"


def recalled(hub, message):
    return hub.prefetch(message).text


def save(chats, session, tool, **arguments):
    call = {"id": "1", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    chats.say(session, None, "assistant", tool_calls=json.dumps([call]))


def test_the_reply_goes_with_the_message_and_telling_it_again_is_recalled(chats, start, home):
    told = "I was made redundant from Vexley today"
    chats.start("job", told, "Being let go by Vexley is hard.", "My kayak is yellow.", "Nice.")
    assert "let go" in recalled(start(), "Being let go by Vexley")
    apply(load_hub(home), terminal_session(home), "made redundant from Vexley")
    hub = start()
    assert recalled(hub, "Being let go by Vexley") == ""
    assert "yellow" in recalled(hub, "What colour is my kayak?")
    chats.start("again", told)
    assert told in recalled(hub, "When was I made redundant?")


@pytest.mark.parametrize(
    ("write", "session", "is_gone"),
    [
        (Write("remove", "user", "", "Okafor"), {}, True),
        (Write("replace", "user", "Dentist is Dr Lee", "Okafor"), {}, False),
        (Write("remove", "user", "", "Okafor", {"write_origin": "background_review"}), {}, False),
        (Write("remove", "user", "", "Okafor"), {"platform": "discord", "user_id": "7"}, False),
    ],
)
def test_only_an_owners_removal_takes_the_sentence_that_the_entry_came_from(
    chats, start, user, write, session, is_gone
):
    chats.start("teeth", "My dentist is Dr Okafor. My kayak is yellow.")
    save(chats, "teeth", "memory", action="add", content="Dentist is Dr Okafor")
    chats.start("news", "Dr Okafor the dentist moved his surgery to Leeds.")
    user.save("Dentist is Dr Okafor")
    assert start().flush()
    hub = start(**session)
    user.save(write.content)
    hub.write(write)
    later = start()
    assert ("My dentist is" not in recalled(later, DENTIST)) == is_gone
    assert "yellow" in recalled(later, "What colour is my kayak?")
    assert "Leeds" in recalled(later, "Where did the surgery move to?")


class Notes:
    private = True
    hidden = ()

    @memhub.hookimpl
    def memhub_prefetch(self, query):
        return [Item("> Perpetua", "Will.md", source="Will.md")] if query == "The will?" else []

    @memhub.hookimpl
    def memhub_hidden(self, sources):
        return set(sources).intersection(self.hidden)


@pytest.mark.parametrize("recorded_by", ["the hub", "Hermes"])
def test_a_reply_is_recalled_only_while_its_note_may_be(chats, start, make_hub, recorded_by):
    notes, reply = Notes(), "Your executor is Perpetua Lisle."
    chats.start("will")
    if recorded_by == "Hermes":
        block = "<memory-context>\n## [notes] Your notes\nWill.md (2025-01-01)\n> Perpetua"
        chats.say("will", "The will?", api_content=block)
    else:
        chats.say("will", "The will?")
        (hub := make_hub(notes, id="will")).prefetch("The will?")
        hub.turn(Turn("The will?", reply))
    chats.say("will", reply, "assistant")
    start()

    def is_shown(**settings):
        hub = make_hub("bridge", notes, settings=settings, door="cli")
        ways = [
            recalled(hub, "Who is my executor?"),
            hub.call("session_search", {"query": "executor"}),
        ]
        (answer,) = {"Perpetua" in text for text in ways}
        return answer

    assert is_shown()
    assert not is_shown(muted={"notes": ["Will.md"]})
    assert not is_shown(
        rules=[{"when": {"platform": "cli"}, "plugins": ["notes"], "access": "off"}]
    )
    notes.hidden = ["Will.md"]
    assert not is_shown()


def test_a_local_reply_that_quoted_a_direct_chat_stays_from_connected_agents(chats, start):
    direct = {"source": "telegram", "user_id": "42", "chat_type": "dm"}
    chats.start("bank", "My overdraft is 3,200 pounds.", **direct)
    question, reply = "How big is my overdraft?", "The overdraft stands at 3,200."
    hub = start(id="local")
    assert "3,200" in recalled(hub, question)
    hub.turn(Turn(question, reply))
    chats.start("local", question, reply)
    assert reply in recalled(start(), "What does the overdraft stand at?")
    agent = start(door="hook", platform="gemini")
    assert "3,200" not in recalled(agent, "What does the overdraft stand at?")


@pytest.mark.parametrize(
    ("tool", "arguments"), [("session_read", {"session_id": "bank"}), ("recent_sessions", {})]
)
def test_so_does_one_that_read_a_direct_chat_with_a_tool(chats, start, tool, arguments):
    direct = {"source": "telegram", "user_id": "42", "chat_type": "dm"}
    chats.run("DELETE FROM sessions")
    chats.start("bank", "My overdraft is 3,200 pounds.", **direct)
    question, reply = "Look it up", "The overdraft stands at 3,200."
    hub = start(id="local")
    assert "3,200" in hub.call(tool, arguments)
    hub.turn(Turn(question, reply))
    chats.start("local", question, reply)
    assert reply in start(door="cli").call("session_search", {"query": "overdraft"})
    agent = start(door="mcp", platform="gemini")
    assert "3,200" not in agent.call("session_search", {"query": "overdraft"})


def test_a_title_goes_with_the_opening_that_it_was_made_from(chats, start, home):
    chats.start("job", "I was made redundant. Any tips?", "Sorry.", title="Losing a job")
    chats.start("boat", "Hello", "Hi.", "I was made redundant", title="Kayak colours")
    apply(load_hub(home), terminal_session(home), "made redundant")
    hub = start(door="cli")
    shown = hub.call("recent_sessions", {"limit": 50})
    shown += hub.call("session_read", {"session_id": "job"})
    assert ("Losing" in shown, "Kayak colours" in shown) == (False, True)


def test_saving_an_answer_links_it_to_that_answer_and_not_to_a_stray_word(chats, start, home):
    saved = "The 9:05 train reaches Porto in three hours"
    said = ["My sister lives in Porto.", "Nice.", "How do I get there?"]
    chats.start("trip", *said, "The 9:05 to Porto takes three hours.", "Save that")
    save(chats, "trip", "mindpouch_remember", content=saved)
    history.withdraw(home, saved)
    left = start().call("session_read", {"session_id": "trip"})
    assert ("My sister" in left, "9:05" in left) == (True, False)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_chats_are_recalled_and_stay_forgotten_on_a_full_disk(chats, start, home):
    import resource

    chats.start("boat", "My kayak is yellow.", "Nice.", "My kayak is stolen.")
    apply(load_hub(home), terminal_session(home), "kayak is stolen")
    start().stop()
    chats.start("branch", "Hello", parent_session_id="boat")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        with started(load_hub(home)) as hub:
            block = recalled(hub, "Is my kayak yellow or stolen?")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert ("yellow" in block, "stolen" in block) == (True, False)


class Listener:
    def __init__(self):
        self.heard = []

    @memhub.hookimpl
    def memhub_turn(self, turn):
        self.heard.append(turn)

    @memhub.hookimpl
    def memhub_event(self, event):
        self.heard.append(event)


@pytest.mark.parametrize("how", ["erased", "hidden"])
def test_a_forgotten_turn_is_not_sent_to_plugins_again_in_the_transcript(
    chats, make_hub, home, how
):
    said = ["I was made redundant today", "Being let go is hard.", "My kayak is yellow.", "Nice."]
    chats.start("job", *said)
    roles = zip(["user", "assistant"] * 2, said, strict=True)
    messages = [{"role": role, "content": text} for role, text in roles]
    hub = make_hub("bridge", listener := Listener(), id="job")
    if how == "erased":
        apply(load_hub(home), terminal_session(home), "made redundant")
    else:
        hub.call("memhub_forget", {"text": "made redundant"})
        hub.turn(Turn("Forget that I was made redundant.", "Done."))
    hub.turn(Turn(*said[2:], messages))
    hub.event(memhub.Event("end", {"messages": messages}))
    assert hub.flush()
    heard = repr(listener.heard)
    assert (heard.count("kayak"), "redundant" in heard, "let go" in heard) == (3, False, False)


def test_an_owner_hides_and_restores_nothing_in_another_owners_chats(chats, start, make_hub):
    settings = {"owners": ["telegram:42", "telegram:7"]}
    question = "What colour is my kayak?"
    for user_id, colour in (("42", "yellow"), ("7", "green")):
        origin = {"source": "telegram", "user_id": user_id, "chat_type": "dm"}
        chats.start(f"boat-{user_id}", f"My kayak is {colour}.", **origin)
    start(settings)
    listener = Listener()
    first, second = (
        make_hub("bridge", listener, settings=settings, platform="telegram", chat_type="dm", **ids)
        for ids in ({"user_id": "42"}, {"user_id": "7"})
    )
    second.call("memhub_forget", {"text": "my kayak"})
    assert ("yellow" in recalled(first, question), recalled(second, question)) == (True, "")
    first.turn(Turn("I sold my kayak.", "Oh."))
    assert first.flush() and "I sold my kayak." in repr(listener.heard)

    undo = {"text": "my kayak", "undo": True}
    assert json.loads(first.call("memhub_forget", undo)) == {"restored": False}
    assert recalled(second, question) == ""
    assert json.loads(second.call("memhub_forget", undo)) == {"restored": True}
    assert "green" in recalled(second, question)


def test_what_an_owner_hid_stays_hidden_from_them_once_they_are_named(make_hub):
    class Provider:
        private = True

        @memhub.hookimpl
        def memhub_prefetch(self):
            return [Item("The kayak is yellow.", audience=memhub.Audience("local"))]

    make_hub(Provider).call("memhub_forget", {"text": "kayak"})
    settings = {"owners": {"sam": ["telegram:42"], "kim": ["telegram:7"]}}
    direct = {"platform": "telegram", "user_id": "42", "chat_type": "dm"}
    for session in ({}, direct, {"door": "hook", "platform": "gemini"}):
        assert recalled(make_hub(Provider, settings=settings, **session), "Which boat?") == ""
