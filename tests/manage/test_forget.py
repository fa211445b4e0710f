"""The hub's part in forgetting: its own stores, the plugins, and the search of the home."""

import json
import os
import sqlite3
import sys
from pathlib import Path

import pytest

import memhub
from memhub import MemhubError, Session, Trace, Turn, Write
from memhub.hub import Hub
from memhub.hub.records import Records
from memhub.hub.writes.journal import Journal
from memhub.manage import retry
from memhub.manage.forget import apply, plan, sweep
from toys import Keeps, Says

SECRET = "Zéphyrine 4471"


@pytest.fixture
def run(home):
    def run(action, text=SECRET, who=None, ids=None, search=(), **plugins):
        hub, session = Hub(home, sources=plugins), Session(home, door="cli", **who or {})
        if action == "erase":
            return apply(hub, session, text, ids).traces
        return plan(hub, session, text, search)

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

    is_down = False
    asked = ()

    @memhub.hookimpl
    def memhub_start(self):
        if self.is_down:
            raise ConnectionError("The service is down.")

    @memhub.hookimpl
    def memhub_prefetch(self, query):
        self.asked += (query,)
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

    memhub.update_json(home / "memhub.json", {"deadline_s": 0.2})
    traces = run("erase", raises=Raises(SECRET), hangs=Hangs(), holds=Holds(SECRET))
    found = {trace.plugin: trace.state for trace in traces}
    assert found == {"raises": "failed", "hangs": "unchecked", "holds": "erased", "": "waiting"}


def test_a_provider_is_told_and_asked_again(run):
    obeys, keeps = Provider("It is ZÉPHYRINE 4471", "Likes tea"), Provider(SECRET, obeys=False)
    assert states(run(None, search=["obeys"], obeys=obeys)) == {"obeys": "remains"}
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
    assert sum(each.can_be_chosen for each in run(None, up=up) if not each.plugin) == 6
    assert (up.got, len(journal.rows())) == ([], 10)
    rival = sqlite3.connect(journal.path)  # Keeps the write-ahead log alive, as a gateway does.
    rival.execute("SELECT count(*) FROM waiting").fetchall()
    traces = run("erase", up=up)
    assert [each.state for each in traces] == ["erased"] * 6 + ["unchecked", "waiting"]
    owed = [Write("remove", "user", "", "Gate is shut"), changes[-1]]
    assert up.got == [changes[2], *owed]
    assert [row.change for row in journal.rows()] == [changes[2], *owed]
    journal.delete(row.id for row in journal.rows())
    run("erase")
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
        "logs/old.log": f"user said {SECRET}".encode("cp1252"),
        "logs/gap.log": b"Z\xc3\xa9phyrine is now 4471",
        "big.bin": bytes(sweep._CHUNK_BYTES - 5) + SECRET.encode(),
        f"{SECRET}.png": b"",
    }
    others = {"near.txt": "Zéphyrine 44712".encode(), "env/pyvenv.cfg": SECRET.encode()}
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
        run("erase", who={"platform": "telegram", "user_id": "7"}, holds=Holds(SECRET))


def test_listing_sends_a_provider_nothing_unless_it_is_named(run, home):
    Journal.of(home).append(Session(home), "local", [Turn(SECRET, "Noted.")], ["keeps"])
    provider, keeps = Provider(f"It is {SECRET}"), Keeps()
    traces = run(None, provider=provider, keeps=keeps)
    assert states(traces) == {"journal.db": "found", "provider": "unchecked", "keeps": "unchecked"}
    assert (provider.asked, keeps.got) == ((), [])
    run("erase", ids=[], provider=provider)
    assert (provider.asked, provider.facts) == ((), [f"It is {SECRET}"])
    traces = run(None, search=["provider"], provider=provider)
    assert (provider.asked, traces[-1].excerpt) == ((SECRET,), f"It is {SECRET}")


def test_a_provider_loses_only_whole_words_and_only_the_results_that_were_ticked(run):
    provider = Provider("Tom plays golf", "Owes Tom a beer", "Tomatoes give her a rash")
    golf, _ = run(None, "Tom", search=["provider"], provider=provider)
    run("erase", "Tom", ids=[golf.id], provider=provider)
    assert provider.facts == ["Owes Tom a beer", "Tomatoes give her a rash"]
    run("erase", "Tom", provider=provider)
    assert provider.facts == ["Tomatoes give her a rash"]


def test_a_removal_waits_for_a_provider_that_is_down(run, home, make_hub):
    provider = Provider("Takes sertraline daily", "Likes tea")
    provider.is_down = True
    (waiting,) = (t for t in run("erase", "sertraline", provider=provider) if t.state == "waiting")
    assert "holds the words" in waiting.advice
    provider.is_down = False
    reader = Hub(home, sources={"provider": provider})
    reader.start(Session(home), read_only=True)
    assert reader.prefetch("What do I take?").text == "## [provider]\nLikes tea"
    reader.stop()
    done = retry.retry(home, load=lambda home: Hub(home, sources={"provider": provider}))
    assert (done.left, provider.facts) == ([], ["Likes tea"])


def test_a_removal_also_waits_for_a_provider_that_answers_nothing_while_it_is_down(run):
    class Quiet(Provider):
        @memhub.hookimpl
        def memhub_write(self):
            raise ConnectionError("The service is down.")

    assert "waiting" in states(run("erase", "sertraline", quiet=Quiet())).values()


def test_a_plugin_that_cannot_erase_singly_is_left_alone_unless_all_of_it_is_ticked(run):
    plugin = Holds(f"Gate: {SECRET}", f"Shed: {SECRET}")
    gate, _ = run(None, holds=plugin)
    traces = run("erase", ids=[gate.id], holds=plugin)
    assert ([each.state for each in traces], len(plugin.facts)) == (["failed", "found"], 2)


def test_a_record_that_only_begins_like_the_text_is_kept(run, make_hub):
    hub, start = make_hub(Says()), "Can you look up the phone number of"
    messages = [f"{start} my therapist", f"{start} the garage", f"{'So. ' * 20}Can you"]
    for message in messages:
        hub.prefetch(message)
    hub.stop()
    run("erase", messages[0])
    queries = [each["query"] for each in hub.records.newest_first() if each["kind"] == "turn"]
    assert queries[::-1] == ["[forgotten]", *messages[1:]]


def test_another_profile_is_named_with_its_own_command(run, home):
    memhub.write_text(home / "profiles/work/memories/USER.md", SECRET)
    memhub.write_text(home / "profiles/other/memories/USER.md", "Likes tea")
    (trace,) = run(None)
    assert trace.place == str(home / "profiles/work")
    assert "profile work" in trace.advice and f"--home {trace.place} forget" in trace.advice
    traces = plan(Hub(Path(trace.place), sources={}), Session(Path(trace.place)), SECRET)
    assert states(traces) == {"USER.md": "remains", "home": "unchecked", "other": "unchecked"}
