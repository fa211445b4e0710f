"""What learning stored is found again. Never edit a fixture: add a new one."""

import shutil
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

from memhub.manage.learn.ledger import record_consent
from memhub.manage.learn.status import usage


def test_format_1_keeps_its_cues_facts_consent_and_record_of_what_was_read(learner):
    home = learner.home
    shutil.copytree(Path(__file__).with_name("learning-1"), home, dirs_exist_ok=True)
    with closing(sqlite3.connect(home / "memhub/learning.db")) as db:
        db.executescript((home / "memhub/learning.sql").read_text(encoding="utf-8"))
    learner.set_vault(auto_capture=True)
    learner.says("chat-1", "I keep bees")
    assert learner.learn().requests == 0
    assert learner.cues() == ["what can I take for a headache", "where to buy honey jars"]
    assert "said in chat chat-1: “I keep bees”" in learner.recall("Do I keep bees?")
    assert record_consent(learner.hub()) == {"mindpouch": 1798562417.596111}
    assert [row["tokens"] for row in usage(home, date.min)] == [1000, 1000]
