"""Answering a message that asks for the chats of some days, as in "Summarise last week's chats"."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, tzinfo

from memhub import Item, history, search
from memhub_bridge.chat_entries import ASSISTANT, USER
from memhub_bridge.chat_passages import SECTION, label_for, shorten

_LONGEST_REQUEST_CHARS = 200
_MOST_CHARS = 3000
_MOST_LINES = 4
_LINE_CHARS = 160
_CHATS = re.compile(
    r"\b(?:chat(?:s|ted)?|conversations?|sessions?|talk(?:ed|ing)?|discuss\w*|spoke|speak)\b",
    re.IGNORECASE,
)
_REQUEST_WORDS = set(
    search.terms(
        "summarise summarize summary recap overview review list show give tell remind go sum "
        "please quick short brief briefly main topics points happened together past recent"
    )
)


def days_asked_for(message: str, today: date) -> Sequence[search.DateRange]:
    """Return the days whose chats the message asks for, or none if it has any other subject."""
    if len(message) > _LONGEST_REQUEST_CHARS or not _CHATS.search(message):
        return ()
    days, rest = search.find_dates(message, today)
    subject = search.terms(" ".join(search.words(_CHATS.sub(" ", rest))))
    return days if set(subject) <= _REQUEST_WORDS else ()


def overview(
    reader: search.Reader,
    days: Mapping[str, history.Day],
    asked: Sequence[search.DateRange],
    zone: tzinfo | None,
) -> Iterator[Item]:
    """Yield an item for each chat of the asked days, with the start of what the person said."""
    said: dict[str, list[search.Row]] = {}
    for name in days:
        for row in reader.rows(reader.ids(name)).values():
            is_asked = row.date and any(date.fromisoformat(row.date) in each for each in asked)
            if is_asked and row.text.startswith(USER):
                said.setdefault(name, []).append(row)
    # With many chats, each gets fewer lines.
    count = max(1, min(_MOST_LINES, _MOST_CHARS // (_LINE_CHARS * len(said) or 1)))
    for name, rows in said.items():
        spread = rows[:: -(-len(rows) // count)]
        lines = (shorten(row.text.partition(f"\n{ASSISTANT}")[0], _LINE_CHARS) for row in spread)
        yield Item(
            "\n".join(lines),
            label_for(days[name], rows[0].date, zone),
            section=SECTION,
            basis="the message asks for the chats of this day",
            source=days[name].origin.chat_id,
            audience=days[name].origin.audience,
        )
