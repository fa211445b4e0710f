"""The hub's part in forgetting: its own stores, the plugins, and the search of the home."""

import json
import os
import sqlite3
import sys

import pytest

import memhub
from memhub import MemhubError, Phrase, Session, Trace, Turn, Write
from memhub.hub import Hub
from memhub.hub.records import Records
from memhub.hub.writes.journal import Journal
from memhub.manage.forget import forget, sweep
from toys import Keeps, Says

SECRET = "Zéphyrine 4471"


@pytest.fixture
def run(home):
    def run(action, text=SECRET, who=None, **plugins):
        session = Session(home, door="cli", **who or {})
        return forget(lambda: Hub(home, sources=plugins), session, text, action)

    return run


def states(traces):
    return {os.path.basename(trace.place): trace.state for trace in traces}


class Holds:
    def __init__(self, *facts, obeys=True):
        self.facts, self.obeys = list(facts), obeys

    @memhub.hookimpl
    def memhub_find(self, phrase):
        return [Trace("facts", fact) for fact in self.facts if phrase.is_in(fact)]

    @memhub.hookimpl
    def memhub_forget(self, phrase):
        self.facts = [fact for fact in self.facts if not (self.obeys and phrase.is_in(fact))]


class Provider:
    """Has no hook for forgetting, like a mounted provider."""

    __init__ = Holds.__init__

    @memhub.hookimpl
    def memhub_prefetch(self):
        return self.facts

    @memhub.hookimpl
    def memhub_write(self, write):
        if self.obeys and write.action == "remove":
            self.facts = [fact for fact in self.facts if write.old_text not in fact]

    @memhub.hookimpl
    def memhub_tools(self):
        def facts_edit(action: str) -> str:
            """Add or delete a fact."""

        def facts_count() -> int:
            """Count the facts."""

        return [facts_count, facts_edit]


@pytest.mark.parametrize(
    ("text", "holder", "is_in"),
    [
        ("code 4471-B", "The CODE 4471 b n-12.md", True),
        ("lives in Porto.", "> Lives **in**\n> Porto", True),
        ("café", "CAFE\u0301S", True),
        ("東京", "私は東京に住む", True),
        ("a.*b c", "axxb c", False),
        ("काम", "कम", False),
    ],
)
def test_what_counts_as_holding_a_phrase(text, holder, is_in):
    assert Phrase(text).is_in(holder) == is_in


@pytest.mark.parametrize("text", ["", " \n", "a", "C++", "...", "\ud800", "x" * 10_001])
def test_a_phrase_that_would_match_too_much_or_take_too_long_is_refused(text):
    with pytest.raises(MemhubError, match="Give"):
        Phrase(text)


def test_only_what_was_looked_for_again_counts_as_erased(run):
    plugin = Holds(f"Gate: {SECRET}", "Likes tea")
    assert states(run(None, holds=plugin)) == {"facts": "found"}
    assert states(run("erase", holds=plugin)) == {"facts": "erased"}
    assert plugin.facts == ["Likes tea"]
    assert states(run("erase", holds=Holds(SECRET, obeys=False))) == {"facts": "failed"}


def test_a_plugin_that_raises_or_hangs_costs_only_its_own_part(run, home, release):
    class Raises(Holds):
        @memhub.hookimpl
        def memhub_forget(self, phrase):
            self.facts = []
            raise OSError(f"cannot erase {phrase.text}")

    class Hangs(Keeps):
        @memhub.hookimpl
        def memhub_prefetch(self):
            release.wait()

    memhub.update_json(home / "memhub.json", {"plugins": {"hangs": {"tool_deadline_s": 0.05}}})
    traces = run("erase", raises=Raises(SECRET), hangs=Hangs(), holds=Holds(SECRET))
    found = {trace.plugin: trace.state for trace in traces}
    assert found == {"raises": "failed", "hangs": "unchecked", "holds": "erased"}


def test_a_provider_is_told_and_asked_again(run):
    obeys, keeps = Provider("It is ZÉPHYRINE 4471", "Likes tea"), Provider(SECRET, obeys=False)
    assert states(run(None, obeys=obeys)) == {"obeys": "remains"}
    assert states(run("erase", obeys=obeys, says=Says(SECRET))) == {"obeys": "unchecked"}
    assert obeys.facts == ["Likes tea"]
    (trace,) = run("erase", keeps=keeps)
    assert trace.state == "remains"
    assert "`facts_edit`" in trace.advice and "facts_count" not in trace.advice


