"""Every place in the chats that holds a phrase, seen or unseen."""

from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Row
from typing import NamedTuple

from memhub.api.forgetting import Phrase
from memhub.history import context
from memhub.history.database import opened
from memhub.history.messages import text_of
from memhub.history.speech import speech_of

# Without a write-ahead log, Hermes cannot save a message while anyone reads.
_ROWS_PER_READ = 1000
_OTHER_TEXTS = ("api_content", "reasoning", "reasoning_content")


class Mention(NamedTuple):
    session_id: str
    text: str
    is_speech: bool
    """`text` is a message as `OwnChats.speech` gives it, and not tool output or the like."""
    shown: str = ""
    """The message or title as `read`, `search` and `recent` give it, if that holds the phrase."""


def mentions(home: Path, phrase: Phrase) -> Iterator[Mention]:
    """In anyone's messages, undone ones too, and in tool output, titles and system prompts."""
    longest = max(phrase.words, key=len).casefold()

    def holds(text: object) -> bool:
        if not isinstance(text, str):
            return False
        is_ruled_out = longest.isascii() and text.isascii() and longest not in text.lower()
        return not is_ruled_out and phrase.is_in(text)

    for row in _every_row(home, "messages"):
        others = (row[name] for name in _OTHER_TEXTS if name in row.keys())  # noqa: SIM118
        shown = text_of(row)
        if text := next(filter(holds, [shown, *others]), None):
            said = speech_of(row) if row["role"] in ("user", "assistant") else ""
            shown = shown if holds(shown) else ""
            yield Mention(row["session_id"], said if holds(said) else text, holds(said), shown)
    for row in _every_row(home, "sessions"):
        if holds(row["title"]):
            yield Mention(row["id"], row["title"], False, row["title"])
        if holds(row["prompt"]):
            yield Mention(row["id"], row["prompt"], False)


def _every_row(home: Path, table: str) -> Iterator[Row]:
    last = 0
    while True:
        with opened(home) as database:
            if database is None:
                return
            prompt = f", {context.stored_prompt(database)} AS prompt" * (table == "sessions")
            query = f"SELECT rowid, *{prompt} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT ?"
            rows = database.rows(query, [last, _ROWS_PER_READ]).fetchall()
        if not rows:
            return
        yield from rows
        last = rows[-1][0]
