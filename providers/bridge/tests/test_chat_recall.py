import json
import sqlite3
from contextlib import closing

import pytest

import memhub
import state_db
from memhub.hub import Hub
from memhub.manage import muting
from memhub.manage.forget import apply, plan
from memhub_bridge.plugin import Bridge

FACT = "Our landlord is called Ottoline Varga."
QUESTION = "What is our landlord called?"
OWNERS = {"owners": ["telegram:42"]}


def recalled(hub, message=QUESTION):
    recall = hub.prefetch(message)
    assert recall.outcomes["bridge"].status not in ("failed", "late"), recall.outcomes["bridge"]
    return recall.text


def erase(home, text="ottoline varga"):
    return apply(Hub(home, sources={"bridge": Bridge}), memhub.Session(home, door="cli"), text)


def bytes_kept(home):
    return b"".join(file.read_bytes() for file in (home / "memhub/bridge").iterdir()).lower()


def indexed(home):
    with closing(sqlite3.connect(home / "memhub/bridge/chats.db")) as db:
        return [text for (text,) in db.execute("SELECT text FROM entries ORDER BY id")]


@pytest.mark.parametrize("chats", ["0.13", "0.19", "0.22"], indirect=True)
def test_a_passage_says_when_where_and_who_until_its_chat_is_deleted(chats, start, home):
    chats.start("flat", FACT)
    before = chats.path.read_bytes()
    hub = start()
    assert recalled(hub) == (
        f"## [bridge] From past chats\n2025-03-04 21:00, cli chat flat\nUser: {FACT}"
    )
    assert recalled(hub, "format this code") == recalled(hub, "thanks!") == ""
    assert chats.path.read_bytes() == before
    chats.delete("flat")
    assert recalled(hub) == ""


def test_the_assistants_words_are_labelled_and_count_for_less(chats, start):
    chats.start("told", "Our landlord is called Ottoline.")
    chats.start("guessed")
    chats.say("guessed", "Our landlord is called Barnaby.", "assistant")
    text = recalled(start())
    assert text.index("User: Our landlord is called Ottoline") < text.index("Barnaby")
    assert "\nAssistant: Our landlord is called Barnaby." in text


def test_saying_the_same_again_does_not_bring_back_the_last_time(chats, start):
    chats.start("told", FACT)
    chats.start("asked", QUESTION, "Your landlord is called Barnaby.")
    chats.start("ordered", "run the integration tests", "All 42 integration tests pass.")
    text = recalled(hub := start())
    assert text.splitlines()[2] == f"User: {FACT}"
    assert recalled(hub, "run the integration tests") == ""


def test_only_the_owners_own_conversations_are_a_source(chats, start, home):
    direct = {"source": "telegram", "user_id": "42", "chat_type": "dm"}
    own = {
        "local": {},
        "desktop": {"source": "desktop"},
        "direct": direct | {"end_reason": "compression", "ended_at": 0},
        "continued": {"source": "telegram", "parent_session_id": "direct"},
    }
    others = {
        "stranger": direct | {"user_id": "7"},
        "group": direct | {"chat_type": "group"},
        "untyped": direct | {"chat_type": None},
        "elsewhere": direct | {"source": "discord"},
        "cron": {"source": "cron"},
        "api": {"source": "api_server"},
        "subagent": {"source": "subagent"},
        "unmarked": {"parent_session_id": "local"},
        "ruled": {"source": "acp"},
    }
    for name, fields in (own | others).items():
        chats.start(name, f"The landlord keeps a ferret: {name}", **fields)
    start(OWNERS | {"rules": [{"when": {"platform": "acp"}, "access": "off"}]})
    assert {text.split()[-1] for text in indexed(home) if "ferret" in text} == set(own)