def test_a_provider_that_is_off_or_does_not_recall_the_text_is_not_sent_it(run, home):
    off = {"rules": [{"when": {"platform": "cli"}, "plugins": ["off"], "access": "off"}]}
    memhub.update_json(home / "memhub.json", off | {"plugins": {"gone": {"enabled": False}}})
    traces = run("erase", off=(provider := Provider(SECRET)), keeps=(keeps := Keeps()))
    assert states(traces) == dict.fromkeys(["off", "keeps", "gone"], "unchecked")
    assert (provider.facts, keeps.got) == ([SECRET], [])


def test_waiting_writes_lose_the_text_and_nothing_else(run, home):
    changes = [
        Write("add", "user", SECRET),
        Turn("What is it?", f"It is {SECRET}."),
        Write("replace", "user", "Gate is open", old_text=SECRET),
        Write("replace", "user", SECRET, old_text="Gate is shut"),
        Write("add", "user", "Likes tea"),
    ]
    (journal := Journal.of(home)).append(Session(home), "local", changes, ["up", "down"])
    up = Keeps()
    assert states(run(None, up=up))["journal.db"] == "found"
    assert (up.got, len(journal.rows())) == ([], 10)
    rival = sqlite3.connect(journal.path)  # Keeps the write-ahead log alive, as a gateway does.
    rival.execute("SELECT count(*) FROM waiting").fetchall()
    traces = run("erase", up=up)
    assert states(traces) == {"journal.db": "erased", "up": "unchecked", "down": "unchecked"}
    owed = [Write("remove", "user", "", "Gate is shut"), changes[-1]]
    assert up.got == [changes[2], *owed]
    assert [row.change for row in journal.rows()] == [Write("add", "user", "Gate is open"), *owed]
    assert not any(b"4471" in file.read_bytes() for file in home.glob("memhub/journal*"))
    rival.close()


def test_turn_records_lose_the_text_even_where_they_cut_it_short(run, home, make_hub):
    hub = make_hub(Says(memhub.Item("x" * 70 + f" {SECRET}", f"{SECRET}.md")))
    for message in (f"Is it {SECRET}?", "y" * 190 + f" {SECRET}", "Any tea?"):
        hub.prefetch(message)
    hub.stop()
    with (path := home / "memhub/records.jsonl").open("a", encoding="utf-8") as file:
        file.write(f'{{"torn": "{SECRET}')
    assert states(run("erase")) == {"records.jsonl": "erased"}
    assert "phyrin" not in path.read_text(encoding="utf-8")
    turns = [record for record in hub.records.newest_first() if record["kind"] == "turn"]
    assert [turn["query"] for turn in turns] == ["Any tea?", "[forgotten]", "[forgotten]"]


def test_a_code_that_is_also_part_of_a_timestamp_counts_as_erased(run, home):
    (records := Records(home)).add(
        "turn", lambda: {"time": 1798279182.4471, "query": "Is it 4471?"}
    )
    assert states(run("erase", "4471")) == {"records.jsonl": "erased"}
    assert [each["query"] for each in records.newest_first()] == ["[forgotten]"]


def test_files_that_are_not_memhubs_are_named_and_left(run, home):
    holders = {
        "logs/agent.log": f"user said {SECRET.upper()}".encode(),
        "sessions/1.json": json.dumps(SECRET.replace(" ", "\n")).encode(),
        "notepad.txt": SECRET.encode("utf-16"),
        "big.bin": bytes(sweep._CHUNK_BYTES - 5) + SECRET.encode(),
        f"{SECRET}.png": b"",
    }
    others = {"near.txt": "Zéphyrine 4472".encode(), "env/pyvenv.cfg": SECRET.encode()}
    for name, data in (holders | others).items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_bytes(data)
    if sys.platform != "win32":
        os.mkfifo(home / "pipe")
    expected = {os.path.basename(name): "remains" for name in holders} | {"env": "unchecked"}
    assert states(run("erase")) == expected
    assert all((home / name).read_bytes() == data for name, data in holders.items())


def test_a_key_beside_the_text_is_masked_in_the_report(run):
    (trace,) = run(None, holds=Holds(f"{SECRET} has the token ghp_{'a1B2c3D4e5F6' * 3}"))
    assert trace.excerpt == f"{SECRET} has the token [secret masked]"


def test_a_guest_cannot_forget(run):
    with pytest.raises(MemhubError, match="owner"):
        run("retract", who={"platform": "telegram", "user_id": "7"}, holds=Holds(SECRET))
