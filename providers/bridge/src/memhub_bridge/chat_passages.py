"""Choosing which of the matching passages of past chats to quote, and how much of each."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo

from memhub import Item, Session, history, mask_secrets, search
from memhub_bridge.chat_entries import ASSISTANT, PASSAGE_CHARS, USER, is_preference, is_reply

SECTION = "From past chats"

_HINT = "read it with session_read"
# The assistant may have guessed, or only repeated what it was told.
_REPLY_LOG_ODDS = -0.5
# A long reply also has so many words that it matches most messages on its subject.
_LONG_REPLY_LOG_ODDS = -1.5
_PREFERENCE_LOG_ODDS = 1.0
_LEAST_PREFERENCE_COSINE = 0.4
_REPLIES_CHECKED = 3
_FETCHED = 20
_MOST_PREFERENCES = 2
_STANDING = "it is a standing preference, and close in meaning"
_LEAST_COSINE = 0.3
_LEAST_SHARE = 0.15
"""The part of the best match's score that a short passage needs, to be quoted with it."""
_MOST_CHARS = 2600
_QUOTED = 0.5
_OPENING_CHARS = 80
_SAME_WORDS = 0.9


def prior(row: search.Row) -> float:
    """Return the log-odds to add for an entry, by who said it and what kind of sentence it is."""
    if is_reply(row):
        return _LONG_REPLY_LOG_ODDS if _is_long_reply(row) else _REPLY_LOG_ODDS
    return _PREFERENCE_LOG_ODDS * is_preference(row)


def _is_long_reply(row: search.Row) -> bool:
    return len(row.text) > PASSAGE_CHARS and is_reply(row)


def candidates(matches: Sequence[search.Match], query: str) -> list[search.Match]:
    """Return only the matches that have some prospect of being quoted.

    Each one costs a check against state.db. The best match is always included, so that `memhub why`
    can show it.
    """
    terms = set(search.terms(query))
    likely = [match for match in matches if match is matches[0] or _helps(match, matches[0], terms)]
    surplus = [match.row.id for match in likely if _is_long_reply(match.row)][_REPLIES_CHECKED:]
    return [match for match in likely if match.row.id not in surplus]


def preferences(
    reader: search.Reader, message: str, keep: Callable[[set[str]], Collection[str]]
) -> list[search.Match]:
    """Return the standing preferences and instructions that a message falls under.

    They rarely answer it, so the scorer would rank them low. Closeness in meaning decides instead.
    """
    cosines = {} if search.is_small_talk(message) else reader.closest_lines(message, _FETCHED)
    rows = reader.rows(id_ for id_, cosine in cosines.items() if cosine >= _LEAST_PREFERENCE_COSINE)
    allowed = keep({row.path for row in rows.values()}) if rows else ()
    close = (rows[id_] for id_ in cosines if id_ in rows and rows[id_].path in allowed)
    found = [search.Match(row, _QUOTED, _STANDING, cosines[row.id]) for row in close]
    return found[:_MOST_PREFERENCES]


def _helps(match: search.Match, best: search.Match, terms: set[str]) -> bool:
    """Return True if the match is likely to help, or is short and on the best match's subject.

    What a person says on one subject is spread over many short messages, and a later one may
    correct the best match.
    """
    if match.score >= _QUOTED or best.score < _QUOTED or _is_long_reply(match.row):
        return match.score >= _QUOTED
    if match.score < _LEAST_SHARE * best.score:
        return False
    if match.cosine is None:
        return not terms.isdisjoint(match.row.terms["text"].split())
    return match.cosine >= _LEAST_COSINE