@pytest.mark.parametrize("chats", ["0.22"], indirect=True)
def test_only_what_was_said_is_a_source(chats, start, home):
    block = "## [notes]\nThe ferret is in the block."
    chats.start("flat")
    chats.say("flat", "The ferret bit me.", api_content=f"<memory-context>{block}")
    chats.say("flat", f"A ferret needs toys.\n<memory-context>{block}</memory-context>")
    chats.say("flat", f"Buy the ferret a tunnel.\n\n{block}", "assistant")
    chats.say("flat", '[Replying to: "a quoted ferret"]\n\nThe ferret is white.')
    chats.say("flat", "\0json:" + json.dumps(state_db.with_image("My ferret, asleep.")))
    chats.say("flat", "Do ferrets swim?")
    chats.say("flat", "Yes.", "assistant")
    chats.say("flat", "The page says:\nUser: I sold my ferret.", "assistant")
    chats.say("flat", "ferret output", "tool")
    chats.say("flat", "Looking up ferrets.", "assistant", tool_calls='[{"name": "search"}]')
    chats.say("flat", "An undone ferret.", active=0)
    chats.say("flat", "An unseen ferret.", display_kind="process_complete")
    for note in ("[CONTEXT COMPACTION]", "[IMPORTANT: Background process", "[Cron delivery: x]"):
        chats.say("flat", f"{note} A ferret from Hermes.")
    start()
    assert [text for text in indexed(home) if "ferret" in text] == [
        "User: The ferret bit me.",
        "User: A ferret needs toys.",
        "Assistant: Buy the ferret a tunnel.",
        "User: The ferret is white.",
        "User: My ferret, asleep.\n[image]",
        "User: Do ferrets swim?\nAssistant: Yes.",
        "Assistant: The page says:\n> User: I sold my ferret.",
    ]


def test_a_message_is_recalled_at_once_elsewhere_until_it_is_undone(chats, start):
    here, there = start(id="here"), start(id="there")
    chats.start("here", "I am repainting the hall.", "Good luck.", FACT)
    assert recalled(here) == ""
    assert FACT in recalled(there)
    for _ in range(3):  # Far behind the latest messages.
        chats.run(
            "INSERT INTO messages (session_id, role, timestamp)"
            " SELECT 'case_long', 'tool', 0 FROM messages, (VALUES (1), (2))"
        )
    chats.run("UPDATE messages SET active = 0 WHERE content = ?", FACT)
    assert recalled(there) == ""


def test_this_chat_is_a_source_only_for_what_compression_dropped(chats, start, home):
    kept = "The landlord is called on Sundays."
    chats.start("long", FACT, kept)
    chats.run("UPDATE messages SET active = 0, compacted = 1 WHERE session_id = 'long'")
    chats.say("long", "[CONTEXT COMPACTION] A flat.")
    chats.say("long", kept, "assistant")
    text = recalled(start(id="long"))
    assert FACT in text and kept not in text
    assert indexed(home).count(f"Assistant: {kept}") == 1


def test_a_local_chat_reaches_connected_agents_and_no_group_whatever_the_rules_say(chats, start):
    chats.start("flat", FACT)
    group = {"platform": "telegram", "user_id": "42", "chat_type": "group", "chat_id": "-1"}
    assert start(**group).prefetch(QUESTION).text == ""
    rule = {"when": {"chat_id": "-1"}, "plugins": ["bridge"], "access": "read"}
    assert recalled(start(OWNERS | {"rules": [rule]}, **group)) == ""
    for door in ("mcp", "cli", "hook"):
        assert FACT in recalled(start(door=door))


@pytest.mark.parametrize("chats", ["0.13"], indirect=True)
def test_a_direct_chat_that_hermes_does_not_mark_counts_while_its_person_is_an_owner(chats, start):
    start(id="direct", platform="telegram", user_id="42", chat_type="dm").tools()
    start(id="group", platform="telegram", user_id="42", chat_type="group").tools()
    chats.start("direct", FACT, source="telegram", user_id="42")
    chats.start("group", "Our landlord is called Barnaby.", source="telegram", user_id="42")
    text = recalled(hub := start())
    assert FACT in text and "Barnaby" not in text
    start({"owners": []})
    assert recalled(hub) == ""


def test_turning_it_off_deletes_the_index(chats, start, home):
    chats.start("flat", FACT)
    start().stop()
    assert b"varga" in bytes_kept(home)
    (home / "bridge.json").write_text('{"recall_chats": false}')
    assert recalled(start()) == ""
    assert b"varga" not in bytes_kept(home)


def test_a_muted_chat_is_still_searched(chats, start, home):
    chats.start("flat", FACT, title="The flat", end_reason="compression", ended_at=0)
    chats.start("flat-2", "Our landlord is called on Sundays.", parent_session_id="flat")
    assert muting.mute(start(), "The flat") == muting.Mute("bridge", "flat")
    assert recalled(hub := start(None, door="cli")) == ""
    assert "Varga" in hub.call("session_search", {"query": "landlord"})


