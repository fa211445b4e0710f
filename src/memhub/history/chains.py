"""Following chains of sessions. Compression ends a session and continues it in a child."""

from sqlite3 import Row

from memhub.history.database import HELPER_SOURCES, Database
from memhub.history.messages import loaded

COLUMNS = (
    "id, source, model, model_config, title, parent_session_id, started_at, ended_at, end_reason"
)
_OWN_CHAT = {"_branched_from", "_reset_from"}
_NO_CONTINUATION = {*_OWN_CHAT, "_delegate_from"}


def session(database: Database, session_id: str | None) -> Row | None:
    if session_id is None:
        return None
    return database.row(f"SELECT {COLUMNS} FROM sessions WHERE id = ?", session_id)


def continuation(database: Database, parent: Row) -> Row | None:
    """Return the session in which this one went on after a compression, if there is one."""
    if parent["end_reason"] != "compression":
        return None
    # Hermes 0.13 does not mark a subagent's session, but that began before its parent ended.
    children = database.rows(
        f"SELECT {COLUMNS} FROM sessions WHERE parent_session_id = ?"
        f" AND (source NOT IN {HELPER_SOURCES} OR source = ?)"
        " ORDER BY end_reason IS 'compression' AND started_at >= ? DESC, started_at DESC",
        [parent["id"], parent["source"], parent["ended_at"]],
    )
    return next((child for child in children if not _marks(child) & _NO_CONTINUATION), None)


def chain(database: Database, last: Row) -> list[Row]:
    """Return the session and those that it continues, newest first."""
    links = {last["id"]: last}
    while (parent := session(database, last["parent_session_id"])) and parent["id"] not in links:
        successor = continuation(database, parent)
        if successor is None or successor["id"] != last["id"]:
            break
        links[parent["id"]] = last = parent
    return list(links.values())


def is_own_chat(database: Database, first: Row) -> bool:
    """Return True if the chain that starts here is a conversation, and not a subagent's task."""
    parent = session(database, first["parent_session_id"])
    if parent is None:
        return "_delegate_from" not in _marks(first)
    is_branch = parent["end_reason"] == "branched" and first["started_at"] >= (
        parent["ended_at"] or 0
    )
    return is_branch or bool(_marks(first) & _OWN_CHAT)


def _marks(row: Row) -> set[str]:
    config = loaded(row["model_config"])
    return {key for key, value in config.items() if value} if isinstance(config, dict) else set()


def lineage(database: Database, session_id: str) -> list[str]:
    """Return the session's id, then the ids of those that it may hold copies from."""
    ids = [session_id]
    while (row := session(database, ids[-1])) and row["parent_session_id"] not in (None, *ids):
        ids.append(row["parent_session_id"])
    return ids
