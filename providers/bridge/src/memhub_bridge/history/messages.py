"""A stored message as text that a person or a model can read."""

import json
from collections.abc import Iterator
from datetime import datetime
from sqlite3 import Row
from typing import Any

from memhub import ToolError
from memhub_bridge.entries import SURROGATE

_MULTIMODAL = "\0json:"


def text_of(message: Row) -> str:
    text = _content(message["content"])
    if message["tool_calls"]:
        calls = (f"[calls {name} {arguments}]" for _, name, arguments in tool_calls(message))
        text = "\n".join(filter(None, [text, *calls]))
    return text if text.isascii() else SURROGATE.sub("\ufffd", text)


def is_plain(message: Row) -> bool:
    """Whether Hermes indexed just what `text_of` returns, and no JSON around it."""
    return not message["tool_calls"] and not str(message["content"]).startswith(_MULTIMODAL)


def tool_calls(message: Row) -> Iterator[tuple[str, str, str]]:
    """The id, the tool's name and the JSON arguments of each call."""
    calls = loaded(message["tool_calls"])
    for call in calls if isinstance(calls, list) else ():
        if isinstance(call, dict) and isinstance(function := call.get("function", call), dict):
            arguments = function.get("arguments", "")
            if (value := loaded(arguments)) is not None:
                arguments = json.dumps(value, ensure_ascii=False)
            yield str(call.get("id", "")), str(function.get("name", "")), str(arguments)


def loaded(text: object) -> Any:
    """The value of a JSON column, or None if it holds anything else."""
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


def when(timestamp: object) -> str | None:
    """Local time with its offset, or None for a value that is no time."""
    try:
        return datetime.fromtimestamp(int(float(str(timestamp)))).astimezone().isoformat()
    except (ValueError, OverflowError, OSError):
        return None


def capped(name: str, asked: int, most: int) -> int:
    if asked < 1:
        raise ToolError(f"`{name}` must be between 1 and {most}.")
    return min(asked, most)
