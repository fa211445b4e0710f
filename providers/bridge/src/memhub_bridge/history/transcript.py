"""Reading one conversation."""

from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Row
from typing import Any

from memhub import ToolError, Write
from memhub_bridge.entries import preview
from memhub_bridge.history import chains
from memhub_bridge.history.database import Database, opened
from memhub_bridge.history.messages import capped, loaded, text_of, tool_calls, when

MAX_MESSAGES = 200
MAX_MESSAGE_CHARS = 2000
MAX_TOTAL_CHARS = 100_000
# Compression keeps a few opening messages and a summary, and then copies the last messages.
_BEFORE_THE_COPIES = 8


def read(home: Path, session_id: str, last_n: int) -> dict[str, Any]:
    last_n = capped("last_n", last_n, MAX_MESSAGES)
    with opened(home) as database:
        if not (database and (session := chains.session(database, session_id))):
            raise ToolError(
                f"There is no session {preview(session_id)}. "
                "Take an id from recent_sessions or session_search."
            )
        rows = _last_messages(database, session, last_n + 1)
        heir = chains.continuation(database, session)
    messages: list[dict[str, Any]] = []
    room = MAX_TOTAL_CHARS
    for message in map(_describe, reversed(rows[-last_n:])):
        if (room := room - len(message["content"])) < 0:
            break
        messages.insert(0, message)
    result = {key: session[key] for key in ("title", "source", "model")}
    result |= {"messages": messages, "truncated": len(messages) < len(rows)}
    if result["truncated"]:
        result["note"] = (
            f"Only the last {len(messages)} messages are shown. `last_n` goes up to "
            f"{MAX_MESSAGES}, within {MAX_TOTAL_CHARS:,} characters."
        )
    return {"session_id": session_id} | result | ({"continued_in": heir["id"]} if heir else {})


def own_writes(home: Path, session_id: str) -> list[Write]:
    """The successful calls of Hermes's `memory` tool that the model can still see, oldest first."""
    with opened(home, patience_s=0.2) as database:
        if database is None:
            return []
        rows = database.rows(
            "SELECT content, tool_calls, tool_call_id FROM messages m WHERE session_id = ?"
            f" AND {database.visible} AND NOT {database.compacted} AND (instr(tool_calls, ?)"
            " OR role = 'tool' AND coalesce(tool_name, 'memory') = 'memory') ORDER BY id",
            [session_id, '"memory"'],
        ).fetchall()
    asked: dict[str, str] = {}
    writes: list[Write] = []
    for row in rows:
        asked |= {id_: arguments for id_, name, arguments in tool_calls(row) if name == "memory"}
        if arguments := asked.pop(row["tool_call_id"], None):
            result = loaded(row["content"])
            if isinstance(result, dict) and result.get("success") and not result.get("staged"):
                writes += _writes_of(loaded(arguments))
    return writes


def _writes_of(call: Any) -> Iterator[Write]:
    for step in (call.get("operations") or [call]) if isinstance(call, dict) else ():
        if isinstance(step, dict) and (action := step.get("action")):
            content = "" if action == "remove" else str(step.get("content") or "")
            old_text = "" if action == "add" else str(step.get("old_text") or "")
            yield Write(action, call.get("target") or "memory", content, old_text)


def _last_messages(database: Database, session: Row, count: int) -> list[Row]:
    """At least `count` if there are so many, reaching back through each compression."""
    messages: list[Row] = []
    for link in chains.chain(database, session):
        for part in (f"NOT {database.compacted}", database.compacted):
            if len(messages) >= count:
                return messages
            earlier = database.rows(
                "SELECT role, content, tool_calls, tool_name, timestamp FROM messages m"
                f" WHERE session_id = ? AND {database.visible} AND {part} ORDER BY id DESC LIMIT ?",
                [link["id"], count],
            ).fetchall()[::-1]
            messages = earlier[: len(earlier) - _copied(earlier, messages)] + messages
    return messages


def _copied(earlier: list[Row], later: list[Row]) -> int:
    """How many of the last `earlier` messages are stored again near the start of `later`."""
    old, new = ([(row["role"], row["content"]) for row in rows] for rows in (earlier, later))
    for length in range(min(len(old), len(new)), 0, -1):
        if any(new[start : start + length] == old[-length:] for start in range(_BEFORE_THE_COPIES)):
            return length
    return 0


def _describe(row: Row) -> dict[str, Any]:
    text = text_of(row)
    message = {"role": row["role"], "time": when(row["timestamp"]), "content": text}
    if len(text) > MAX_MESSAGE_CHARS:
        mark = f"… [cut: {len(text):,} characters in all]"
        message["content"] = text[: MAX_MESSAGE_CHARS - len(mark)] + mark
    return message | ({"tool": row["tool_name"]} if row["tool_name"] else {})
