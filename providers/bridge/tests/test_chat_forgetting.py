"""What leaves chat recall together with its source. All names and facts are invented."""

import json

import pytest

import memhub
from memhub import Item, Turn, Write
from memhub.manage.forget import apply
from memhub.manage.hubs import load_hub, terminal_session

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
