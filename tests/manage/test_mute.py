import json
from pathlib import Path

import pytest

import memhub
from memhub import Item, Source
from memhub.api.values import NAME_THRESHOLD
from memhub.hermes import slash_commands
from memhub.hub.plugins import discovery
from memhub.manage import muting
from memhub.manage.muting import Mute
from toys import Says

NAMES = ("Pottery/Kiln.md", "Pottery/Glazes/Céladon.md", "Pottery notes.md", "Home/Kiln.md")


class Notes:
    def __init__(self, host):
        self.vault = host.home / "vault"

    @memhub.hookimpl
    def memhub_sources(self):
        return [Source(name, path=self.vault / name) for name in NAMES]

    @memhub.hookimpl
    def memhub_prefetch(self, query):
        score = NAME_THRESHOLD if query == "unsure" else 0.9
        return [
            Item(f"About {name}", name, source=name, score=score, hint="open it") for name in NAMES
        ]


def injected(hub, message="sure"):
    text = hub.prefetch(message).text
    return [name for name in NAMES if name in text]


@pytest.mark.parametrize("message", ["sure", "unsure"])
def test_a_muted_note_is_neither_quoted_nor_named_from_the_next_turn_on(make_hub, message):
    hub = make_hub(Notes)
    assert NAMES[0] in injected(hub, message)
    muting.mute(hub, NAMES[0])
    assert injected(hub, message) == list(NAMES[1:])
    assert hub.prefetch(message).as_json()["plugins"]["notes"]["items"][-1]["reason"] == "muted"
    muting.unmute(hub, NAMES[0])
    assert NAMES[0] in injected(hub, message)


@pytest.mark.parametrize(
    ("typed", "entry"),
    [
        ("pottery\\kiln.md", "Pottery/Kiln.md"),
        ("./Pottery/Kiln", "Pottery/Kiln.md"),
        ("[[Ce\u0301ladon]]", "Pottery/Glazes/Céladon.md"),
        ("pottery", "Pottery/"),
        ("{vault}/Pottery/Kiln.md", "Pottery/Kiln.md"),
        ("{vault}/Pottery", "Pottery/"),
    ],
)
def test_a_source_can_be_named_as_people_type_it(make_hub, home, typed, entry):
    (home / "vault/Pottery").mkdir(parents=True)
    (home / "vault/Pottery/Kiln.md").touch()
    hub, typed = make_hub(Notes), typed.format(vault=home / "vault")
    assert muting.mute(hub, typed) == muting.mute(hub, typed) == Mute("notes", entry)
    assert muting.muted(home) == muting.unmute(hub, typed) == [Mute("notes", entry)]
    assert muting.muted(home) == []


def test_a_folder_covers_what_is_in_it_and_nothing_that_only_begins_alike(make_hub):
    hub = make_hub(Notes)
    muting.mute(hub, "Pottery")
    assert injected(hub) == list(NAMES[2:])
    with pytest.raises(memhub.MemhubError, match="memhub unmute Pottery/"):
        muting.unmute(hub, NAMES[0])


@pytest.mark.parametrize(
    ("typed", "error"),
    [("Kiln", "could be `Pottery/Kiln.md`"), ("Céladom", "Did you mean"), ("/", "Name a note")],
)
def test_a_doubtful_name_mutes_nothing(make_hub, home, typed, error):
    with pytest.raises(memhub.MemhubError, match=error):
        muting.mute(make_hub(Notes), typed)
    assert muting.muted(home) == []


def test_a_source_that_no_plugin_lists_is_known_from_the_turns_or_by_its_plugin(make_hub):
    hub = make_hub(Says(Item("one", source="chat-1"), Item("two", source="chat-2"), "three"))
    muting.mute(hub, "chat-1", "says")
    assert hub.prefetch("x").text == "## [says]\ntwo\n\nthree"
    muting.mute(hub, "chat-2")
    assert hub.prefetch("x").text == "## [says]\nthree"


def test_no_ranker_sees_a_muted_item_and_no_setting_lets_it_in(make_hub):
    seen = []

    class Ranks:
        @memhub.hookimpl
        def memhub_rank(self, items):
            seen.extend(item.source for item in items)

    settings = {"muted": {"notes": "pottery"}, "plugins": {"notes": {"judge": False}}}
    assert injected(make_hub(Notes, Ranks, settings=settings)) == seen == list(NAMES[2:])


def test_muting_keeps_the_rest_of_the_file_and_a_broken_file_unmutes_nothing(make_hub, home):
    hub, file = make_hub(Notes), Path(home, "memhub.json")
    file.write_text('{\n  // mine\n  "budget_chars": 9000\n}\n')
    muting.mute(hub, "Home")
    assert "// mine" in file.read_text()
    assert NAMES[3] not in injected(hub)
    file.write_text(json.dumps({"muted": 3}))
    assert NAMES[3] not in injected(hub)


def test_in_a_chat_an_owner_is_not_shown_the_name_of_another_owners_muted_note(home, monkeypatch):
    class Captured:
        @memhub.hookimpl
        def memhub_sources(self):
            own = memhub.Audience("direct", ("telegram:1",))
            return [Source("Kiln.md"), Source("Surprise party for Two.md", audience=own)]

    monkeypatch.setattr(discovery, "installed", lambda: {"notes": Captured})
    settings = {
        "owners": ["telegram:1", "telegram:2"],
        "muted": {"notes": ["Kiln.md", "Surprise party for Two.md"]},
    }
    (home / "memhub.json").write_text(json.dumps(settings))

    def listed(user_id):
        session = memhub.Session(home, platform="telegram", user_id=user_id, chat_type="dm")
        return slash_commands.reply(session, "mute")

    assert listed("1") == ["notes: Kiln.md", "notes: Surprise party for Two.md"]
    assert listed("2") == ["notes: Kiln.md"]
