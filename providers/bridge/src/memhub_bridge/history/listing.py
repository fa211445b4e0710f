"""The conversations that were active last."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from sqlite3 import Row
from typing import Any

from memhub_bridge.history import chains
from memhub_bridge.history.database import Database, opened, source_filter
from memhub_bridge.history.messages import capped, text_of, when

_MAX_SESSIONS = 50
_PREVIEW_CHARS = 120


def recent(home: Path, limit: int, source: str) -> dict[str, Any]:
    limit = capped("limit", limit, _MAX_SESSIONS)
    with opened(home) as database:
        if database is None:
            return {"sessions": [], "truncated": False}
        found = list(islice(_newest_first(database, source), limit + 1))
        sessions = [_describe(database, *each) for each in found[:limit]]
    result = {"sessions": sessions, "truncated": len(found) > limit}
    note = f"Only the latest {limit} are shown. Set `limit` (at most {_MAX_SESSIONS}) or `source`."
    return result | ({"note": note} if len(found) > limit else {})


def _newest_first(database: Database, source: str) -> Iterator[tuple[list[Row], float]]:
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


def _describe(database: Database, links: list[Row], active_at: float) -> dict[str, Any]:
    last, first = links[0], links[-1]
    messages = f"FROM messages m WHERE session_id = ? AND {database.visible}"
    counts = (database.rows(f"SELECT count(*) {messages}", [link["id"]]) for link in links)
    opening = database.row(
        f"SELECT content, tool_calls {messages} AND role = 'user' ORDER BY timestamp LIMIT 1",
        first["id"],
    )
    preview = " ".join(text_of(opening)[: 4 * _PREVIEW_CHARS].split()) if opening else ""
    return {
        "session_id": last["id"],
        "title": next((link["title"] for link in links if link["title"]), None),
        "source": last["source"],
        "model": last["model"],
        "started": when(first["started_at"]),
        "last_active": when(active_at),
        "message_count": sum(count.fetchone()[0] for count in counts),
        "preview": preview[:_PREVIEW_CHARS] + "…" * (len(preview) > _PREVIEW_CHARS),
    }
