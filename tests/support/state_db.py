"""A state.db written by Hermes's own `SessionDB`, holding what readers most often get wrong.

Each case has a `needle...` word of its own. A case that the installed Hermes cannot express is
left out. To refresh a committed copy, run this under that version of Hermes:

    python tests/support/state_db.py providers/bridge/tests/fixtures/state-0.19.db.gz
"""

import gzip
import json
import os
import sqlite3
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

FIXTURES = Path(__file__).parents[2] / "providers/bridge/tests/fixtures"
NOON = datetime(2025, 3, 4, 12, tzinfo=UTC).timestamp()


def unpack(home, version="0.19"):
    """Give the home the history that this version of Hermes wrote."""
    packed = (FIXTURES / f"state-{version}.db.gz").read_bytes()
    (home / "state.db").write_bytes(gzip.decompress(packed))


def create_empty(home):
    """Give the home a state.db with Hermes's tables and no chats."""
    unpack(home)
    with closing(sqlite3.connect(home / "state.db")) as db:
        # SQLite 3.54 takes the trigram index that an older version wrote for a damaged one.
        db.executescript(
            "INSERT INTO messages_fts_trigram (messages_fts_trigram) VALUES ('rebuild');"
            "DELETE FROM messages; DELETE FROM sessions"
        )


class Chats:
    """Adds to a state.db that a real Hermes wrote."""

    def __init__(self, home):
        self.path = home / "state.db"
        self.time = NOON

    def run(self, sql, *values):
        with closing(sqlite3.connect(self.path)) as db, db:
            db.execute(sql, values)

    def insert(self, table, **fields):
        marks = ", ".join("?" * len(fields))
        self.run(f"INSERT INTO {table} ({', '.join(fields)}) VALUES ({marks})", *fields.values())

    def start(self, session_id, *texts, source="cli", **fields):
        self.insert("sessions", id=session_id, source=source, started_at=self.time, **fields)
        for role, text in zip(["user", "assistant"] * len(texts), texts, strict=False):
            self.say(session_id, text, role)

    def say(self, session_id, content, role="user", **fields):
        self.time += 1
        fields |= {"session_id": session_id, "role": role, "timestamp": self.time}
        self.insert("messages", content=content, **fields)

    def delete(self, session_id):
        self.run("DELETE FROM messages WHERE session_id = ?", session_id)
        self.run("DELETE FROM sessions WHERE id = ?", session_id)


def with_image(text):
    image = {"url": "data:image/png;base64," + "QUJD" * 64}
    return [{"type": "text", "text": text}, {"type": "image_url", "image_url": image}]


def build(path):
    from hermes_state import SessionDB

    db = SessionDB(db_path=path)

    def start(session, content, source="cli", **fields):
        db.create_session(session, source, model="test-model", **fields)
        db.append_message(session, "user", content)

    start("case_revived", "needlerevived")
    start("case_punctuation", "needlepunct don't edit src/app.py, my-app TODO: C++ a@b.test 50%")
    start("case_cjk", "needlecjk 请把备份放在北京机房，用docker部署")
    start("case_scripts", "Привет, École! मुझे हिन्दी पसंद है สวัสดีครับ 배포를 확인 🦦", "telegram")
    start("case_multimodal", with_image("needleimage 上海的照片 café\nsecondline “quoted”"))
    start("case_tool_source", "needletoolsource", source="tool")

    start("case_parent", "needleparent")
    db.set_session_title("case_parent", "A long chat")
    marker = {"_delegate_from": "case_parent"}
    start("case_delegate", "needledelegate", parent_session_id="case_parent", model_config=marker)
    db.end_session("case_parent", "compression")
    start("case_continuation", "needlecontinuation", parent_session_id="case_parent")
    marker = {"_branched_from": "case_parent"}
    start("case_branch", "needlebranch", parent_session_id="case_parent", model_config=marker)

    start("case_long", "needlelong " + "word " * 1000 + "needledeep")
    for number in range(230):
        db.append_message("case_long", "assistant", f"filler number {number}")

    if hasattr(db, "rewind_to_message"):
        start("case_rewound", "needlekept")
        undone = db.append_message("case_rewound", "user", "needlerewound 撤回的内容")
        db.rewind_to_message("case_rewound", undone)
    if hasattr(db, "archive_and_compact"):
        start("case_compacted", "needlecompacted")
        tail = {"role": "assistant", "content": "needletail"}
        db.append_message("case_compacted", **tail)
        db.archive_and_compact("case_compacted", [{"role": "user", "content": "summary"}, tail])
    if hasattr(db, "set_session_archived"):
        start("case_archived", "needlearchived")
        db.set_session_archived("case_archived", True)

    db.append_message("case_revived", "assistant", "Back again.")
    start("case_dream", "Remember that the status page now lives at status.example.test.")
    function = {"name": "terminal", "arguments": json.dumps({"command": "dig needlecommand"})}
    calls = [{"id": "call_1", "type": "function", "function": function}]
    db.append_message("case_dream", "assistant", None, tool_calls=calls)
    db.append_message("case_dream", "tool", "NOERROR", tool_name="terminal", tool_call_id="call_1")
    db.append_message("case_dream", "session_meta", "needlemeta")
    db.append_message("case_dream", "assistant", "It resolves.")
    db.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HERMES_HOME"] = folder
        build(made := Path(folder, "state.db"))
        Path(sys.argv[1]).write_bytes(gzip.compress(made.read_bytes(), mtime=0))
