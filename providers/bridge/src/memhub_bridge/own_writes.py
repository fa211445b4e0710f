"""Reading a conversation's own writes to the memory files from its stored messages."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from memhub import Write, history

# Where later versions of the tool report whole entries: for a single step, and for a batch.
_BEFORE = {
    "replace": ("replaced_entry", "replaced_entries"),
    "remove": ("removed_entry", "removed_entries"),
    "patch": ("patched_entry_before", "patched_entries"),
}
_AFTER_PATCH = ("patched_entry_after", "patched_entries_after")


class OwnWrite(NamedTuple):
    blocks_before: int
    """How many blocks had been injected when the write was made."""
    write: Write


def own_writes(home: Path, session_id: str) -> list[OwnWrite]:
    """Return the successful calls of Hermes's `memory` tool that the model sees, oldest first."""
    return [
        OwnWrite(call.blocks_before, write)
        for call in history.tool_calls(home, session_id, "memory")
        if isinstance(call.result, dict) and call.result.get("success")
        if not call.result.get("staged")
        for write in _writes_of(call.arguments, call.result)
    ]


def _writes_of(call: Any, result: dict[str, Any]) -> Iterator[Write]:
    steps = (call.get("operations") or [call]) if isinstance(call, dict) else ()
    for number, step in enumerate(steps, 1):
        if isinstance(step, dict) and (action := step.get("action")):
            content = "" if action == "remove" else step.get("content") or step.get("new_text")
            old_text = "" if action == "add" else step.get("old_text")
            old_text = _reported(result, _BEFORE.get(action), number) or old_text
            if action == "patch":  # Its arguments are only the span that changed.
                content = _reported(result, _AFTER_PATCH, number)
            target = call.get("target") or "memory"
            kind: Any = "replace" if action == "patch" else action
            yield Write(kind, target, str(content or ""), str(old_text or ""))


def _reported(result: dict[str, Any], keys: tuple[str, str] | None, number: int) -> Any:
    return keys and (result.get(keys[0]) or result.get(keys[1], {}).get(str(number)))
