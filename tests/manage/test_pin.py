"""Pins, with the real Mindpouch. All names and facts are invented."""

import json

import pytest

import memhub
from memhub.hermes import slash_commands
from memhub.manage import forget, muting, pinning, why
from memhub.manage.hubs import load_hub, terminal_session
from scripted_hermes import HermesChat, activate
from toys import is_oldest_hermes, only_toys, run_memhub

ROBIN = """---
aliases: [Bobbin]
---
## Health
Allergic to sesame. The inhaler is in the blue bag.

## School
Swims on Tuesdays.
"""


class Replays(memhub.Agent):
    def __init__(self):
        self.blocks = []

    def injected(self):
        return self.blocks


@pytest.fixture(autouse=True)
def vault(home):
    only_toys(home, plugins={"mindpouch": {"enabled": True}}, owners=["telegram:42"])
    memhub.write_text(home / "mindpouch/config.json", '{"vault": "vault"}')
    memhub.write_text(home / "vault/People/Robin.md", ROBIN)
    memhub.write_text(home / "vault/Kiln.md", "The kiln is fired slowly. " * 76)
    return home / "vault"


@pytest.fixture
def given(make_hub):
    return lambda **session: make_hub("mindpouch", **session).prefetch("Write a haiku").text


def test_a_section_is_given_once_and_again_when_the_model_has_lost_it(home, make_hub):
    hub = make_hub("mindpouch", agent=(agent := Replays()))
    assert hub.prefetch("Write a haiku").text == ""
    assert "Pinned People/Robin.md › health." in run_memhub("pin", "Bobbin#health").stdout
    agent.blocks.append(first := hub.prefetch("Write a haiku").text)
    assert first.startswith("## [mindpouch] Pinned") and "sesame" in first and "Swims" not in first
    assert hub.prefetch("Write another").text == ""
    agent.blocks.clear()
    assert hub.prefetch("And another").text == first
    assert "Unpinned" in slash_commands.reply(terminal_session(home), "unpin Robin")[0]
    assert hub.prefetch("One more").text == ""


def test_a_pin_reaches_only_those_who_may_see_its_note(home, given, make_hub):
    pinning.pin(load_hub(home), "Robin")
    owner = {"platform": "telegram", "user_id": "42", "chat_type": "dm"}
    assert "sesame" in given(**owner)
    assert given(**owner | {"user_id": "7"}) == given(**owner | {"chat_type": "group"}) == ""
    server = make_hub("mindpouch", door="mcp", platform="mcp")
    assert ["sesame" in server.prefetch("Write a haiku").text for _ in "12"] == [True, False]


def test_pins_share_a_limit_and_say_when_it_is_reached(home, vault, given):
    pinning.pin(load_hub(home), "Robin#Health")
    with pytest.raises(memhub.MemhubError, match="pins are full"):
        pinning.pin(load_hub(home), "Kiln")
    (vault / "Kiln.md").write_text("The kiln is fired slowly.")
    for name in ("Kiln", "Robin", "Robin#School"):
        pinning.pin(load_hub(home), name)
    assert json.loads((home / "memhub.json").read_text())["pinned"] == {
        "mindpouch": ["Kiln.md", "People/Robin.md"]
    }
    (vault / "Kiln.md").write_text("The kiln is fired slowly. " * 100)
    text = given()
    assert "sesame" in text and "kiln" not in text
    assert "no longer fits" in str(*pinning.problems(load_hub(home)))


@pytest.mark.parametrize("how", ["excluded", "private", "muted", "forgotten", "deleted"])
def test_what_is_hidden_is_neither_given_nor_pinned(home, vault, given, make_hub, how):
    memhub.write_text(note := vault / "Diet.md", "Allergic to sesame.")
    pinning.pin(load_hub(home), "Diet")
    {
        "excluded": lambda: memhub.update_json(
            home / "mindpouch/config.json", {"exclude": "Diet.md"}
        ),
        "private": lambda: note.write_text("---\nprivate: true\n---\nAllergic to sesame."),
        "muted": lambda: muting.mute(load_hub(home), "Diet"),
        "forgotten": lambda: make_hub("mindpouch").call("memhub_forget", {"text": "sesame"}),
        "deleted": note.unlink,
    }[how]()
    assert given() == ""
    assert [each.problem != "" for each in pinning.unpin(load_hub(home), "Diet.md")] == [True]
    with pytest.raises(memhub.MemhubError):
        pinning.pin(load_hub(home), "Diet")


@pytest.mark.parametrize(("what", "why"), [("People", "Name a note"), ("Robin#Food", "Health")])
def test_a_folder_or_a_missing_section_is_refused(home, what, why):
    with pytest.raises(memhub.MemhubError, match=why):
        pinning.pin(load_hub(home), what)


@pytest.mark.hermes
def test_real_hermes_is_given_a_pin_for_as_long_as_it_does_not_replay_it(home):
    assert "Pinned" in slash_commands.reply(terminal_session(home), "pin Robin › Health")[0]
    activate(home)
    with HermesChat(home) as chat:
        assert "sesame" in chat.say("Write a haiku about rain").context
        assert ("sesame" in chat.say("Now one about snow").context) == is_oldest_hermes()


def test_erasing_a_note_takes_its_name_out_of_the_pins_and_mutes(home, make_hub):
    saved = make_hub("mindpouch").call("mindpouch_remember", {"content": "Robin takes Ritalin"})
    for name in (path := json.loads(saved)["path"], "Robin"):
        pinning.pin(load_hub(home), name)
    muting.mute(load_hub(home), path)
    forget.apply(load_hub(home), terminal_session(home), "Ritalin")
    assert "Ritalin" not in memhub.read_text(home / "memhub.json")
    assert [each.name for each in pinning.pinned(load_hub(home))] == ["People/Robin.md"]


def test_pin_and_why_take_a_note_however_it_is_named(home, vault):
    for path in ("Dr. José Núñez", "@Tom Hill", "C# tips", "Health", "Health/Iron"):
        memhub.write_text(vault / f"{path}.md", "## Diet\nNo sesame.")
    hub = load_hub(home)
    for typed, name in {
        "[[Bobbin]]": "People/Robin.md",
        "![[Robin|our son]]": "People/Robin.md",
        "[[People/Robin#Health|allergy]]": "People/Robin.md › Health",
        "jose": "Dr. José Núñez.md",
        "Nunez": "Dr. José Núñez.md",
        "Tom": "@Tom Hill.md",
        "C# tips#Diet": "C# tips.md › Diet",
        "Health": "Health.md",
    }.items():
        assert why.about(hub, typed)["source"] == name.partition(" › ")[0]
        assert pinning.pin(hub, typed).name == name
        assert [each.name for each in pinning.unpin(hub, typed)] == [name]
    assert muting.mute(hub, "Health").source == "Health/"


def test_a_note_that_could_never_fit_is_not_blamed_on_other_pins(home, vault):
    memhub.write_text(vault / "Glazes.md", "Celadon is green. " * 200)
    with pytest.raises(memhub.MemhubError, match="all pins together may have 2,000"):
        pinning.pin(load_hub(home), "Glazes")
