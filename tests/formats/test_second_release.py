"""A home that release 34868c3 wrote opens whole. Never edit the fixture: add a new one.

Its content is invented. In it, the owner chatted at the terminal and on Telegram, a guest added a
memory entry, one note was muted, two texts were forgotten and Gemini CLI was connected.
"""

import gzip
import json
import runpy
import shutil
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

import memhub
from memhub.hub.cost_store import open_store
from toys import run_memhub

FIXTURE = Path(__file__).with_name("34868c3")
TELEGRAM = {"platform": "telegram", "user_id": "42", "chat_id": "42", "chat_type": "dm"}


@pytest.fixture(autouse=True)
def released_home(home):
    shutil.copytree(FIXTURE / "home", home, dirs_exist_ok=True)
    (home / "state.db").write_bytes(gzip.decompress((home / "state.db.gz").read_bytes()))
    for dump in home.glob("memhub/*.sql"):
        with closing(sqlite3.connect(dump.with_suffix(".db"))) as db:
            db.executescript(dump.read_text(encoding="utf-8"))


@pytest.fixture
def recall(make_hub):
    def recall(plugin, message, **session):
        hub = make_hub(plugin, **session)
        hub.plugins[plugin].instance.memhub_index(lambda *_: None)
        return hub.prefetch(message).text

    return recall


def test_a_muted_note_stays_muted(recall):
    assert "1240" in recall("mindpouch", "How hot is the kiln fired?")
    assert "barrel" not in recall("mindpouch", "Where does the shed key hang?")


def test_a_forgotten_message_stays_forgotten(recall):
    assert "Ottoline" in recall("bridge", "What is our landlord called?")
    assert "4471" not in recall("bridge", "What is the gate code at the allotment?")


def test_a_direct_chat_is_still_known_as_its_owners(recall):
    assert "Brompton" in recall("bridge", "Which green bicycle is my bicycle?", **TELEGRAM)


def test_memory_entries_keep_their_origins(home):
    entries = memhub.Host(home, home / "state").memory_entries("user")
    assert entries == {"Drinks oolong": "unknown", "A guest keeps bees": "withheld"}


def test_costs_are_still_counted(home):
    with open_store(home, date(2026, 12, 29)) as store:
        [(plugin, _, times, chars)] = store.sources(days=1)
    assert (plugin, times, chars) == ("mindpouch", 1, 65)


def test_disconnecting_puts_back_what_connecting_replaced(home, monkeypatch):
    user = home.parent
    settings, record = user / ".gemini/settings.json", home / "memhub/connections/gemini.json"
    for source, target in ((FIXTURE / "gemini-settings.json", settings), (record, record)):
        memhub.write_text(target, memhub.read_text(source).replace("/home/user", user.as_posix()))
    monkeypatch.setenv("GEMINI_CLI_HOME", str(user))
    run_memhub("disconnect", "gemini")
    assert json.loads(settings.read_bytes()) == {
        "mcpServers": {"memhub": {"command": "other-server"}}
    }


def test_the_installed_shim_runs_todays_commands(home, capsys):
    shim = runpy.run_path(str(home / "plugins/memhub/__init__.py"))
    with pytest.raises(SystemExit) as stopped:
        shim["run_command"](["--home", str(home), "why"], inside_hermes=True)
    assert not stopped.value.code
    assert "How hot is the kiln fired?" in capsys.readouterr().out
