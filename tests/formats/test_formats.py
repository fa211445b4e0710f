"""What a release stored must open in every later one. Never edit a fixture: add a new version."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import memhub
from memhub.hermes.install.record import InstallRecord
from memhub.hub import Hub
from memhub.manage import retry
from memhub.manage.status import status
from toys import Keeps, run_memhub


@pytest.fixture(autouse=True)
def version_1(home):
    shutil.copytree(Path(__file__).with_name("v1"), home, dirs_exist_ok=True)
    with closing(sqlite3.connect(home / "memhub/journal.db")) as db:
        db.executescript((home / "memhub/journal.sql").read_text(encoding="utf-8"))


def test_settings(home):
    hub = Hub(home, sources={"diary": Keeps})
    assert hub.problems == []
    assert (hub.settings.budget_chars, hub.plugins["diary"].slow_deadline_s) == (9000, 30)
    assert hub.settings.rules[0].when.user_id == ["2", "3"]


def test_the_journal(home):
    diary = Keeps()
    retry.retry(home, load=lambda home: Hub(home, sources={"diary": diary}))
    assert diary.got == [
        memhub.Write("add", "user", "Likes tea", metadata={"tool_name": "memory"}),
        memhub.Turn("Où est le café?", "Ici."),
    ]
    assert [session.user_id for session in diary.sessions] == ["", "42"]


def test_the_records(home):
    os.utime(home / "memhub.json", (0, 0))  # Newer settings would outdate the record.
    shown = status(Hub(home, sources={"diary": Keeps}))
    assert shown["kept_out"]["who"] == "telegram:7 in a dm"
    InstallRecord.path(home).unlink()
    assert "Tea, no sugar" in run_memhub("why").stdout


def test_the_install_record(home):
    (home / "config.yaml").write_text("memory:\n  provider: memhub\n")
    assert "now holographic" in run_memhub("uninstall").stdout
