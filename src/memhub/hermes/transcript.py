"""What the model really sees, read from Hermes's own record of the session."""

import json
import logging
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from memhub._values import Turn

log = logging.getLogger("memhub")

_OPEN, _CLOSE = "<memory-context>", "</memory-context>"
_EARLIER_TURNS = 3
_INVOKED = "[IMPORTANT: The user "
_INVOKED_SKILLS = re.compile(
    r'^\[IMPORTANT: The user (?:has invoked|launched this CLI session with) the "([^"\n]+)" skill'
    r"|^Skills loaded: (.+)$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Transcript:
    system_prompt: str | None = None
    blocks: tuple[str, ...] = ()
    earlier: tuple[Turn, ...] = ()
    skills: frozenset[str] = frozenset()


def read_transcript(home: Path, session_id: str) -> Transcript:
    """When in doubt it knows nothing, so that recall is repeated rather than withheld."""
    # Only ever through sqlite3: closing a plain open() of this file would drop Hermes's locks.
    path = home / "state.db"
    if not session_id or not path.exists():
        return Transcript()
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=0.2)) as db:
            prompts = db.execute("SELECT system_prompt FROM sessions WHERE id = ?", [session_id])
            prompt = next((row[0] for row in prompts.fetchall()), None)
            columns = {row[1] for row in db.execute("PRAGMA table_info(messages)").fetchall()}
            visible = "session_id = ? AND active" if "active" in columns else "session_id = ?"
            return Transcript(
                prompt or None,
                # Older versions replay nothing.
                _blocks(db, session_id) if {"api_content", "active"} <= columns else (),
                _exchanges(db, visible, session_id),
                frozenset([*skills_invoked_in(prompt or ""), *_skills(db, visible, session_id)]),
            )
    except sqlite3.Error as error:
        log.info("Cannot read %s: %s", path, error)
        return Transcript()


def skills_invoked_in(text: str) -> list[str]:
    """The skills that Hermes has put into a message or a prompt, for `/name` or `--skills`."""
    found = _INVOKED_SKILLS.findall(text) if _INVOKED in text else ()
    return [name for one, bundle in found for name in (one or bundle).split(", ")]


def _exchanges(db: sqlite3.Connection, visible: str, session_id: str) -> tuple[Turn, ...]:
    rows = db.execute(
        f"SELECT role, content FROM messages WHERE {visible} AND content != ''"
        " AND (role = 'user' OR role = 'assistant' AND tool_calls IS NULL)"
        " ORDER BY id DESC LIMIT ?",
        [session_id, 4 * _EARLIER_TURNS],
    ).fetchall()[::-1]
    turns = [
        Turn(str(asked), str(answered))
        for (first, asked), (second, answered) in pairwise(rows)
        if (first, second) == ("user", "assistant")
    ]
    return tuple(turns[-_EARLIER_TURNS:])


def _skills(db: sqlite3.Connection, visible: str, session_id: str) -> Iterator[str]:
    rows = db.execute(
        f"SELECT role, content FROM messages WHERE {visible}"
        " AND (role = 'user' AND instr(content, ?) OR role = 'tool' AND instr(content, ?))",
        [session_id, _INVOKED, '"linked_files"'],
    ).fetchall()
    for role, content in rows:
        if role == "user":
            yield from skills_invoked_in(content)
            continue
        # What `skill_view` answers for a whole skill. Compression cuts it, and it is then no JSON.
        with suppress(ValueError):
            match json.JSONDecoder().raw_decode(content)[0]:
                case {"success": True, "name": str(name), "content": _}:
                    yield name


def _blocks(db: sqlite3.Connection, session_id: str) -> tuple[str, ...]:
    rows = db.execute(
        "SELECT api_content FROM messages WHERE session_id = ? AND active AND role = 'user'"
        " AND instr(api_content, ?) ORDER BY id",
        [session_id, _OPEN],
    ).fetchall()
    return tuple(text.rpartition(_OPEN)[2].partition(_CLOSE)[0] for (text,) in rows)