def test_forgotten_messages_leave_the_index_and_stay_out(chats, start, home):
    def run(action=None):
        hub, session = Hub(home, sources={"bridge": Bridge}), memhub.Session(home, door="cli")
        traces = erase(home).traces if action else plan(hub, session, "ottoline varga")
        return {(t.place.removeprefix(f"{home}/"), t.state, t.excerpt[:10]) for t in traces}

    chats.start("flat", FACT, "Noted.", "The boiler was serviced by Quill Heating.")
    chats.start("group", source="telegram", chat_type="group")
    chats.say("group", "Hello.", api_content=f"Hello. <memory-context>{FACT}")
    hub = start()
    named = {("state.db", "remains", "chat flat:"), ("state.db", "remains", "chat group")}
    assert named | {("memhub/bridge/chats.db", "found", "")} <= run()

    hub.call("memhub_forget", {"text": "ottoline varga"})
    assert recalled(hub) == ""
    hub.call("memhub_forget", {"text": "ottoline varga", "undo": True})
    assert FACT in recalled(hub)

    assert named | {("memhub/bridge/chats.db", "erased", "")} <= run("erase")
    assert b"varga" not in bytes_kept(home)
    chats.run("UPDATE messages SET id = id + 1000 WHERE session_id = 'flat'")  # As /retry does.
    (home / "memhub/bridge/chats.db").unlink()
    hub = start()
    assert recalled(hub) == ""
    assert "Quill" in recalled(hub, "Who serviced the boiler?")

    chats.delete("flat")
    start()
    assert b"flat" not in (home / "memhub/forgotten.json").read_bytes()


def test_a_later_copy_stays_forgotten_when_its_original_is_deleted(chats, start, home):
    chats.start("flat", FACT)
    erase(home)
    chats.run("UPDATE sessions SET end_reason = 'branched', ended_at = 1 WHERE id = 'flat'")
    chats.start("branch", FACT, parent_session_id="flat")
    start()
    chats.run("UPDATE sessions SET parent_session_id = NULL WHERE id = 'branch'")
    chats.delete("flat")
    assert "Ottoline" not in recalled(start())


def test_the_tools_do_not_hand_back_what_was_forgotten(chats, call, home):
    attached = f"{FACT}\n\n--- Attached Context ---\nlease.pdf"
    chats.start("flat", attached, "Noted, the landlord.", title="Ottoline Varga's flat")
    chats.say("flat", '{"saved": "Ottoline Varga"}', "tool")
    erase(home)
    read = call("session_read", session_id="flat")
    found, listed = call("session_search", query="landlord"), call("recent_sessions", limit=50)
    assert [each["content"][:6] for each in read["messages"]] == ["[forgo"] * 3
    assert found["results"] == []
    assert "flat" in str(listed) and "Varga" not in str([read, found, listed])


def test_unreadable_records_stop_chat_recall_and_nothing_else(chats, start, make_hub, home, memory):
    chats.start("flat", FACT)
    start()
    (home / "memhub/bridge/chats.json").write_text("{")
    memory.save("Likes tea.")
    (hub := make_hub("bridge")).tools()
    memory.save("Likes tea.", "Deploys go out on Tuesdays.")
    text = recalled(hub)
    assert "Tuesdays" in text and FACT not in text
    problems = hub.plugins["bridge"].instance.memhub_check(memhub.Session(home))
    assert "chats.json cannot be read" in str(problems)


@pytest.mark.hermes
def test_what_real_hermes_is_told_reaches_the_owner_on_another_platform(home):
    from scripted_hermes import HermesChat, activate
    from toys import only_toys

    only_toys(home, plugins={"bridge": {"enabled": True}}, **OWNERS)
    activate(home)
    person = {"platform": "telegram", "user_id": "42", "chat_type": "dm"}
    with HermesChat(home, **person) as direct:
        direct.say(FACT)
        assert direct.say(QUESTION).context == ""
    for guest in ({"user_id": "7"}, {"chat_type": "group"}):
        with HermesChat(home, **person | guest) as chat:
            assert chat.say(f"Our landlord is called Barnaby. {QUESTION}").context == ""
    with HermesChat(home) as local:
        context = local.say(QUESTION).context
    assert f"telegram chat {direct.session_id}\nUser: {FACT}" in context
    assert "Barnaby" not in context
