"""How the passages of past chats are offered for a message."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import tzinfo

from memhub import Item, Session, history, mask_secrets, search
from memhub_bridge.chat_index import SPEAKERS

_SECTION = "From past chats"
_HINT = "read it with session_read"
_ASSISTANT = f"{SPEAKERS['assistant']}: "
# It may have guessed, or only repeated what it was told.
_ASSISTANT_LOG_ODDS = -0.5
_SAME_WORDS = 0.9


def prior(row: search.Row) -> float:
    return _ASSISTANT_LOG_ODDS if f"\n{_ASSISTANT}" in f"\n{row.text}" else 0.0


def without_hidden_replies(
    matches: Sequence[search.Match], days: Mapping[str, history.Day], session: Session
) -> list[search.Match]:
    """Leave out the replies that were drawn from a note or a chat that is now hidden."""
    hidden: dict[str, list[set[str]]] = {}

    def is_hidden(row: search.Row) -> bool:
        if not (reply := f"\n{row.text}".partition(f"\n{_ASSISTANT}")[2]):
            return False
        if (name := days[row.path].session_id) not in hidden:
            texts = history.hidden_replies(session, name).values()
            hidden[name] = [set(search.words(f"{text} {mask_secrets(text)}")) for text in texts]
        # A passage is a part of its message, but its markup may have changed.
        words = set(search.words(reply))
        return any(len(words & each) >= _SAME_WORDS * len(words) for each in hidden[name])

    return [match for match in matches if not is_hidden(match.row)]


def without_repeats(
    matches: Sequence[search.Match], query: str, in_context: Iterable[str]
) -> Iterator[search.Match]:
    """Leave out what the model sees, and what came of saying the same thing before.

    An earlier answer to the same question stays, but behind what the person said themselves.
    """
    message = search.own_words(query)
    words = set(search.words(message))
    # Compression and branches copy messages, so the model may see what another session holds.
    seen = "\n".join([*in_context, message])

    def is_repeat(row: search.Row) -> bool:
        said = row.text.partition(f"\n{_ASSISTANT}")[0].partition(": ")[2]
        return not row.text.startswith(_ASSISTANT) and set(search.words(said)) == words

    repeats = {match.row.id for match in matches if is_repeat(match.row)}
    # Yesterday's "42 tests pass" is no help with today's "run the tests".
    orders = {m.row.id for m in matches if m.row.id in repeats and _text_of(m.row) in seen}
    for match in sorted(matches, key=lambda m: m.row.id in repeats and prior(m.row) < 0):
        row = match.row
        is_outcome = row.text.startswith(_ASSISTANT) and orders & {row.id - 1, row.id - 2}
        if not is_outcome and _text_of(row) not in seen:
            yield match


def item_for(match: search.Match, day: history.Day, zone: tzinfo | None) -> Item:
    when = match.row.date
    if day.started and (started := day.started.astimezone(zone)).date().isoformat() == when:
        when = f"{started:%Y-%m-%d %H:%M}"
    return Item(
        match.row.text,
        f"{when}, {day.origin.platform} chat {day.origin.chat_id}",
        section=_SECTION,
        position=match.row.id,
        score=match.score,
        basis=match.basis,
        precedence=match.precedence,
        source=day.origin.chat_id,
        hint=_HINT,
        audience=day.origin.audience,
    )


def _text_of(row: search.Row) -> str:
    return row.text.partition(": ")[2]
