import shutil
from pathlib import Path

import pytest

import memhub
from memhub import Item, Source
from memhub.api.values import NAME_THRESHOLD
from memhub.cli.output import Page
from memhub.cli.turns import show_tables
from memhub.hermes import slash_commands
from memhub.manage import muting, why, why_report
from toys import Says

LONG = "Projects/2025/A kiln of our own, and what it would take to build one by the autumn.md"


def note(name, score=0.9, text=""):
    return Item(text or f"About {name}", name, source=name, score=score, hint="open it")


class Notes:
    @memhub.hookimpl
    def memhub_sources(self):
        yield from map(Source, ("in", "unsure", "weak", "seen", "big", "muted", "other", LONG))
        yield Source("diary", state="hidden", detail="It is marked private.")
        yield Source("scan.pdf", state="not indexed", detail="It is not Markdown.")

    @memhub.hookimpl
    def memhub_prefetch(self):
        yield from (note("in"), note("in", 0.1, "More"), note("seen"), note("muted"), note(LONG))
        yield from (note("big", text="x" * 900), note("unsure", NAME_THRESHOLD), note("weak", 0.2))


class Sees(memhub.Agent):
    def injected(self):
        return [memhub.render("notes", [note("seen")])]


@pytest.fixture
def hub(make_hub):
    hub = make_hub(Notes, agent=Sees(), settings={"budget_chars": 500, "muted": {"notes": "muted"}})
    hub.prefetch("the kiln")
    return hub


@pytest.mark.parametrize(
    ("name", "verdict", "detail"),
    [
        ("in", "injected", "0.90"),
        ("unsure", "named", "not to quote"),
        ("weak", "too weak", "0.20"),
        ("other", "too weak", "not among the best"),
        ("seen", "already seen", "an earlier turn"),
        ("big", "out of room", "budget_chars"),
        ("muted", "muted", "memhub unmute muted"),
        ("diary", "hidden", "marked private"),
        ("scan.pdf", "not indexed", "not Markdown"),
    ],
)
def test_each_way_of_not_coming_up_is_told_apart(hub, name, verdict, detail):
    found = why.about(hub, name)
    assert [turn["verdict"] for turn in found["turns"]] == [verdict]
    assert detail in found["detail"] + found["turns"][0]["detail"]


def test_an_unknown_name_is_not_indexed_and_gets_a_guess(hub):
    found = why.about(hub, "diarry")
    assert (found["state"], found["turns"]) == ("not indexed", [])
    assert "Did you mean `diary`?" in found["detail"]


def test_a_plugin_that_cannot_list_its_sources_is_named(make_hub):
    class Away:
        @memhub.hookimpl
        def memhub_sources(self):
            raise memhub.MemhubError("The disk is not mounted.")

    assert "away: The disk is not mounted." in why.about(make_hub(Away), "kiln")["detail"]


def test_a_note_is_hidden_from_a_chat_that_its_plugin_is_kept_out_of(make_hub):
    settings = {"plugins": {"notes": {"private": True}}}
    hub = make_hub(Notes, settings=settings, platform="telegram", chat_id="-1", chat_type="group")
    hub.prefetch("the kiln")
    (turn,) = why.about(hub, "in")["turns"]
    assert (turn["verdict"], turn["who"]) == ("hidden", "telegram:-1 in a group")


def test_a_file_name_is_shown_whole(hub, home, capsys):
    show_tables(Page(), why.recent_turns(home, 1)["turns"][0])
    assert LONG in capsys.readouterr().out


def test_the_first_releases_records_are_explained(make_hub, home, capsys):
    class Diary:
        @memhub.hookimpl
        def memhub_sources(self):
            return [Source("Monday")]

    (home / "memhub").mkdir()
    shutil.copy(Path(__file__).parents[1] / "formats/v1/memhub/records.jsonl", home / "memhub")
    assert why.about(make_hub(Diary), "monday")["turns"][0]["verdict"] == "injected"
    show_tables(Page(), why.recent_turns(home, 1)["turns"][0])
    assert "Tea, no sugar" in capsys.readouterr().out


def test_the_short_answer_fits_one_screen_and_says_what_matched(make_hub, home):
    weak = [note(f"weak {number}", 0.1) for number in range(40)]
    cued = Item("Sesame", source="Mia.md", score=0.9, basis='the cue "a dip"')
    make_hub(Says(*weak, cued)).prefetch("a dip for lunch")
    assert list(why_report.turn_lines(why.recent_turns(home, 1)["turns"][0]))[1:] == [
        '  Quoted Mia.md (the cue "a dip")',
        *(f"  Left out weak {number}: too weak" for number in range(3)),
        "  ... and 37 more",
    ]


def test_a_past_turn_is_explained_by_the_mutes_of_its_time(make_hub):
    class Quiet(Notes):
        @memhub.hookimpl
        def memhub_prefetch(self):
            return []

    hub = make_hub(Quiet, settings={"muted": {"quiet": "muted"}})
    hub.prefetch("the kiln")
    muting.unmute(hub, "muted")
    muting.mute(hub, "other")
    hub = make_hub(Quiet)
    found = [why.about(hub, name) for name in ("muted", "other")]
    assert [(each["state"], each["turns"][0]["verdict"]) for each in found] == [
        ("indexed", "muted"),
        ("muted", "too weak"),
    ]


def test_a_trial_is_marked_as_one(hub, make_hub):
    make_hub(Notes, door="cli").prefetch("only trying")
    found = why.about(hub, "in", last=2)
    assert [turn["trial"] for turn in found["turns"]] == [False, True]
    assert 'a trial: "only trying"' in list(why_report.source_lines(found))[3]


def test_a_plugin_that_is_switched_off_is_given_as_the_reason(hub, make_hub):
    hub = make_hub(Notes, settings={"plugins": {"notes": {"enabled": False}}})
    for name in ("in", "other"):
        found = why.about(hub, name)
        assert (found["state"], "memhub enable notes" in found["detail"]) == ("not indexed", True)


def test_nobody_is_shown_the_turns_or_chats_of_someone_else(make_hub, home):
    zeds = memhub.Audience("direct", ("signal:zed",))

    class Chats:
        @memhub.hookimpl
        def memhub_sources(self):
            return [Source("chat-1", title="My divorce", audience=zeds)]

        @memhub.hookimpl
        def memhub_prefetch(self):
            return [Item("The lawyer rang", source="chat-1", audience=zeds)]

    def direct(user):
        return {"platform": "signal", "user_id": user, "chat_type": "dm"}

    for user in ("zed", "guest"):
        hub = make_hub(Chats, settings={"owners": ["signal:ada", "signal:zed"]}, **direct(user))
        hub.prefetch("My divorce is final")
    ada, zed = (memhub.Session(home, **direct(user)) for user in ("ada", "zed"))
    shown = [
        why.recent_turns(home, 5),
        why.about(hub, "chat-1")["turns"],
        why.about(hub, "my divorc")["detail"].replace("my divorc", ""),
        slash_commands.reply(ada, "why"),
    ]
    assert not any(word in str(shown) for word in ("divorce", "lawyer", "chat-1"))
    assert [turn["who"] for turn in shown[0]["turns"]] == [
        "signal:zed in a dm",
        "signal:guest in a dm",
    ]
    assert "Quoted chat-1" in str(slash_commands.reply(zed, "why"))
    assert why.about(hub, "My divorce", viewer=zed)["turns"][0]["verdict"] == "injected"
