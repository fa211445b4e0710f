"""What a conversation has itself written to the memory files, by its own transcript."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from memhub import Write, history


class OwnWrite(NamedTuple):
    blocks_before: int
    """How many blocks had been injected when it was made."""
    write: Write


def own_writes(home: Path, session_id: str) -> list[OwnWrite]:
    """The successful calls of Hermes's `memory` tool that the model can still see, oldest first."""
    return [
        OwnWrite(call.blocks_before, write)
        for call in history.tool_calls(home, session_id, "memory")
        if isinstance(call.result, dict) and call.result.get("success")
        if not call.result.get("staged")
        for write in _writes_of(call.arguments)
    ]


def _writes_of(call: Any) -> Iterator[Write]:
    for step in (call.get("operations") or [call]) if isinstance(call, dict) else ():
        if isinstance(step, dict) and (action := step.get("action")):
            content = "" if action == "remove" else str(step.get("content") or "")
            old_text = "" if action == "add" else str(step.get("old_text") or "")
            yield Write(action, call.get("target") or "memory", content, old_text)
