"""Finding every turn of every chat that holds a phrase, in any column of state.db."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from sqlite3 import Row

from memhub.api.forgotten import Forgotten
from memhub.api.phrases import Phrase
from memhub.history import context
from memhub.history.database import opened
from memhub.history.messages import text_of
from memhub.history.speech import speech_of

# Without a write-ahead log, Hermes cannot save a message while anyone reads.
_ROWS_PER_READ = 1000
_UNSHOWN_COLUMNS = ("api_content", "reasoning", "reasoning_content")


@dataclass
class Mention:
    """A turn, a title or a system prompt that holds a phrase."""

    session_id: str
    text: str
    """The first of its texts that holds the phrase."""
    shown: list[str] = field(default_factory=list)
    """What memhub must stop showing: the messages that hold the phrase, and all that follow them
    in the turn."""
    is_said: bool = False
    """True if `text` is the person's own message."""


def mentions(home: Path, phrase: Phrase) -> list[Mention]:
    """Search anyone's messages, undone ones too, and tool output, titles and system prompts."""

    def holds(text: object) -> bool:
        return isinstance(text, str) and phrase.is_in(text)

    found: list[Mention] = []
    open_turns: dict[str, Mention] = {}
    for row in _every_row(home, "messages"):
        session_id, text = row["session_id"], text_of(row)
        if row["role"] == "user":
            open_turns.pop(session_id, None)
        # Tool calls and their results are JSON, in which a line end would join the next word.
        readable = text if row["role"] == "user" else text.replace("\\n", "\n")
        unshown = (row[name] for name in _UNSHOWN_COLUMNS if name in row.keys())  # noqa: SIM118
        if session_id not in open_turns:
            if not (holder := next(filter(holds, [readable, *unshown]), None)):
                continue
            found.append(open_turns.setdefault(session_id, Mention(session_id, holder)))
            found[-1].is_said = row["role"] == "user" and holder == text
        # If only the block that came with a message holds the phrase, the reply alone is derived.
        if text and (row["role"] != "user" or holds(text)):
            open_turns[session_id].shown += dict.fromkeys([text, speech_of(row) or text])
    for row in _every_row(home, "sessions"):
        if holds(row["title"]):
            found.append(Mention(row["id"], row["title"], [row["title"]]))
        if holds(row["prompt"]):
            found.append(Mention(row["id"], row["prompt"]))
    return found


def forget(home: Path, chosen: Iterable[Mention], restored_by: Phrase | None = None) -> None:
    """Stop showing these mentions, for good or until the phrase `restored_by` is restored."""
    with Forgotten.editing(home) as record:
        cause = record.key_of(restored_by) if restored_by else ""
        for mention in chosen:
            record.mark(mention.session_id, mention.shown, cause)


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
