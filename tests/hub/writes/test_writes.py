import json
import sqlite3
import stat
import sys
import time
from contextlib import closing
from importlib.metadata import EntryPoint

import pytest

import memhub
from memhub import Event, Item, Turn, Write
from memhub.hub import Hub
from memhub.hub.writes import queue
from memhub.hub.writes.journal import Journal
from memhub.manage import retry
from memhub.manage.status import status
from toys import Keeps, Says

GUEST = {"platform": "telegram", "user_id": "7", "chat_id": "7", "chat_type": "dm"}


@pytest.fixture(autouse=True)
def quick_backoff(monkeypatch):
    monkeypatch.setattr(queue, "BACKOFF_S", (0.01, 0.02))


class Refuses(Keeps):
    """Fails on anything that mentions `word`, `times` times."""

    def __init__(self, word, times=1000):
        super().__init__()
        self.word, self.times = word, times

    def keep(self, value, session):
        if self.word in repr(value) and self.times:
            self.times -= 1
            raise ConnectionError("service down")
        super().keep(value, session)


class NeverStarts(Keeps):
    @memhub.hookimpl
    def memhub_start(self):
        raise ConnectionError("service down")


def say(hub, *texts):
    for text in texts:
        hub.turn(Turn(text, "ok"))


def send_again(home, plugin):
    return retry.retry(home, load=lambda home: Hub(home, sources={"a": plugin}))


def test_a_blocked_plugins_turns_wait_for_it_while_the_others_go_on(make_hub, release):
    class Blocks(Keeps):
        def keep(self, value, session):
            release.wait()
            super().keep(value, session)

    hub = make_hub(a := Blocks(), b := Keeps())
    say(hub, "0", "1", "2", "3")
    b.wait_for(4)
    assert (a.asked, b.asked) == ([], ["0", "1", "2", "3"])
    release.set()
    assert hub.flush()
    assert a.asked == ["0", "1", "2", "3"]


def test_a_failed_turn_is_tried_again_before_the_next(make_hub, home):
    hub = make_hub(plugin := Refuses("2", times=1))
    say(hub, "1", "2", "3")
    assert hub.flush()
    assert plugin.asked == ["1", "2", "3"]
    assert Journal.of(home).rows() == []


class SavesAtEnd(Refuses):
    @memhub.hookimpl
    def memhub_event(self, event):
        if event.kind == "end":
            self.saved, self.messages = self.asked, event.data["messages"]

    @memhub.hookimpl
    def memhub_stop(self):
        self.saved_at_stop = self.saved


def test_a_slow_plugin_gets_past_its_deadline_to_the_end_of_the_session(make_hub):
    class Slow(SavesAtEnd):
        def keep(self, value, session):
            time.sleep(0.1)
            super().keep(value, session)

    settings = {"plugins": {"slow": {"deadline_s": 1, "tool_deadline_s": 60}}}
    hub = make_hub(plugin := Slow("never"), settings=settings)
    say(hub, *"abcdefghijklmno")
    hub.event(Event("end", {"messages": []}))
    hub.stop()
    assert "".join(plugin.saved_at_stop) == "abcdefghijklmno"


def test_turns_that_a_command_delivers_are_followed_by_an_end(make_hub, home):
    say(make_hub({"a": NeverStarts()}), "left over")
    send_again(home, plugin := SavesAtEnd("never"))
    assert plugin.saved_at_stop == ["left over"]
    assert [message["content"] for message in plugin.messages] == ["left over", "ok"]


def test_a_plugin_that_saves_at_the_end_has_every_turn_by_then(make_hub):
    hub = make_hub(plugin := SavesAtEnd("2", times=1))
    say(hub, "1", "2", "3")
    hub.event(Event("end", {"messages": []}))
    hub.stop()
    assert plugin.saved_at_stop == ["1", "2", "3"]


