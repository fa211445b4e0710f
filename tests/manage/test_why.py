import shutil
from pathlib import Path

import pytest

import memhub
from memhub import Item, Source
from memhub.api.values import NAME_THRESHOLD
from memhub.cli.output import Page
from memhub.cli.turns import show_account
from memhub.manage import why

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
        ("other", "too weak", "not among the candidates"),
        ("seen", "already seen", "earlier turn"),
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
    hub = make_hub(Notes, settings=settings, platform="telegram", user_id="7", chat_type="dm")
    hub.prefetch("the kiln")
    (turn,) = why.about(hub, "in")["turns"]
    assert (turn["verdict"], turn["who"]) == ("hidden", "telegram:7 in a dm")


def test_a_file_name_is_shown_whole(hub, home, capsys):
    show_account(Page(), why.recent_turns(home, 1)["turns"][0])
    assert LONG in capsys.readouterr().out


def test_the_first_releases_records_are_explained(make_hub, home, capsys):
    class Diary:
        @memhub.hookimpl
        def memhub_sources(self):
            return [Source("Monday")]

    (home / "memhub").mkdir()
    shutil.copy(Path(__file__).parents[1] / "formats/v1/memhub/records.jsonl", home / "memhub")
    assert why.about(make_hub(Diary), "monday")["turns"][0]["verdict"] == "injected"
    show_account(Page(), why.recent_turns(home, 1)["turns"][0])
    assert "Tea, no sugar" in capsys.readouterr().out
