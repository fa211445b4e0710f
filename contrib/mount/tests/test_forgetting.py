"""`memhub forget` beside a running Hermes that has a real provider mounted."""

import json

import pytest

from scripted_hermes import HermesChat
from toys import run_memhub

pytestmark = [pytest.mark.hermes, pytest.mark.usefixtures("needs_holographic")]

FACT = "The staging database is named zephyrine."


def test_the_report_names_every_file_that_keeps_the_text_and_the_providers_tool(home, furnish):
    vault = furnish(home, "holographic")
    with HermesChat(home) as chat:
        chat.say(
            f"Remember: {FACT}",
            ("memory", {"action": "add", "target": "memory", "content": FACT}),
            ("mindpouch_remember", {"content": "Backups go to zephyrine."}),
        )
        chat.say("Thanks.")
        assert len(list(vault.rglob("*zephyrine*"))) == 2
        traces = json.loads(run_memhub("forget", "zephyrine", "--yes", "--json").stdout)["traces"]
        files = [path for top in (home, vault) for path in top.rglob("*") if path.is_file()]
        holders = {path for path in files if b"zephyrine" in bytes(path) + path.read_bytes()}
    remains = {trace["place"]: trace["advice"] for trace in traces if trace["state"] == "remains"}
    assert set(map(str, holders)) <= set(remains)
    holders -= set(home.glob("sessions/*.json"))  # The oldest Hermes logs each chat there too.
    assert {path.name.partition(".")[0] for path in holders} <= {"state", "memory_store", "agent"}
    assert "`fact_store`" in remains["holographic"]
