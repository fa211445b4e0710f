"""What a conversation has itself written to the memory files, by its own transcript."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from memhub import Write
from memhub_bridge.history.database import opened
from memhub_bridge.history.messages import loaded, tool_calls


class OwnWrite(NamedTuple):
    blocks_before: int
    """How many blocks had been injected when it was made."""
    write: Write


def own_writes(home: Path, session_id: str) -> list[OwnWrite]:
    """The successful calls of Hermes's `memory` tool that the model can still see, oldest first."""
    with opened(home, patience_s=0.2) as database:
        if database is None:
            return []
        sent = "api_content" if "api_content" in database.message_columns else "''"
        rows = database.rows(
            "SELECT role, iif(role = 'tool', content, '') AS result, tool_calls, tool_call_id"
            f" FROM messages m WHERE session_id = ? AND {database.visible}"
            f" AND NOT {database.compacted} AND (instr(tool_calls, '\"memory\"')"
            " OR role = 'tool' AND coalesce(tool_name, 'memory') = 'memory'"
            f" OR role = 'user' AND instr({sent}, '<memory-context>')) ORDER BY id",
            [session_id],
        ).fetchall()
    blocks = 0
    asked: dict[str, str] = {}
    writes: list[OwnWrite] = []
    for row in rows:
        blocks += row["role"] == "user"
        asked |= {id_: arguments for id_, name, arguments in tool_calls(row) if name == "memory"}
        if arguments := asked.pop(row["tool_call_id"], None):
            result = loaded(row["result"])
            if isinstance(result, dict) and result.get("success") and not result.get("staged"):
                writes += (OwnWrite(blocks, write) for write in _writes_of(loaded(arguments)))
    return writes


def _writes_of(call: Any) -> Iterator[Write]:
    for step in (call.get("operations") or [call]) if isinstance(call, dict) else ():
        if isinstance(step, dict) and (action := step.get("action")):
            content = "" if action == "remove" else str(step.get("content") or "")
            old_text = "" if action == "add" else str(step.get("old_text") or "")
            yield Write(action, call.get("target") or "memory", content, old_text)
