"""A Hermes that masks secrets for its provider, and whose memory tool can patch an entry."""

import pytest

import toys
from scripted_hermes import HermesChat, activate

SINK = """
import memhub

class Plugin:
    wants_existing = True

    def __init__(self, host):
        self.log = host.home / "sink.log"

    @memhub.hookimpl
    def memhub_write(self, write):
        with self.log.open("a") as log:
            print(write.action, write.content or write.old_text, file=log)
"""


def key(letter):
    return "ghp_" + f"{letter}7Qz" * 9


def edit(action, **arguments):
    return "memory", {"action": action, "target": "memory", **arguments}


@pytest.mark.hermes
def test_own_edits_are_not_told_and_no_secret_is_passed_on(home, site, memory):
    pytest.importorskip("tools.memory_tool_store")
    toys.install(site, "sink", SINK)
    toys.only_toys(home, plugins={"bridge": {}})
    activate(home)
    memory.save(f"Old key {key('a')}", "Likes green tea daily", "Has a cat named Io", "Runs")
    steps = [
        {"action": "patch", "old_text": "cat", "new_text": "dog"},
        {"action": "remove", "old_text": "Old key"},
    ]
    batch = {"target": "memory", "operations": steps}
    with HermesChat(home) as hermes:
        hermes.say("hello", edit("add", content=f"New key {key('b')} for the shop"))
        patches = (
            edit("patch", old_text="green", content="mint"),
            edit("patch", old_text="shop", content="kiln"),
        )
        assert hermes.say("go on", *patches).context == ""
        assert hermes.say("and on", ("memory", batch)).context == ""
        assert hermes.say("anything else?").context == ""
        assert memory.entries[:2] == ["Likes mint tea daily", "Has a dog named Io"]
        memory.save(*memory.entries, f"Editor's key {key('c')}")
        assert "Editor's key" in hermes.say("and now?").context
        assert hermes.say("anything more?").context == ""
    heard = (home / "sink.log").read_text()
    assert not any(key(letter) in heard for letter in "abc")
    for line in ("add Old key", "add New key", "replace New key", "remove Old key", "add Editor's"):
        assert heard.count(line) == 1, heard
    assert heard.count("remove") == 1, heard