def test_a_turn_keeps_the_session_id_that_it_happened_under(make_hub):
    hub = make_hub(plugin := Refuses("old", times=2), id="first")
    say(hub, "old")
    hub.switch("second", {"reset": True})
    say(hub, "new")
    assert hub.flush()
    assert [session.id for session in plugin.sessions] == ["first", "second"]


@pytest.mark.parametrize(
    "frame", ["<memory-context>\n[System note: x]\n{}\n</memory-context>", "{}"]
)
def test_no_plugin_is_handed_the_injected_block_to_store_again(make_hub, frame):
    hub = make_hub(Says(Item("The code is 4417.", "shed.md")), keeps := Keeps())
    echo = frame.format(hub.prefetch("code?").text)
    messages = [
        {"role": "user", "content": "code?", "api_content": f"code?\n{echo}"},
        {"role": "assistant", "content": [{"type": "text", "text": echo}]},
    ]
    hub.turn(Turn("code?", f"{echo}\nThat is all.", messages))
    (turn,) = keeps.wait_for(1)
    assert (turn.assistant, len(turn.messages)) == ("That is all.", 2)
    assert "4417" not in repr(turn)


@pytest.mark.parametrize(
    "someone_else", [{}, GUEST | {"user_id": "8"}, GUEST | {"chat_id": "9"}, {"platform": "cron"}]
)
def test_what_is_left_goes_only_to_the_same_person_and_chat(make_hub, someone_else):
    first = make_hub({"a": NeverStarts()}, id="then", **GUEST)
    say(first, "private")
    first.stop()
    assert make_hub({"a": (other := Keeps())}, **someone_else).flush()
    assert make_hub({"a": (same := Keeps())}, **GUEST).flush()
    assert (other.asked, same.asked, same.sessions[0].id) == ([], ["private"], "then")


def test_anonymous_chats_do_not_inherit_each_others_writes(make_hub):
    say(make_hub({"a": NeverStarts()}, platform="api_server"), "private")
    assert make_hub({"a": (other := Keeps())}, platform="api_server").flush()
    assert other.asked == []


def test_writes_wait_for_a_plugin_that_is_broken(make_hub):
    class Broken(Keeps):
        def __init__(self):
            raise ImportError("gone")

    make_hub({"a": Broken}).write(write := Write("add", "user", "Likes tea", metadata={"k": 1}))
    make_hub({"a": (mended := Keeps())})
    assert mended.wait_for(1) == [write]


def test_two_live_hubs_each_deliver_their_own_turns(make_hub):
    plugins = [Keeps(), Keeps()]
    hubs = [make_hub({"a": plugin}) for plugin in plugins]
    for number in range(10):
        say(hubs[number % 2], str(number))
        assert all(hub.flush() for hub in hubs)
    assert ["".join(plugin.asked) for plugin in plugins] == ["02468", "13579"]


def test_a_hung_write_does_not_keep_later_hubs_waiting(make_hub, release, monkeypatch):
    monkeypatch.setattr(queue, "_LONGEST_LOCK_WAIT_S", 0.1)

    class Hangs(Keeps):
        def keep(self, value, session):
            super().keep(value, session)
            release.wait()

    first = make_hub({"a": (hung := Hangs())})
    say(first, "one")
    hung.wait_for(1)
    later = make_hub({"a": Keeps()})
    say(later, "two")
    assert later.flush(30)
    release.set()
    assert [turn.user for turn in hung.wait_for(2)] == ["one", "two"]


def test_a_write_that_keeps_failing_is_set_aside_until_it_is_retried(make_hub, home):
    hub = make_hub({"a": (plugin := Refuses("poison"))})
    say(hub, "poison", "next")
    assert hub.flush()
    assert plugin.asked == ["next"]
    shown = status(hub)["plugins"]["a"]
    assert (shown["waiting"], shown["set_aside"]) == (0, 1)
    assert "memhub retry a" in json.dumps(shown["problems"])
    assert "service down" in send_again(home, Refuses("poison")).left[0]
    assert send_again(home, mended := Keeps()).delivered == 1
    assert (mended.asked, Journal.of(home).rows()) == (["poison"], [])


