"""Linking saved texts, such as notes and memory entries, to the messages that they came from.

Hermes stores the tool call that saved a text after the message that led to it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from sqlite3 import Row

from memhub.api.errors import MemhubError
from memhub.api.forgotten import Forgotten
from memhub.api.phrases import Phrase, has_negation, sentences, words_of
from memhub.history.database import Database, opened
from memhub.history.messages import COLUMNS, text_of
from memhub.history.scanning import mentions
from memhub.history.speech import speech_of

_MAX_CHARS = 2_000
_MAX_SENTENCES = 20
# After "yes, save that", the fact is in one of the messages before.
_MESSAGES_BACK = 3
# The share of a saved text's key words that shows an earlier sentence to be its source.
_MIN_SHARE = 0.3
_MIN_SHARE_OF_REPLY = 0.5
_MAX_EXTRA_WORDS = 2
_FILLERS = frozenset(
    words_of("user users the and are was has have had for with that this their they from is in")
    + words_of("a an to of on at it my me i s be am we our please remember note save now")
)


def withdraw(home: Path, text: str, *, undo: bool = False) -> None:
    """Stop recalling the sentences that a saved text came from, and the replies to them.

    Those are in the message at which a tool saved the text, and wherever else it was said in
    nearly the same words. `undo` restores them.
    """
    found: dict[str, list[str]] = defaultdict(list)
    text = text.strip()
    with opened(home) as database:
        if database is None:
            return
        for session_id, said in () if undo else _sources(database, text):
            found[session_id].append(said)
    if found or (undo and Forgotten.read(home).messages):
        with Forgotten.editing(home) as record:
            record.unmark(record.digest(text))
            for session_id, texts in found.items():
                record.mark(session_id, texts, record.digest(text))


def saved_from(home: Path, phrase: Phrase, saved: Mapping[str, tuple[str, str]]) -> set[str]:
    """Return the names of the saved texts that restate, in other words, a message with the phrase.

    `saved` maps each name to the text and to the quotation that it was learned from, if any.
    """
    found, phrase_words = set(), _key_words(phrase.text)
    for mention in (each for each in mentions(home, phrase) if each.is_said) if saved else ():
        calls = " ".join(each for each in mention.shown if "[calls " in each)
        calls = " ".join(words_of(calls.replace("\\n", " ")))
        for name, (text, quotation) in saved.items():
            if quotation in mention.text if quotation else " ".join(words_of(text)) in calls:
                # A text that shares only other words with the message is about another part of it.
                shared = _key_words(text) & _key_words(mention.text)
                if shared & phrase_words or not (shared or quotation):
                    found.add(name)
    return found


def _sources(database: Database, text: str) -> Iterator[tuple[str, str]]:
    facts = [each for each in sentences(text) if _key_words(each)][:_MAX_SENTENCES]
    with suppress(MemhubError):  # The text is too short to look for.
        saved = Phrase(text if len(text) <= _MAX_CHARS else text[:_MAX_CHARS].rpartition(" ")[0])
        for call in _rows_with(database, "tool_calls", saved.text):
            if saved.is_in(text_of(call).replace("\\n", " ")):
                yield call["session_id"], text_of(call)
                yield from ((call["session_id"], each) for each in _told(database, call, facts))
    for fact in facts:
        if len(facts) == 1 or len(_key_words(fact)) > 1:
            for row in _rows_with(database, "content", fact):
                said = sentences(speech_of(row))
                yield from ((row["session_id"], each) for each in said if _restates(each, fact))


def _rows_with(database: Database, column: str, text: str) -> list[Row]:
    """Return the messages whose column may hold the text's longest key word."""
    # LIKE ignores the case of ASCII alone, and JSON may escape any other letter.
    longest = max(filter(str.isascii, _key_words(text)), key=len, default="")
    return database.rows(
        f"SELECT {COLUMNS} FROM messages m WHERE role IN ('user', 'assistant')"
        f" AND ({column} LIKE ? OR {column} BETWEEN char(0) AND char(1))",
        [f"%{longest}%"],
    ).fetchall()


def _told(database: Database, call: Row, facts: list[str]) -> list[str]:
    """Return the person's and the assistant's sentences that are closest to what was saved."""

    def earlier(role: str) -> list[str]:
        rows = database.rows(
            f"SELECT {COLUMNS} FROM messages m WHERE session_id = ? AND id < ? AND role = ?"
            f" AND {database.spoken} ORDER BY id DESC LIMIT ?",
            [call["session_id"], call["id"], role, _MESSAGES_BACK],
        )
        return list(map(speech_of, rows))

    asked = earlier("user")
    told = _closest(asked, facts, _MIN_SHARE) or _closest(asked[:1], facts, 0)
    # With no word in common, any part of the last message may be the source.
    return (told or asked[:1]) + _closest(earlier("assistant"), facts, _MIN_SHARE_OF_REPLY)


def _closest(messages: list[str], facts: list[str], min_share: float) -> list[str]:
    """Return, for each fact, the sentence with most of its key words, if that is over a share."""
    said = {each: _key_words(each) for message in messages for each in sentences(message)}
    closest = []
    for words in map(_key_words, facts):
        shared = {each: len(words & theirs) for each, theirs in said.items()}
        if max(shared.values(), default=0) > min_share * len(words):
            closest.append(max(shared, key=shared.__getitem__))
    return closest


def _restates(sentence: str, fact: str) -> bool:
    """Return True if the sentence says the same as the fact, and little else."""
    words, theirs = _key_words(fact), _key_words(sentence)
    if not words <= theirs or has_negation(sentence) != has_negation(fact):
        return False
    is_quoted = len(words) > 1 and " ".join(words_of(fact)) in " ".join(words_of(sentence))
    return is_quoted or len(theirs - words) < min(_MAX_EXTRA_WORDS, len(words))


def _key_words(text: str) -> set[str]:
    return set(words_of(text)) - _FILLERS
