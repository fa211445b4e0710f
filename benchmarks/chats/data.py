"""Chats for the benchmarks, in a state.db that Hermes's own `SessionDB` has laid out."""

import json
import random
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

_TURN = re.compile(r"^\*\*([^*]+):\*\* (.*)$", re.MULTILINE)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")
_DAY_S = 86_400


def write(home, chats):
    """Store `{session id: (start time, [(role, text), ...])}` as local chats, unless they are."""
    from hermes_state import SessionDB

    if (home / "state.db").exists():
        return
    home.mkdir(parents=True, exist_ok=True)
    (unfinished := home / "unfinished.db").unlink(missing_ok=True)
    SessionDB(db_path=unfinished).close()
    # In one transaction, which takes seconds. Hermes's triggers fill its search indexes.
    with closing(sqlite3.connect(unfinished)) as db, db:
        for name, (start, messages) in sorted(chats.items(), key=lambda chat: chat[1][0]):
            db.execute(
                "INSERT INTO sessions (id, source, started_at, message_count)"
                " VALUES (?, 'cli', ?, ?)",
                (name, start, len(messages)),
            )
            db.executemany(
                "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, ?, ?, ?)",
                ((name, *message, start + 20 * at) for at, message in enumerate(messages)),
            )
    unfinished.rename(home / "state.db")


def locomo(file, with_names):
    """One session for each dated note. The first to speak is the user, the other the assistant."""
    chats, user = {}, None
    for number, note in enumerate(json.loads(file.read_bytes())["notes"].values()):
        turns = _TURN.findall(note)
        user = user or turns[0][0]
        noon = datetime.fromisoformat(f"{_DATE.search(note)[0]}T12:00").replace(tzinfo=UTC)
        chats[f"{noon:%Y%m%d_%H%M%S}_{file.stem[-2:]}{number:04x}"] = (
            noon.timestamp(),
            [
                ("user" if name == user else "assistant", f"{name}: {text}" if with_names else text)
                for name, text in turns
            ],
        )
    return chats


def sentences(files):
    """The distinct statements of five words or more in these LoCoMo conversations."""
    turns = (text for f in files for _, said in locomo(f, False).values() for _, text in said)
    parts = (part for text in turns for part in _SENTENCE_END.split(text))
    return sorted({part for part in parts if part.endswith((".", "!")) and part.count(" ") >= 4})


def recombined(statements, count, per_chat=50):
    """`count` messages. The user says two random statements, and the assistant four."""
    chance = random.Random(0)
    start = datetime(2024, 1, 1, 8, tzinfo=UTC).timestamp()
    sides = [("user", 2), ("assistant", 4)] * (per_chat // 2)
    return {
        f"chat_{number:05}": (
            start + number * _DAY_S / 2,
            [(role, " ".join(chance.sample(statements, length))) for role, length in sides],
        )
        for number in range(count // per_chat)
    }