@pytest.mark.parametrize(
    ("stuck", "later", "is_superseded"),
    [
        (Write("add", "user", "Likes tea"), Write("remove", "user", old_text="tea"), True),
        (Write("add", "user", "Likes tea"), Write("replace", "user", "Likes gin", "tea"), True),
        (Write("remove", "user", old_text="tea"), Write("add", "user", "Likes tea"), True),
        (Write("add", "user", "Owns a teapot"), Write("remove", "user", old_text="tea"), False),
        (Write("add", "user", "有一把茶壶"), Write("replace", "user", "喝咖啡", "茶"), False),
        (Write("add", "user", "Likes tea"), Write("remove", "memory", old_text="tea"), False),
        (Write("remove", "user", old_text="tea"), Write("add", "user", "Leads a team"), False),
        (
            Write("replace", "user", "In York", "In"),
            Write("replace", "user", "In Hull", "In"),
            True,
        ),
    ],
)
def test_retry_drops_what_a_later_write_superseded(make_hub, home, stuck, later, is_superseded):
    hub = make_hub({"a": Refuses(repr(stuck))})
    hub.write(stuck)
    hub.write(later)
    assert hub.flush()
    assert send_again(home, mended := Keeps()).superseded == is_superseded
    assert mended.got == ([] if is_superseded else [stuck])


def test_retry_sends_an_entry_that_is_still_in_its_file(make_hub, home):
    hub = make_hub({"a": Refuses("tea set")})
    hub.write(stuck := Write("add", "user", "Owns a tea set"))
    hub.write(Write("remove", "user", old_text="tea"))
    assert hub.flush()
    memhub.write_text(home / "memories/USER.md", "Lives in York\n§\nOwns a tea set\n")
    send_again(home, mended := Keeps())
    assert mended.got == [stuck]


def test_an_entry_is_not_sent_while_its_removal_is_waiting_too(make_hub, home):
    hub = make_hub({"a": Refuses("tea")})
    hub.write(Write("add", "user", "Likes tea"))
    hub.write(removal := Write("remove", "user", old_text="tea"))
    assert hub.flush()
    assert send_again(home, mended := Keeps()).superseded == 1
    assert mended.got == [removal]


def test_of_a_superseded_replacement_the_removal_is_still_sent(make_hub, home):
    hub = make_hub({"a": Refuses("Leeds")})
    hub.write(Write("replace", "user", "Lives in York", "Leeds"))
    hub.write(Write("replace", "user", "Lives in Hull", "York"))
    assert hub.flush()
    send_again(home, mended := Keeps())
    assert mended.got == [Write("remove", "user", old_text="Leeds")]


def test_a_chat_with_no_ids_keeps_its_queue_across_a_switch(make_hub, home):
    hub = make_hub({"a": (plugin := Refuses("poison"))}, platform="api_server")
    hub.switch("rotated", {})
    say(hub, "poison", "after")
    assert hub.flush()
    send_again(home, mended := Keeps())
    assert (plugin.asked, mended.asked) == (["after"], ["poison"])


def test_rows_for_a_plugin_that_failed_to_import_go_if_it_takes_no_writes(make_hub, home):
    say(make_hub({"a": EntryPoint("a", "no_such_module:Plugin", "memhub")}), "kept in case")
    assert len(Journal.of(home).rows()) == 1
    assert make_hub({"a": Says()}).flush()
    assert Journal.of(home).rows() == []


def test_a_lock_that_cannot_be_made_is_reported_and_stops_nothing(make_hub, home):
    (home / "memhub").mkdir()
    (home / "memhub/locks").touch()
    say(hub := make_hub(plugin := Keeps()), "arrives")
    assert plugin.wait_for(1)[0].user == "arrives"
    assert "cannot be made" in json.dumps(status(hub))


