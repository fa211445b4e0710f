"""Forgetting in real Hermes chats. All names and facts are invented."""

import json

import pytest

import memhub
import toys
from memhub.manage.hubs import load_hub, started
from scripted_hermes import HermesChat, activate

pytestmark = pytest.mark.hermes

LISTENER = """
import memhub

class Plugin:
    def __init__(self, host):
        self.file = host.home / "heard.txt"

    def note(self, value):
        with self.file.open("a") as file:
            print(value, file=file)

    @memhub.hookimpl
    def memhub_prefetch(self, query, earlier):
        self.note((query, earlier))

    @memhub.hookimpl
    def memhub_turn(self, turn):
        self.note(turn)

    @memhub.hookimpl
    def memhub_write(self, write):
        self.note(write)

    @memhub.hookimpl
    def memhub_event(self, event):
        self.note(event)
"""
SLASH = "from memhub.hermes.slash import answer; result = answer(typed, 'cli', None)"


@pytest.fixture(autouse=True)
def furnished(home):
    toys.only_toys(home, plugins={name: {"enabled": True} for name in ("bridge", "mindpouch")})
    memhub.write_text(home / "mindpouch/config.json", '{"vault": "vault"}')
    memhub.write_text(home / "vault/Money/Will.md", "The executor of my will is Perpetua Lisle.")
    activate(home)


def shown(home, session_id, *questions):
    """All that a later chat is given for these questions, and by reading the earlier chat."""
    with started(load_hub(home)) as hub:
        blocks = [hub.prefetch(each).text for each in questions]
        return "\n".join([*blocks, hub.call("session_read", {"session_id": session_id})])


def folded(name, **arguments):
    return "memhub_tool", {"name": name, "arguments": arguments}


def test_what_was_derived_goes_with_its_source(home):
    with HermesChat(home) as chat:
        chat.say("Who is the executor of my will?", answer="Your will names Perpetua as executor.")
        saved = chat.say(
            "My kayak is yellow. I keep the extra wheel down in the cellar.",
            folded("mindpouch_remember", content="The spare tyre is in the cellar"),
            answer="Saved where the spare tyre is: the cellar.",
        )
        entry = {"action": "add", "target": "user", "content": "Dentist is Dr Okafor"}
        chat.say("I see Dr Okafor for my teeth", ("memory", entry), answer="Okafor, noted.")
        chat.say("The gate code is 4471", answer="I have the gate number.")
        questions = ("Who is the executor of my will?", "Where is the extra wheel?", "gate code")
        questions += ("Does my will name Perpetua as executor?",)
        before = shown(home, chat.session_id, *questions)
        assert "Your will names Perpetua" in before
        assert all(word in before for word in ("cellar", "Okafor", "4471", "gate number"))

        path = json.loads(saved.tool_results[0])["path"]
        chat.say("Drop the note on the tyre", folded("mindpouch_retract", note=path))
        removal = {"action": "remove", "target": "user", "old_text": "Dentist"}
        chat.say("Drop my dentist", ("memory", removal), answer="Removed Dr Okafor.")
        turn = chat.say(
            "Forget that", ("memhub_forget", {"text": "gate code 4471"}), answer="4471!"
        )
        assert json.loads(turn.tool_results[0])["hidden"]
    memhub.update_json(home / "mindpouch/config.json", {"exclude": ["Money"]})
    after = shown(home, chat.session_id, *questions, "Who looks after my teeth? Dr Okafor?")
    gone = ("Perpetua", "cellar", "Okafor", "4471", "gate number")
    assert [word for word in gone if word in after] == []
    assert "kayak is yellow" in after


def test_off_the_record_nothing_is_handed_on_or_recalled(home, site):
    toys.install(site, "listener", LISTENER)
    with HermesChat(home) as chat:
        chat.say("My kayak is yellow.")
        assert "off the record" in chat.run(SLASH, typed="off")
        entry = {"action": "add", "target": "user", "content": "Has a ferret"}
        turn = chat.say(
            "Who is the executor of my will? The ferret should inherit.",
            folded("mindpouch_remember", content="The ferret should inherit"),
            ("memory", entry),
            answer="A lucky polecat.",
        )
        assert (turn.context, "off the record" in turn.tool_results[0]) == ("", True)
        with HermesChat(home) as other:
            assert "Perpetua" in other.say("Who is the executor of my will?").context
        chat.run(SLASH, typed="on")
        chat.say("My canoe is green.")
    kept = [path.read_text() for path in (*home.glob("vault/**/*.md"), home / "heard.txt")]
    kept += [(home / "memhub/records.jsonl").read_text()]
    kept += [shown(home, chat.session_id, "Who should inherit?", "lucky pet")]
    assert [text for text in kept if "ferret" in text or "polecat" in text] == []
    assert all("kayak" in text and "canoe" in text for text in kept[-3:])
