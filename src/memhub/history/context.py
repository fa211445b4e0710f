"""Reading the parts of a stored session that are still sent to its model."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from memhub.api.values import Turn
from memhub.history.database import TURN_PATIENCE_S, Database, opened
from memhub.history.messages import COLUMNS, calls_in, loaded, text_of
from memhub.history.speech import BLOCK_CLOSE, BLOCK_OPEN, speech_of


@dataclass(frozen=True)
class ToolCall:
    """One call of a tool, with its result."""

    arguments: Any
    result: Any
    """The tool's output as parsed JSON, or None if it is not JSON. `arguments` is parsed alike."""
    blocks_before: int
    """How many blocks had been injected when it was made."""


def tool_calls(home: Path, session_id: str, tool: str) -> list[ToolCall]:
    """Return a session's answered calls of one tool that the model still sees, oldest first."""
    with opened(home, TURN_PATIENCE_S) as database:
        if database is None:
            return []
        sent = "api_content" if "api_content" in database.message_columns else "''"
        rows = database.rows(
            "SELECT role, iif(role = 'tool', content, '') AS result, tool_calls, tool_call_id"
            f" FROM messages m WHERE session_id = ?1 AND {database.in_context}"
            " AND (instr(tool_calls, json_quote(?2))"
            " OR role = 'tool' AND coalesce(tool_name, ?2) = ?2"
            f" OR role = 'user' AND instr({sent}, ?3)) ORDER BY id",
            [session_id, tool, BLOCK_OPEN],
        ).fetchall()
    blocks = 0
    asked: dict[str, str] = {}
    calls = []
    for row in rows:
        blocks += row["role"] == "user"
        asked |= {id_: arguments for id_, name, arguments in calls_in(row) if name == tool}
        if arguments := asked.pop(row["tool_call_id"], None):
            calls.append(ToolCall(loaded(arguments), loaded(row["result"]), blocks))
    return calls


def stored_prompt(database: Database) -> str:
    """Return the SQL expression for a session's system prompt, which Hermes 0.22 stores apart."""
    by_hash = "SELECT prompt FROM system_prompts WHERE hash = system_prompt_hash"
    has_table = database.columns("system_prompts")
    return f"coalesce(({by_hash}), system_prompt)" if has_table else "system_prompt"


def system_prompt(database: Database, session_id: str) -> str | None:
    """Return the session's stored system prompt, or None if there is none."""
    row = database.row(f"SELECT {stored_prompt(database)} FROM sessions WHERE id = ?", session_id)
    return (row[0] or None) if row else None


def injected_blocks(database: Database, session_id: str) -> list[str]:
    """Return the injected blocks that Hermes replays, oldest first. Hermes 0.13 stores none."""
    if "api_content" not in database.message_columns:
        return []
    rows = database.rows(
        f"SELECT api_content FROM messages m WHERE session_id = ? AND {database.in_context}"
        " AND role = 'user' AND instr(api_content, ?) ORDER BY id",
        [session_id, BLOCK_OPEN],
    )
    return [text.rpartition(BLOCK_OPEN)[2].partition(BLOCK_CLOSE)[0] for (text,) in rows]


def last_exchanges(database: Database, session_id: str, count: int) -> list[Turn]:
    """Return up to `count` of the latest messages with their replies, oldest first."""
    rows = database.rows(
        f"SELECT {COLUMNS} FROM messages m WHERE session_id = ? AND {database.in_context}"
        f" AND {database.spoken} ORDER BY id DESC LIMIT ?",
        [session_id, 4 * count],
    ).fetchall()
    said = [(row["role"], text) for row in reversed(rows) if (text := speech_of(row))]
    turns = [
        Turn(asked, answered)
        for (first, asked), (second, answered) in pairwise(said)
        if (first, second) == ("user", "assistant")
    ]
    return turns[-count:]


def texts_holding(database: Database, session_id: str, role: str, mark: str) -> list[str]:
    """Return the messages of one role that contain `mark` and are still sent to the model."""
    rows = database.rows(
        f"SELECT content, tool_calls FROM messages m WHERE session_id = ? AND {database.in_context}"
        " AND role = ? AND instr(CAST(content AS BLOB), CAST(? AS BLOB))",
        [session_id, role, mark],
    )
    return [text_of(row) for row in rows]
