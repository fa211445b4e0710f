"""Turning a stored message into text that a person or a model can read."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from sqlite3 import Row
from typing import Any

COLUMNS = "m.id, m.session_id, m.role, m.content, m.tool_calls, m.tool_name, m.timestamp"
"""What `message_of` needs from `messages m`."""

SKILL_INVOCATION = "[IMPORTANT: The user has invoked the "
_SUMMARIES = ("[CONTEXT ", "[PRIOR CONTEXT")
# Reminders, and the reports of processes, subagents, scheduled jobs and other bots.
_NOTICES = (
    "[ASYNC DELEGATION",
    "[Continuing toward ",
    "[Cron delivery:",
    "[IMPORTANT: ",
    "[Planning state preserved",
    "[SYSTEM: ",
    "[System: ",
    "[The work looks complete, but ",
    "[Your active task list",
    "Cronjob Response:",
    "Message from 🤖",
    "You just executed tool calls but ",
    "You've reached the maximum number of tool-calling ",
)
_MULTIMODAL = "\0json:"
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Message:
    id: int
    session_id: str
    role: str
    """The stored role, or `summary` or `system` for a message that Hermes wrote itself."""
    time: datetime | None
    text: str
    """Pictures read as `[image]`, and tool calls as `[calls NAME ARGUMENTS]`."""
    tool: str = ""
    """The tool whose output this is."""


def message_of(row: Row, text: str | None = None) -> Message:
    """Return a row as a `Message`, with `text` in place of its own if that is given."""
    text = text_of(row) if text is None else text
    time = time_of(row["timestamp"])
    role = row["role"] if row["role"] == "tool" else author_of(row["role"], text)
    return Message(row["id"], row["session_id"], role, time, text, row["tool_name"] or "")


def author_of(role: str, text: str) -> str:
    """Return `summary` or `system` for text that Hermes stored as a speaker's, and else `role`."""
    if (text := text.lstrip()).startswith(_SUMMARIES):
        return "summary"
    is_notice = text.startswith(_NOTICES) and not text.startswith(SKILL_INVOCATION)
    return "system" if is_notice else role


def text_of(message: Row) -> str:
    """Return a message's content and tool calls as text."""
    text = _content(message["content"])
    if message["tool_calls"]:
        calls = (f"[calls {name} {arguments}]" for _, name, arguments in calls_in(message))
        text = "\n".join(filter(None, [text, *calls]))
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def is_plain(message: Row) -> bool:
    """Return True if Hermes indexed just the message's text, with no JSON around it."""
    return not message["tool_calls"] and not str(message["content"]).startswith(_MULTIMODAL)


def calls_in(message: Row) -> Iterator[tuple[str, str, str]]:
    """Yield the id, the tool's name and the JSON arguments of each call in a message."""
    calls = loaded(message["tool_calls"])
    for call in calls if isinstance(calls, list) else ():
        if isinstance(call, dict) and isinstance(function := call.get("function", call), dict):
            arguments = function.get("arguments", "")
            if (value := loaded(arguments)) is not None:
                arguments = json.dumps(value, ensure_ascii=False)
            yield str(call.get("id", "")), str(function.get("name", "")), str(arguments)


def loaded(text: object) -> Any:
    """Return the value of a JSON column, or None if it holds anything else."""
    try:
        return (
            json.loads(text) if isinstance(text, str) else text if isinstance(text, dict) else None
        )
    except ValueError:
        return None


def _content(content: object) -> str:
    if isinstance(content, bytes):
        content = content.decode(errors="replace")
    if not (isinstance(content, str) and content.startswith(_MULTIMODAL)):
        return "" if content is None else str(content)
    value = loaded(content.removeprefix(_MULTIMODAL))
    if isinstance(value, dict) and "content" in value:
        value = value["content"]
    return "\n".join(map(_part, value if isinstance(value, list) else [value]))


def _part(part: object) -> str:
    if isinstance(part, str):
        return part
    fields = part if isinstance(part, dict) else {}
    if isinstance(text := fields.get("text"), str):
        return text
    return "[image]" if "image" in str(fields.get("type")) else "[attachment]"


def time_of(timestamp: object) -> datetime | None:
    """Return a stored timestamp as a time, or None if it is not a valid one."""
    try:
        time = datetime.fromtimestamp(float(str(timestamp)), UTC)
    except (ValueError, OverflowError, OSError):
        return None
    # At the calendar's ends, a change of time zone would overflow.
    return time if 1 < time.year < 9999 else None
