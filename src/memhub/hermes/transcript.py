"""What the model really sees, read from Hermes's own record of the session."""

import logging
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

log = logging.getLogger("memhub")

_OPEN, _CLOSE = "<memory-context>", "</memory-context>"


@dataclass(frozen=True)
class Transcript:
    system_prompt: str | None = None
    blocks: tuple[str, ...] = ()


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
            return Transcript(prompt or None, _blocks(db, session_id))
    except sqlite3.Error as error:
        log.info("Cannot read %s: %s", path, error)
        return Transcript()


def _blocks(db: sqlite3.Connection, session_id: str) -> tuple[str, ...]:
    columns = {row[1] for row in db.execute("PRAGMA table_info(messages)").fetchall()}
    if not {"api_content", "active"} <= columns:
        return ()  # Older versions replay nothing.
    rows = db.execute(
        "SELECT api_content FROM messages WHERE session_id = ? AND active AND role = 'user'"
        " AND instr(api_content, ?) ORDER BY id",
        [session_id, _OPEN],
    ).fetchall()
    return tuple(text.rpartition(_OPEN)[2].partition(_CLOSE)[0] for (text,) in rows)