def test_retry_delivers_or_discards_what_a_chat_left_behind(make_hub, home):
    say(make_hub({"a": NeverStarts()}, details={"user_name": "guest"}, **GUEST), "stranded")
    assert send_again(home, mended := Keeps()).delivered == 1
    assert (mended.sessions[0].user_id, mended.sessions[0].details) == ("7", {"user_name": "guest"})
    say(make_hub({"a": NeverStarts()}, **GUEST), "unwanted")
    assert retry.discard(home).discarded == 1
    assert Journal.of(home).rows() == []


def test_the_journal_grows_in_step_with_a_conversation_and_is_private(make_hub, home):
    hub, messages = make_hub(NeverStarts()), []
    for _ in range(200):
        messages.append({"role": "user", "content": "x" * 1000})
        hub.turn(Turn("x" * 1000, "ok", messages))
    hub.prefetch("x")
    hub.stop()
    assert (home / "memhub/journal.db").stat().st_size < 200 * 2000
    if sys.platform != "win32":
        for name in ("journal.db", "records.jsonl"):
            assert stat.S_IMODE((home / "memhub" / name).stat().st_mode) == 0o600


def test_a_full_disk_breaks_no_turn_and_delivery_goes_on_in_order(make_hub, home):
    hub = make_hub(plugin := Keeps())
    say(hub, "before")
    assert hub.flush()
    with Journal.of(home)._database.connected() as db:
        db.execute("PRAGMA max_page_count = 1")  # SQLite now answers as on a full disk.
    say(hub, "big" * 50_000, "small")
    assert hub.flush()
    assert plugin.asked == ["before", "big" * 50_000, "small"]
    assert "disk is full" in json.dumps(status(hub))


def test_a_damaged_or_newer_journal_is_reported_and_left_alone(make_hub, home):
    (home / "memhub").mkdir()
    with closing(sqlite3.connect(home / "memhub/journal.db")) as db:
        db.execute("PRAGMA user_version = 99")
    before = (home / "memhub/journal.db").read_bytes()
    hub = make_hub(plugin := Keeps())
    say(hub, "still delivered")
    assert plugin.wait_for(1)[0].user == "still delivered"
    assert "newer memhub" in status(hub)["problems"][0]["message"]
    assert (home / "memhub/journal.db").read_bytes() == before


class Watcher(Keeps):
    private = True
    witnessed = ()

    @memhub.hookimpl
    def memhub_prefetch(self, query, session):
        session.publish([Write("add", "memory", query)])

    @memhub.hookimpl
    def memhub_witness(self, write, withheld):
        self.witnessed += (write.content, withheld)

    @memhub.hookimpl
    def memhub_existing(self):
        return [Write("add", "memory", "from before")]


def test_a_published_write_reaches_the_others_only(make_hub):
    hub = make_hub(watcher := Watcher(), other := Keeps())
    hub.prefetch("edited outside")
    assert hub.flush()
    assert (watcher.got, other.got) == ([], [Write("add", "memory", "edited outside")])


def test_a_guest_cannot_publish_even_with_full_access(make_hub):
    rules = [{"plugins": ["watcher", "keeps"], "access": "full"}]
    hub = make_hub(Watcher(), other := Keeps(), settings={"rules": rules}, **GUEST)
    assert "Only an owner" in hub.prefetch("x").outcomes["watcher"].detail
    assert hub.flush()
    assert other.got == []


def test_a_withheld_write_is_still_witnessed(make_hub):
    hub = make_hub(watcher := Watcher(), **GUEST)
    hub.write(Write("add", "memory", "a guest's"))
    assert hub.flush()
    assert (watcher.witnessed, watcher.got) == (("a guest's", True), [])


def test_existing_entries_go_once_and_only_to_those_who_ask(make_hub):
    asks, other = Keeps(), Keeps()
    asks.wants_existing = True
    for who, expected in [(GUEST, 0), ({}, 1), ({}, 1)]:
        assert make_hub(Watcher, {"asks": asks, "other": other}, **who).flush()
        assert (len(asks.got), other.got) == (expected, [])
