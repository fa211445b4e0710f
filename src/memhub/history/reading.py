"""Reading the last messages of one conversation."""

from collections.abc import Iterator
from dataclasses import dataclass
from sqlite3 import Row

from memhub.history import chains
from memhub.history.database import Database, opened
from memhub.history.messages import COLUMNS, Message, message_of, text_of
from memhub.history.origins import Viewer

# Compression keeps a few opening messages and a summary, and then copies the last messages.
BEFORE_THE_COPIES = 8
MOST_COPIES = 400
_SUMMARY_MARK = "[CONTEXT COMPACTION"


@dataclass(frozen=True)
class Transcript:
    title: str | None
    source: str
    model: str | None
    messages: list[Message]
    continued_in: str | None
    """The session that goes on after a compression."""


def read(viewer: Viewer, session_id: str, last_n: int) -> Transcript | None:
    """Return a session's last messages, across compressions. None if it is missing or hidden."""
    with opened(viewer.home) as database:
        if not (database and (session := chains.session(database, session_id))):
            return None
        if not viewer.may_see(database, session_id):
            return None
        rows = _last_messages(database, session, last_n)
        successor = chains.continuation(database, session)
    messages = [message_of(row) for row in rows[max(0, len(rows) - last_n) :]]
    continued_in = successor["id"] if successor else None
    return Transcript(session["title"], session["source"], session["model"], messages, continued_in)


def _last_messages(database: Database, session: Row, count: int) -> list[Row]:
    """Return at least `count` of the last messages if there are that many, without copies."""
    messages: list[Row] = []
    for earlier in _runs(database, session, count):
        messages = earlier[: len(earlier) - _copied(earlier, messages)] + messages
        if len(messages) >= count:
            break
    return messages


def _runs(database: Database, session: Row, count: int) -> Iterator[list[Row]]:
    """Yield the messages between one compression and the next, the latest run first."""

    def last(link: Row, condition: str, limit: int = -1) -> list[Row]:
        return database.rows(
            f"SELECT {COLUMNS} FROM messages m WHERE"
            f" session_id = ? AND {database.visible} AND {condition} ORDER BY id DESC LIMIT ?",
            [link["id"], limit],
        ).fetchall()[::-1]

    for link in chains.chain(database, session):
        yield last(link, f"NOT {database.compacted}", count)
        older = last(link, database.compacted)
        for index in reversed(range(1, len(older))):
            if index < len(older) and _SUMMARY_MARK in str(older[index]["content"]):
                # The copied opening may stand before the summary, and nothing marks its start.
                starts = range(index, max(0, index - BEFORE_THE_COPIES), -1)
                start = max(starts, key=lambda start: _copied(older[:start], older[start:]))
                yield older[start:]
                del older[start:]
        yield older


def _copied(earlier: list[Row], later: list[Row]) -> int:
    """Return how many of the last `earlier` messages are copied near the start of `later`."""
    most = min(len(earlier), len(later), MOST_COPIES)
    if not most:
        return 0
    sides = earlier[-most:], later[: most + BEFORE_THE_COPIES]
    old, new = ([(row["role"], text_of(row)) for row in rows] for rows in sides)
    for length in range(most, 0, -1):
        if any(new[start : start + length] == old[-length:] for start in range(BEFORE_THE_COPIES)):
            return length
    return 0
