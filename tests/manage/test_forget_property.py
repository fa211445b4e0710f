"""Forgetting a phrase in a random home erases what the plan listed, and changes nothing else."""

import json
import random
import sqlite3
from contextlib import closing

import pytest

import memhub
import state_db
from memhub.manage.forget import apply, plan
from memhub.manage.hubs import load_hub, started, terminal_session

PHRASES = [("gate", "code", "4471"), ("Tom",), ("Café", "Noël"), ("门禁", "密码")]
FILLERS = ["kiln", "shed", "glaze", "Monday", "yellow", "kayak", "ferret", "oolong", "allotment"]


class Home:
    """Writes sentences that are known to hold the phrase or not, each with a marker of its own."""

    def __init__(self, path, seed):
        self.path, self.random = path, random.Random(seed)
        self.words = PHRASES[seed % len(PHRASES)]
        self.holds = {}

    def sentence(self):
        words, choice = list(self.words), self.random.choice
        kind = choice(["exact", "gaps", "shouted", "inside", "negated", "far", "absent"])
        if (len(words) == 1 and kind in ("negated", "far")) or (
            kind == "inside" and words[0] == "门禁"
        ):
            kind = "absent"
        text = {
            "exact": " ".join(words),
            "gaps": choice([" is ", " is now ", ": "]).join(words),
            "shouted": " ".join(words).upper(),
            "inside": " ".join(words) + "atoes",
            "negated": " is not ".join(words),
            "far": " is right now still ".join(words),
            "absent": choice(FILLERS),
        }[kind]
        marker = f"mark{len(self.holds)}x"
        self.holds[marker] = kind in ("exact", "gaps", "shouted")
        return f"The {choice(FILLERS)} {marker} {text} {choice(FILLERS)}."

    def sentences(self):
        return [self.sentence() for _ in range(self.random.randint(3, 5))]

    def furnish(self):
        files = {
            "memhub.json": '{"embedding_model": ""}',
            "mindpouch/config.json": '{"vault": "vault"}',
            "memories/MEMORY.md": "\n§\n".join(self.sentences()),
            "memories/USER.md": "\n§\n".join(self.sentences()),
            "logs/agent.log": "\n".join(self.sentences()),
        }
        for number, text in enumerate(self.sentences()):
            folder = self.random.choice(["Home", "Mindpouch/Notes", "Mindpouch/Questions"])
            files[f"vault/{folder}/Own {number}.md"] = text
        for name, text in files.items():
            memhub.write_text(self.path / name, text)
        state_db.create_empty(self.path)
        self.said = self.sentences()
        with closing(sqlite3.connect(self.path / "state.db")) as db, db:
            db.execute("INSERT INTO sessions (id, source, started_at) VALUES ('chat', 'cli', 1)")
            insert = (
                "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, ?, ?, 1)"
            )
            for text in self.said:
                db.execute(insert, ["chat", "user", text])
                db.execute(insert, ["chat", "assistant", f"About {marker_of(text)}, then."])
        with started(load_hub(self.path), backlog=True) as hub:
            for text in self.sentences():
                tool, key = self.random.choice([("remember", "content"), ("ask", "question")])
                assert "error" not in hub.call(f"mindpouch_{tool}", {key: text})
                hub.prefetch(text)
            assert hub.flush(60)

    def files(self):
        """The person's data: everything outside memhub's own state."""
        paths = (path for path in self.path.rglob("*") if path.is_file())
        ours = (self.path / "memhub", self.path / "state.db-wal", self.path / "state.db-shm")
        return {
            path: path.read_bytes()
            for path in paths
            if not (any(map(path.is_relative_to, ours)) or path.suffix == ".lock")
        }


def marker_of(text):
    return next(word for word in text.split() if word.startswith("mark"))


@pytest.mark.parametrize("seed", range(8))
def test_exactly_what_was_listed_and_ticked_goes(home, seed):
    (lived := Home(home, seed)).furnish()
    phrase, session, before = " ".join(lived.words), terminal_session(home), lived.files()

    listed = plan(hub := load_hub(home), session, phrase)
    assert lived.files() == before
    choices = [each for each in listed if each.can_be_chosen]
    shown = {marker_of(each.excerpt) for each in listed if "mark" in each.excerpt}
    logged = before[home / "logs/agent.log"].decode()
    assert shown == {m for m, holds in lived.holds.items() if holds and m not in logged}

    kept = {marker for marker in sorted(shown) if seed % 2 and lived.random.random() < 0.3}
    ticked = [each for each in choices if marker_of(each.excerpt) not in kept]
    outcome = apply(hub, session, phrase, [each.id for each in ticked])
    assert (outcome.skipped, [each for each in outcome.traces if each.state == "failed"]) == (0, [])

    gone, expected = {marker_of(each.excerpt) for each in ticked}, dict(before)
    for path in {home / each.place for each in ticked if each.state == "found"}:
        if path.parent.name == "memories":
            entries = before[path].decode().split("\n§\n")
            expected[path] = "\n§\n".join(e for e in entries if marker_of(e) not in gone).encode()
        else:
            assert not path.name.startswith("Own")
            del expected[path]
    assert lived.files() == expected

    state = b"".join(path.read_bytes() for path in home.glob("memhub/**/*") if path.is_file())
    records = (home / "memhub/records.jsonl").read_bytes()
    assert [marker for marker in gone if marker.encode() in state.replace(records, b"")] == []
    assert not memhub.Phrase(phrase).is_in(
        json.dumps(list(map(json.loads, records.splitlines())), ensure_ascii=False)
    )
    with started(load_hub(home)) as hub:
        chat = hub.call("session_read", {"session_id": "chat"})
    for marker in map(marker_of, lived.said):
        assert chat.count(marker) == (0 if marker in gone else 2)
