"""A row of the journal, and its conversion to and from SQLite's columns."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from memhub.api.session import Session
from memhub.api.values import Turn, Write
from memhub.hub.writes.superseding import NOTHING, Undone

_WHO = ("id", "door", "platform", "user_id", "chat_id", "chat_type", "agent_context")


@dataclass(frozen=True)
class Row:
    """One write or turn that is waiting for one plugin."""

    id: int
    plugin: str
    scope: str
    """The person and chat that it came from. Only a hub for that chat delivers it."""
    session: Mapping[str, Any]
    change: Write | Turn
    created: float
    failures: int = 0
    not_before: float = 0.0
    error: str = ""
    aside: bool = False
    """True if it failed too often. It then waits for `memhub retry`."""
    superseded: Undone = NOTHING
    crashes: int = 0


def session_fields(session: Session) -> dict[str, Any]:
    """Return the fields needed to start a plugin for the same person and chat again."""
    details = {k: v for k, v in session.details.items() if isinstance(v, str | int | float)}
    more = {"shared": session.shared, "aliases": list(session.aliases), "details": details}
    return {key: getattr(session, key) for key in _WHO} | more


def to_columns(row: Row) -> dict[str, Any]:
    change = row.change
    if isinstance(change, Write):
        kind, body = "write", vars(change) | {"metadata": dict(change.metadata)}
    else:
        # Without `messages`, which would make the journal grow with the square of a chat.
        kind, body = "turn", {"user": change.user, "assistant": change.assistant}
    return vars(row) | {
        "session": json.dumps(row.session),
        "kind": kind,
        "body": json.dumps(body, default=str),
        "error": row.error.encode(errors="replace").decode(),
        "superseded": row.superseded.value,
    }


def from_columns(columns: sqlite3.Row) -> Row:
    values = dict(columns)
    kind, body = values.pop("kind"), json.loads(values.pop("body"))
    values |= {"session": json.loads(values["session"]), "superseded": Undone(values["superseded"])}
    return Row(**values, change=Write(**body) if kind == "write" else Turn(**body))
