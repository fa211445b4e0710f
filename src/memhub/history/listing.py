"""Listing the most recently active conversations."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from sqlite3 import Row

from memhub.history import chains
from memhub.history.database import Database, opened, source_filter
from memhub.history.messages import text_of, time_of
from memhub.history.origins import Viewer


@dataclass(frozen=True)
class Chat:
    """One conversation, however many sessions compression has split it into."""

    session_id: str
    """Its newest session."""
    title: str | None
    source: str
    model: str | None
    started: datetime | None
    last_active: datetime | None
    message_count: int
    opening: str
    """The first message."""


def recent(viewer: Viewer, limit: int, source: str = "") -> list[Chat]:
    """Return the most recently active chats, from one platform if `source` names it."""
    with opened(viewer.home) as database:
        if database is None:
            return []
        found = _newest_first(database, source)
        visible = (each for each in found if viewer.may_see(database, each[0][0]["id"]))
        return [_describe(database, *each) for each in islice(visible, limit)]


def _newest_first(database: Database, source: str) -> Iterator[tuple[list[Row], float]]:
    """Yield each conversation's sessions and the time of its last message, latest first."""
    of_source, value = source_filter(source)
    flags = {"archived", "hidden"} & database.columns("sessions")
    conditions = [of_source, *(f"{flag} IS NOT 1" for flag in flags)]
    candidates = database.rows(
        "SELECT id, coalesce((SELECT max(timestamp) FROM messages WHERE session_id = s.id),"
        f" started_at) AS active_at FROM sessions s WHERE {' AND '.join(conditions)}"
        " ORDER BY active_at DESC",
        [value],
    )
    for session_id, active_at in candidates:
        last = chains.session(database, session_id)
        if last and not chains.continuation(database, last):
            links = chains.chain(database, last)
            if last["source"] == "subagent" or chains.is_own_chat(database, links[-1]):
                yield links, active_at


def _describe(database: Database, links: list[Row], active_at: float) -> Chat:
    last, first = links[0], links[-1]
    messages = f"FROM messages m WHERE session_id = ? AND {database.visible}"
    counts = (database.rows(f"SELECT count(*) {messages}", [link["id"]]) for link in links)
    opening = database.row(
        f"SELECT content, tool_calls {messages} AND role = 'user' ORDER BY timestamp LIMIT 1",
        first["id"],
    )
    return Chat(
        last["id"],
        next((link["title"] for link in links if link["title"]), None),
        last["source"],
        last["model"],
        time_of(first["started_at"]),
        time_of(active_at),
        sum(count.fetchone()[0] for count in counts),
        text_of(opening) if opening else "",
    )
