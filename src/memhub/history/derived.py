"""Finding the replies of a chat that were drawn from something that is now hidden."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Row

from memhub.api.block import HEADING
from memhub.api.given import Given, GivenLog, checksum, named_in
from memhub.api.session import Session
from memhub.history import chains
from memhub.history.database import Database, opened
from memhub.history.messages import COLUMNS, text_of
from memhub.history.speech import BLOCK_OPEN, speech_of

# This also matches Hermes's own `session_search`, which reads anyone's chats and belongs to no
# plugin. A reply that was drawn from it therefore reaches only the first owner.
_READING_TOOL = re.compile(r"(\w+)_(?:recall|search|open_note|list_notes)")


def hidden_replies(session: Session, session_id: str) -> dict[int, str]:
    """Return, by id, the messages of a stored chat that this session must not be shown.

    They are all that follows the person's message in each turn that was given a hidden source.
    """
    with opened(session.home) as database:
        turns = list(_turns(session.home, database, session_id)) if database else []
    hidden = session.hidden({each for _, given in turns for each in given}) if turns else set()
    return {
        row["id"]: text_of(row)
        for rows, given in turns
        if given & hidden
        for row in rows
        if row["role"] != "user"
    }


def _turns(
    home: Path, database: Database, session_id: str
) -> Iterator[tuple[list[Row], set[Given]]]:
    """Yield each turn that was given anything, by the hub's record or by what Hermes stored."""
    lineage = chains.lineage(database, session_id)
    recorded: dict[tuple[str, int], set[Given]] = defaultdict(set)
    for message, reply, each in GivenLog(home).of(lineage):
        recorded["user", message].add(each)
        recorded["assistant", reply].add(each)
    sent = "api_content" if "api_content" in database.message_columns else "NULL"
    turns: list[tuple[list[Row], set[Given]]] = []
    query = f"SELECT {COLUMNS}, {sent} AS sent FROM messages m WHERE session_id = ? ORDER BY id"
    for row in database.rows(query, [session_id]):
        if row["role"] == "user" or not turns:
            turns.append(([], set()))
        rows, given = turns[-1]
        rows.append(row)
        given.update(_stored_with(row))
        if recorded and row["role"] != "tool":
            given.update(recorded.get((row["role"], checksum(speech_of(row))), ()))
    return (turn for turn in turns if turn[1])


def _stored_with(row: Row) -> Iterator[Given]:
    """Yield what a block or a tool's result names. Chats older than the record have only this."""
    if reads := _READING_TOOL.fullmatch(row["tool_name"] or ""):
        yield from (each for each in named_in(reads[1], text_of(row)) if each.source)
    block = str(row["sent"] or "").partition(BLOCK_OPEN)[2]
    starts = [found.start() for found in HEADING.finditer(block)]
    for start, end in zip(starts, [*starts[1:], len(block)], strict=False):
        plugin = block[start:end].removeprefix("## [").partition("]")[0].partition(":")[0]
        yield from named_in(plugin, block[start:end])
