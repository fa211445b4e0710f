import json
import subprocess
import sys
from pathlib import Path

import pytest

import memhub
import toys
from memhub.hermes import slot
from memhub.hermes.slash import REFUSAL
from scripted_hermes import activate, offline_environment
from toys import Says

OWNER = {"platform": "telegram", "user_id": "42", "chat_id": "42", "chat_type": "dm"}
STRANGERS = {
    "a stranger": OWNER | {"user_id": "7", "chat_id": "7"},
    "the owner in a group": OWNER | {"chat_id": "-1", "chat_type": "group"},
    "a group that Slack calls a DM": OWNER | {"platform": "slack", "chat_id": "G1"},
    "the owner's id elsewhere": OWNER | {"platform": "discord"},
    "a profile that does not exist": OWNER | {"profile": "gone"},
}
GATEWAY = {"GATEWAY_ALLOW_ALL_USERS": "1", "TIRITH_ENABLED": "false"}
NAME = "Kiln ``` MEDIA:log.png ![x](y).md"


@pytest.mark.hermes
def test_the_owner_can_steer_from_a_chat_and_nobody_else_gets_anything(home, site, make_hub):
    toys.install(site, "says", "class Plugin: pass")
    hub = make_hub(Says(memhub.Item("Fires at 1220", source=NAME)), **OWNER)
    hub.prefetch("I drink oolong")
    hub.prefetch("Is the cat in the kiln?")
    hub.stop()
    toys.only_toys(home, owners=["telegram:42", "slack:42"])
    activate(home)
    slot.enable_plugins(home, ["memhub"])
    typed = [
        "",
        "why",
        "cost",
        f"mute “{NAME}”",
        f"why {NAME}",
        "forget cat",
        "forget oolong --yes",
    ]
    messages = {text: (f"/memhub {text}", OWNER) for text in typed}
    # Hermes runs no hook for its own messages, so this one's sender is unknown.
    messages["unknown"] = (messages[typed[-1]][0], STRANGERS["a stranger"] | {"internal": True})
    messages |= {who: ("/memhub forget cat --yes", sender) for who, sender in STRANGERS.items()}
    done = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("gateway_driver.py")],
        input=json.dumps(messages),
        stdout=subprocess.PIPE,
        text=True,
        cwd=home,
        env=offline_environment(home, "http://127.0.0.1:9/v1") | GATEWAY,
    )
    replies = json.loads(done.stdout)
    for who in (*STRANGERS, "unknown", "unknown caller"):
        assert replies[who] == REFUSAL, who
    records = (home / "memhub/records.jsonl").read_text()
    assert ("oolong" in records, "the cat" in records) == (False, True)
    assert "/memhub why NOTE" in replies[""]
    assert "Quoted Kiln" in replies["why"]
    assert replies["why"].count("```") == 2
    assert "MEDIA:" not in replies["why"]
    assert ": Kiln" in replies["cost"]
    assert "is muted" in replies[f"why {NAME}"]
    assert "/memhub forget cat --yes" in replies["forget cat"]
    assert replies["cli"] == replies.get("tui", replies["cli"]) == f"says: {NAME}"