def without_hidden_replies(
    matches: Sequence[search.Match], days: Mapping[str, history.Day], session: Session
) -> list[search.Match]:
    """Leave out the replies that were drawn from a note or a chat that is now hidden."""
    hidden: dict[str, list[set[str]]] = {}

    def is_hidden(row: search.Row) -> bool:
        if not (reply := f"\n{row.text}".partition(f"\n{ASSISTANT}")[2]):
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
    """Leave out what the model already sees, and earlier copies of the message itself.

    An earlier answer to the same question stays, but behind what the person said themselves.
    """
    message = search.own_words(query)
    words = set(search.words(message))
    # Compression and branches copy messages, so the model may see what another session holds.
    seen = _letters("\n".join([*in_context, message]))

    def is_repeat(row: search.Row) -> bool:
        said = row.text.partition(f"\n{ASSISTANT}")[0].removeprefix(USER)
        return row.text.startswith(USER) and set(search.words(said)) == words

    def is_seen(row: search.Row) -> bool:
        return _letters(row.text.partition(": ")[2]) in seen

    repeats = {match.row.id for match in matches if is_repeat(match.row)}
    # Yesterday's "42 tests pass" is no help with today's "run the tests".
    orders = {
        m.row.id
        for m in matches
        if m.row.id in repeats and is_seen(m.row) and "?" not in m.row.text
    }
    for match in sorted(matches, key=lambda m: m.row.id in repeats and is_reply(m.row)):
        row = match.row
        is_outcome = row.text.startswith(ASSISTANT) and orders & {row.id - 1, row.id - 2}
        only_asks = row.id in repeats and "?" in row.text and not is_reply(row)
        if not (is_outcome or only_asks or is_seen(row)):
            yield match


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def chosen(matches: Sequence[search.Match], query: str) -> list[search.Match]:
    """Return the matches to quote, each with the text to quote, or else the best one alone.

    After the best match come the standing preferences that are close to the message, then the
    other short passages, and last one part of one long reply.
    """
    wanted = [match for match in matches if match.basis == _STANDING]
    matches = [match for match in matches if match.basis != _STANDING]
    best = max(matches, key=lambda match: match.score, default=None)
    terms = set(search.terms(query))
    if best and (likely := [match for match in matches if _helps(match, best, terms)]):
        replies = [match for match in likely if _is_long_reply(match.row)]
        wanted = [likely[0], *wanted, *(m for m in likely if m not in replies), *replies[:1]]
    quoted: list[search.Match] = []
    for match in wanted or matches[:1]:
        text = _best_part(match.row.text, query)
        is_new = all(text.removeprefix(USER) not in each.row.text for each in quoted)
        if is_new and len(text) + sum(len(each.row.text) for each in quoted) <= _MOST_CHARS:
            score = max(match.score, _QUOTED) if wanted else match.score
            quoted.append(replace(match, row=match.row._replace(text=text), score=score))
    return quoted


def _best_part(text: str, query: str) -> str:
    """Return the consecutive paragraphs of a long reply that have most of the query's words."""
    question, label, reply = f"\n{text}".partition(f"\n{ASSISTANT}")
    if len(reply) <= PASSAGE_CHARS:
        return text
    paragraphs, wanted = reply.split("\n\n"), set(search.terms(query))

    def starting_at(start: int) -> str:
        part = paragraphs[start]
        for paragraph in paragraphs[start + 1 :]:
            if len(part) + len(paragraph) > PASSAGE_CHARS:
                break
            part += f"\n\n{paragraph}"
        return part

    parts = map(starting_at, range(len(paragraphs)))
    return (
        question + label + max(parts, key=lambda p: len(wanted & set(search.terms(p))))
    ).lstrip()


def item_for(match: search.Match, day: history.Day, zone: tzinfo | None) -> Item:
    """Return the item that quotes a match, or that names its chat if the match is doubtful."""
    item = Item(
        match.row.text,
        label_for(day, match.row.date, zone, match.earlier_than),
        section=SECTION,
        position=match.row.id,
        score=match.score,
        basis=match.basis,
        precedence=match.precedence,
        source=day.origin.chat_id,
        hint=_HINT,
        audience=day.origin.audience,
    )
    # A chat's id says nothing of what it was about.
    about = shorten(match.row.text, _OPENING_CHARS)
    return replace(item, label=f'{item.label} ("{about}")') if item.decision == "name" else item


def label_for(day: history.Day, date: str, zone: tzinfo | None, later: str = "") -> str:
    """Return the line that says when and where a passage was said, and if it may be outdated."""
    if day.started and (started := day.started.astimezone(zone)).date().isoformat() == date:
        date = f"{started:%Y-%m-%d %H:%M}"
    date += f" (earlier: what was said on {later} may replace it)" if later else ""
    return f"{date}, {day.origin.platform} chat {day.origin.chat_id}"


def shorten(text: str, chars: int) -> str:
    """Return the start of a text on one line.

    Secrets are masked before the cut, because half of a key would not be recognised.
    """
    text = " ".join(mask_secrets(text).split())
    return text if len(text) <= chars else f"{text[:chars]}…"
