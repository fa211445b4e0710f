"""Reading the owners' own conversations a day at a time, in order to index them."""

import zlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from sqlite3 import Row

from memhub.api.host import Host
from memhub.api.session import Session
from memhub.history.database import Database, opened
from memhub.history.forgotten import ForgottenMessages
from memhub.history.messages import COLUMNS, Message, message_of, time_of
from memhub.history.origins import Origin, Origins
from memhub.history.reading import BEFORE_THE_COPIES, MOST_COPIES
from memhub.history.speech import speech_of

_DAY_S = 86_400
_DAY = f"CAST(m.timestamp / {_DAY_S} AS INTEGER)"


@dataclass(frozen=True)
class Day:
    """One session's messages of one day in UTC.

    The messages that compression has taken out of the context form a separate `Day`.
    """

    session_id: str
    origin: Origin
    started: datetime | None
    in_context: bool
    """The session's model still sees them."""
    stamp: int
    """Changes when a message is added, undone, forgotten or deleted."""


class OwnChats:
    """The chats in which an owner talked alone, by the settings that hold when this is made.

    Hermes does not always store who was talking. `known` supplies that, by the session's id.
    """

    def __init__(self, host: Host, known: Mapping[str, Session], timeout_s: float = 5.0) -> None:
        self._home, self._timeout_s = host.home, timeout_s
        self._origins = Origins(host, known)
        self.forgotten = ForgottenMessages(host.home)

    def origins(self, session_ids: Collection[str] | None = None) -> dict[str, Origin]:
        """Return the origins of these sessions, or of all for None. Guests' are included."""
        with opened(self._home, self._timeout_s) as database:
            return self._origins.of(database, session_ids) if database else {}

    def unseen(self, day_ids: Iterable[str], session_id: str) -> dict[str, Origin]:
        """Return the origin of each day that is an owner's and not in this session's context."""
        parsed = {name: _parse(name) for name in day_ids}
        origins = self.origins({session for session, _, _ in parsed.values()})
        return {
            name: origin
            for name, (session, _, in_context) in parsed.items()
            if (origin := origins.get(session)) and origin.is_own
            if not (in_context and session == session_id)
        }

    def days(self, ids: Iterable[str] | None = None, *, of_last: int = 0) -> dict[str, Day]:
        """Return days by id, newest first: those in `ids`, those of the last messages, or all."""
        with opened(self._home, self._timeout_s) as database:
            if database is None:
                return {}
            if of_last:
                ids = _latest_ids(database, of_last)
            rows = _all_days(database) if ids is None else _named_days(database, ids)
            origins = self._origins.of(database, {row["session_id"] for row in rows})
        return {
            _id_of(row): Day(
                row["session_id"],
                origin,
                time_of(row["started"]),
                bool(row["in_context"]),
                self._stamp(row, origin.ancestors),
            )
            for row in sorted(rows, key=lambda row: (row["day"], row["last_id"]), reverse=True)
            if (origin := origins.get(row["session_id"])) and origin.is_own
        }

    def _stamp(self, row: Row, ancestors: tuple[str, ...]) -> int:
        forgotten = self.forgotten.stamp([row["session_id"], *ancestors])
        return zlib.crc32(repr((*row, ancestors, forgotten)).encode())

    def speech(self, day_id: str) -> list[Message]:
        """Return what the person and the assistant said that day.

        Compression's copies are left out, and so is what is forgotten or was off the record.
        """
        session_id, day, in_context = _parse(day_id)
        with opened(self._home, self._timeout_s) as database:
            if database is None:
                return []
            rows = database.rows(
                f"SELECT {COLUMNS} FROM messages m WHERE {_of_day(database)}"
                f" AND {database.visible} AND {database.spoken} ORDER BY id",
                [session_id, day, in_context],
            ).fetchall()
            seen = _originals(database, session_id, rows[0]["id"]) if rows else set()
        messages = []
        for row in rows:
            if (text := speech_of(row)) and (row["role"], text) not in seen:
                messages.append(replace(message_of(row, text), role=row["role"]))
                if not in_context:  # Several compressions in a day leave their copies together.
                    seen.add((row["role"], text))
        return [each for each in self.forgotten.filter(messages) if each.text]

    def in_context(self, session_id: str) -> list[str]:
        """Return what was said in a session and is still sent to its model."""
        with opened(self._home, self._timeout_s) as database:
            if database is None:
                return []
            rows = database.rows(
                "SELECT content, tool_calls FROM messages m WHERE session_id = ?"
                f" AND {database.in_context} AND {database.spoken}",
                [session_id],
            )
            return list(map(speech_of, rows))


def _id_of(row: Row) -> str:
    return f"{row['session_id']}/{row['day']}/{row['in_context']}"


def _parse(day_id: str) -> tuple[str, int, int]:
    session_id, day, in_context = day_id.rsplit("/", 2)
    return session_id, int(day), int(in_context)


def _keys(database: Database) -> str:
    return f"m.session_id, {_DAY} AS day, {database.in_context} AS in_context"


def _summaries(database: Database, condition: str) -> str:
    # Hermes's own index holds every column that this reads.
    return (
        f"SELECT {_keys(database)}, min(timestamp) AS started, max(timestamp),"
        f" max(id) AS last_id, sum(id) FROM messages m WHERE {condition}"
    )


def _of_day(database: Database) -> str:
    return (
        f"session_id = ?1 AND timestamp >= ?2 * {_DAY_S} AND timestamp < (?2 + 1) * {_DAY_S}"
        f" AND ({database.in_context}) = ?3"
    )


def _all_days(database: Database) -> list[Row]:
    return database.rows(_summaries(database, "1 GROUP BY 1, 2, 3")).fetchall()


def _named_days(database: Database, ids: Iterable[str]) -> list[Row]:
    query = _summaries(database, _of_day(database))
    rows = (database.row(query, *_parse(each)) for each in ids)
    return [row for row in rows if row and row["last_id"] is not None]


def _latest_ids(database: Database, count: int) -> list[str]:
    rows = database.rows(
        f"SELECT DISTINCT {_keys(database)} FROM messages m NOT INDEXED"
        " WHERE id > (SELECT max(id) FROM messages) - ?",
        [count],
    )
    return list(map(_id_of, rows))


def _originals(database: Database, session_id: str, before_id: int) -> set[tuple[str, str]]:
    """Return the earlier messages that compression or a branch may have copied."""
    query = (
        "WITH RECURSIVE lineage(id) AS (SELECT ?1 UNION SELECT parent_session_id"
        " FROM sessions s JOIN lineage ON s.id = lineage.id)"
        " SELECT role, content, tool_calls FROM messages m WHERE session_id IN lineage"
        f" AND id < ?2 AND (session_id != ?1 OR NOT ({database.in_context})) AND {database.visible}"
        f" AND {database.spoken} ORDER BY id"
    )
    ends = ((f"{query} LIMIT ?3", BEFORE_THE_COPIES), (f"{query} DESC LIMIT ?3", MOST_COPIES))
    rows = (
        row for sql, count in ends for row in database.rows(sql, [session_id, before_id, count])
    )
    return {(row["role"], speech_of(row)) for row in rows}
