"""The job that memhub exists for, as a check that several tests run on different installs."""

import json
import subprocess
import sys

from memhub.hermes.install import launch
from scripted_hermes import HermesChat

QUESTION = "How do I deploy the staging site?"


def notes_holding(home, text):
    notes = (home / "vault").rglob("*.md")
    return [path for path in notes if text in path.read_text(encoding="utf-8")]


def check_main_job(home, python=sys.executable, replays=True):
    """`home` is a copy of the example home, with memhub installed."""
    with HermesChat(home, python=python) as chat:
        first = chat.say(
            QUESTION,
            ("mindpouch_remember", {"content": "The glaze bucket is on the top shelf."}),
            ("memory", {"action": "add", "target": "memory", "content": "Backups run at 02:10."}),
        )
        with (home / "memories/MEMORY.md").open("a", encoding="utf-8") as file:
            file.write("\n§\nThe office door code changed to 5812.")
        later = chat.say(QUESTION)
        thanks = chat.say("thanks a lot")
    assert "## [mindpouch]" in first.context
    assert "## [skillsearch]" in first.context
    assert "error" not in json.loads(first.tool_results[0])
    assert "5812" in later.context
    for text in ("glaze bucket", "02:10", "5812"):
        assert len(notes_holding(home, text)) == 1, text
    why = [*launch.command(home, python), "--home", home, "why", "--json"]
    turns = json.loads(subprocess.check_output(why))["turns"]
    assert [turn["query"] for turn in turns] == [QUESTION, QUESTION, "thanks a lot"]
    if replays:
        assert "## [mindpouch]" not in later.context
        assert "## [skillsearch]" not in later.context
        assert thanks.context == ""
        reasons = {item["reason"] for item in turns[1]["plugins"]["skillsearch"]["items"]}
        assert reasons == {"the model already sees it"}
