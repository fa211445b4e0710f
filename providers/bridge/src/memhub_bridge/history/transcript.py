"""Reading one conversation."""

from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Row
from typing import Any

from memhub import ToolError
from memhub_bridge.entries import preview
from memhub_bridge.history import chains
from memhub_bridge.history.database import Database, opened
from memhub_bridge.history.messages import capped, text_of, when

_MAX_MESSAGES = 200
_MAX_MESSAGE_CHARS = 2000
_MAX_TOTAL_CHARS = 100_000
# Compression keeps a few opening messages and a summary, and then copies the last messages.
_BEFORE_THE_COPIES = 8
_MOST_COPIES = 2 * _MAX_MESSAGES
_SUMMARY_MARK = "[CONTEXT COMPACTION"


def read(home: Path, session_id: str, last_n: int) -> dict[str, Any]:
    last_n = capped("last_n", last_n, _MAX_MESSAGES)
    with opened(home) as database:
        if not (database and (session := chains.session(database, session_id))):
            raise ToolError(
                f"There is no session {preview(session_id)}. "
                "Take an id from recent_sessions or session_search."
            )
        rows = _last_messages(database, session, last_n + 1)
        heir = chains.continuation(database, session)
    messages: list[dict[str, Any]] = []
    room = _MAX_TOTAL_CHARS
    for message in map(_describe, reversed(rows[-last_n:])):
        if (room := room - len(message["content"])) < 0:
            break
        messages.insert(0, message)
    result = {key: session[key] for key in ("title", "source", "model")}
    result |= {"messages": messages, "truncated": len(messages) < len(rows)}
    if result["truncated"]:
        result["note"] = (
            f"Only the last {len(messages)} messages are shown. `last_n` goes up to "
            f"{_MAX_MESSAGES}, within {_MAX_TOTAL_CHARS:,} characters."
        )
    return {"session_id": session_id} | result | ({"continued_in": heir["id"]} if heir else {})


def _last_messages(database: Database, session: Row, count: int) -> list[Row]:
    """At least `count` if there are so many, reaching back through each compression."""
    messages: list[Row] = []
    for earlier in _stretches(database, session, count):
        messages = earlier[: len(earlier) - _copied(earlier, messages)] + messages
        if len(messages) >= count:
            break
    return messages


def _stretches(database: Database, session: Row, count: int) -> Iterator[list[Row]]:
    """The messages from one compression to the next, the latest stretch first."""

    def last(link: Row, condition: str, limit: int = -1) -> list[Row]:
        return database.rows(
            "SELECT role, content, tool_calls, tool_name, timestamp FROM messages m WHERE"
            f" session_id = ? AND {database.visible} AND {condition} ORDER BY id DESC LIMIT ?",
            [link["id"], limit],
        ).fetchall()[::-1]

    for link in chains.chain(database, session):
        yield last(link, f"NOT {database.compacted}", count)
        older = last(link, database.compacted)
        for index in reversed(range(1, len(older))):
            if index < len(older) and _SUMMARY_MARK in str(older[index]["content"]):
                # The copied opening may stand before the summary, and nothing marks its start.
                starts = range(index, max(0, index - _BEFORE_THE_COPIES), -1)
                start = max(starts, key=lambda start: _copied(older[:start], older[start:]))
                yield older[start:]
                del older[start:]
        yield older


def _copied(earlier: list[Row], later: list[Row]) -> int:
    """How many of the last `earlier` messages are stored again near the start of `later`."""
    most = min(len(earlier), len(later), _MOST_COPIES)
    if not most:
        return 0
    sides = earlier[-most:], later[: most + _BEFORE_THE_COPIES]
    old, new = ([(row["role"], text_of(row)) for row in rows] for rows in sides)
    for length in range(most, 0, -1):
        if any(new[start : start + length] == old[-length:] for start in range(_BEFORE_THE_COPIES)):
            return length
    return 0


def _describe(row: Row) -> dict[str, Any]:
    text = text_of(row)
    message = {"role": row["role"], "time": when(row["timestamp"]), "content": text}
    if len(text) > _MAX_MESSAGE_CHARS:
        mark = f"… [cut: {len(text):,} characters in all]"
        message["content"] = text[: _MAX_MESSAGE_CHARS - len(mark)] + mark
    return message | ({"tool": row["tool_name"]} if row["tool_name"] else {})
