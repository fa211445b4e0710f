"""Leaving forgotten messages out of what is read from state.db, where they stay."""

import json
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from sqlite3 import Row

from memhub.api.errors import ToolError
from memhub.api.forgotten import Forgotten
from memhub.api.phrases import sentences
from memhub.history import chains
from memhub.history.database import Database, opened
from memhub.history.messages import COLUMNS, Message, message_of, text_of, time_of
from memhub.history.origins import Origin
from memhub.history.speech import speech_of

# The reply to "forget that" usually repeats what is to be forgotten.
_FORGETS = re.compile(
    r'\[calls (?:memhub_tool .*"name": ")?\w+_(?:forget|retract)\b'
    r'|\[calls memory .*"action": "remove"'
)
_MAY_FORGET = " OR ".join(f"instr(tool_calls, '{w}')" for w in ("forget", "retract", "remove"))


class ForgottenMessages:
    """The messages that are forgotten or off the record at the moment when this is made."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._record = Forgotten.read(home)
        self._checksums = _old_checksums(home / "memhub" / "bridge" / "chats.json")

    def marks(self, session_ids: Iterable[str]) -> set[str]:
        """Return the digests of what is forgotten in these sessions."""
        marks: set[str] = set()
        for name in session_ids:
            causes = self._record.messages.get(name, {})
            marks.update(self._checksums.get(name, ()), *causes.values())
        return marks

    def is_marked(self, text: str, marks: Collection[str]) -> bool:
        """Return True if the digest of this whole text is in `marks`, the forgotten digests."""
        if not (text and marks):
            return False
        return self._record.digest(text) in marks or str(zlib.crc32(text.encode())) in marks

    def stamp(self, session_ids: Collection[str]) -> str:
        """Return a text that changes when more or less is forgotten in these sessions."""
        return repr([*sorted(self.marks(session_ids)), *self._off_record(session_ids)])

    def filter(self, messages: Sequence[Message]) -> list[Message]:
        """Return the messages without their forgotten sentences. A forgotten one has no text."""
        with opened(self._home) as database:
            return self._filter(database, messages) if database else []

    def _filter(self, database: Database, messages: Sequence[Message]) -> list[Message]:
        filtered = []
        for session_id, group in groupby(messages, attrgetter("session_id")):
            run, lineage = list(group), chains.lineage(database, session_id)
            marks, ids = self.marks(lineage), [each.id for each in run]
            gone = self._gone(database, lineage, min(ids), max(ids))
            filtered += [
                replace(each, text="" if each.id in gone else self.unmarked(each.text, marks))
                for each in run
            ]
        return filtered

    def shown(self, session_id: str, text: str) -> str:
        """Return a chat's opening message without its forgotten sentences."""
        has_marks = self._record.messages or self._checksums
        return (
            self.unmarked(text, self.marks(lineage(self._home, session_id))) if has_marks else text
        )

    def title(self, session_id: str, title: str) -> str:
        """Return a chat's title, or "" if any of the opening that Hermes made it from is gone."""
        if not (self._record.messages or self._checksums):
            return title
        with opened(self._home) as database:
            if database is None:
                return ""
            sessions = chains.lineage(database, session_id)
            query = f"SELECT {COLUMNS} FROM messages m WHERE session_id = ? AND role = 'user'"
            row = database.row(f"{query} ORDER BY id LIMIT 1", sessions[-1])
            opening = [message_of(row, speech_of(row).strip())] if row else []
            is_whole = self._filter(database, opening) == opening
        return self.unmarked(title, self.marks(sessions)) if is_whole else ""

    def unmarked(self, text: str, marks: Collection[str]) -> str:
        """Return the text without the sentences whose digests are in `marks`."""
        if not marks:
            return text
        parts = [] if self.is_marked(text, marks) else sentences(text)
        return "".join(each for each in parts if not self.is_marked(each, marks)).strip()

    def follow_sessions(self, origins: Callable[[], Mapping[str, Origin]]) -> None:
        """Copy forgotten digests to the sessions that may hold copies, and drop deleted sessions.

        `origins` returns every stored session. A copy of a message can outlive the original.
        """
        marked = self._record.messages.keys() | self._checksums.keys()
        ancestors = {name: each.ancestors for name, each in origins().items()} if marked else {}
        heirs = {name: above for name, above in ancestors.items() if marked.intersection(above)}
        if not (ancestors and (heirs or self._record.messages.keys() - ancestors.keys())):
            return
        with Forgotten.editing(self._home) as record:
            for name, above in heirs.items():
                causes = record.messages.setdefault(name, {})
                for each in above:
                    inherited = [("", self._checksums.get(each, []))]
                    for cause, marks in [*inherited, *record.messages.get(each, {}).items()]:
                        if marks:
                            causes[cause] = sorted({*causes.get(cause, ()), *marks})
            # A session that has just gone off the record may not be in state.db yet.
            kept = ancestors.keys() | {name for each in record.off_record for name in each.sessions}
            record.messages = {k: v for k, v in record.messages.items() if k in kept}

    def _off_record(self, session_ids: Collection[str]) -> list[tuple[float, float]]:
        return [
            (each.start, each.end or float("inf"))
            for each in self._record.off_record
            if any(name in session_ids for name in each.sessions)
        ]

    def _gone(self, database: Database, lineage: list[str], first: int, last: int) -> set[int]:
        """Return the ids of the messages that are left out whole, replies included."""
        marks, off_record = self.marks(lineage), self._off_record(lineage)
        turns = (
            "FROM messages m WHERE session_id = ?1 AND id <= ?3 AND id >= coalesce((SELECT id FROM"
            " messages WHERE session_id = ?1 AND id <= ?2 AND role = 'user' ORDER BY id DESC), 0)"
        )
        place = (lineage[0], first, last)
        if not (
            marks or off_record or database.row(f"SELECT 1 {turns} AND ({_MAY_FORGET})", *place)
        ):
            return set()
        gone, is_reply_gone = set(), False
        for row in database.rows(f"SELECT {COLUMNS} {turns} ORDER BY id", place):
            text, said = text_of(row), speech_of(row)
            is_reply_gone &= row["role"] != "user"
            is_reply_gone |= (
                self.is_marked(text, marks)
                or self.is_marked(said, marks)
                or bool(row["tool_calls"] and _FORGETS.search(text))
                or _is_within(row, off_record)
            )
            if is_reply_gone:
                gone.add(row["id"])
            elif row["role"] == "user":
                is_reply_gone = self.unmarked(said, marks) != said.strip() if marks else False
        return gone


def _is_within(row: Row, times: Sequence[tuple[float, float]]) -> bool:
    said = time_of(row["timestamp"])
    return any(said is None or start <= said.timestamp() <= end for start, end in times)


def _old_checksums(path: Path) -> dict[str, list[str]]:
    """Return, by session, the CRC-32 of each message that an earlier release forgot."""
    try:
        return _parsed(path.read_bytes())
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise ToolError(
            f"{path} cannot be read ({type(error).__name__}), so no chat is recalled. Restore "
            "it, or delete it and forget again what you had forgotten."
        ) from error


@lru_cache(maxsize=4)
def _parsed(stored: bytes) -> dict[str, list[str]]:
    forgotten = json.loads(stored).get("forgotten", {})
    return {session: list(map(str, checksums)) for session, checksums in forgotten.items()}


def lineage(home: Path, session_id: str) -> list[str]:
    """Return the session's id, then the ids of those that it may hold copies from."""
    with opened(home) as database:
        return chains.lineage(database, session_id) if database else [session_id]
