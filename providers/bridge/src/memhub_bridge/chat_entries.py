"""Turning a day's messages into the entries of the chat index."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import tzinfo

from memhub import history, mask_secrets, search

USER, ASSISTANT = "User: ", "Assistant: "
PASSAGE_CHARS = 700

# A reply is several times longer than a message. Cut small, it would crowd the person's words out
# of the results.
_REPLY_CHARS = 2000
# A longer message is a pasted text or a report, and its start and end say what it is about.
_EDGE_CHARS = 4000
_LONGEST_PREFERENCE_CHARS = 400
# As in a pasted transcript, or as a gateway marks a sender.
_NAMED_SPEAKER = re.compile(r"\A(?:(\w{2,20}(?: [A-Z]\w{1,20})?): |\[(\w[\w ]{1,30})\] )")
# A line within a message must not pass for the other side's words.
_FALSE_LABEL = re.compile(r"(?<=[\r\n])(?=[ \t]*(?:User|Assistant):)", re.IGNORECASE)
# One clause, perhaps after a greeting. A full stop within a word ends no sentence.
_GREETING = r"(?:(?!(?:i|we|my|our)\b)\w+(?: \w+)?[,:] )?"
_CLAUSE = r"(?:[^.,!。，！\n]|[.,!](?=\w)){1,200}"
_BARE_QUESTION = re.compile(
    rf"{_GREETING}(?:{_CLAUSE}[?？]|(?:what|where|who|which|why|how|when (?:is|does|did|was))"
    rf"\b{_CLAUSE})",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_PREFERENCE = re.compile(
    r"^\W*(?:(?:and|also|please|remember),? )*(?:always|never(?! mind)|whenever|every time)\b"
    r"|\b(?:from now on|going forward|in (?:the )?future,|you (?:should|must|to) (?:always|never))"
    r"|\b(?:my|our) (?:preference|preferred|favou?rite)\b"
    r"|\b(?:i|we)(?:['’]d| would)? (?:\w+ly |much )?(?:prefer|rather)\b"
    r"|\b(?:i|we) (?:\w+ly )?(?:always|never|only|usually|like|love|hate|dislike|avoid)\b"
    r"|\b(?:i|we) (?:don['’]t|do not|can['’]t|cannot) (?:\w+ly )?(?:like|eat|drink|use|stand)\b"
    r"|\b(?:i['’]m|i am|we['’]re|we are) (?:an? )?(?:allergic|vegan|vegetarian|intolerant)\b",
    re.IGNORECASE,
)
# The condition of an instruction, as in "when I ask about baking". A request matches the condition
# better than the whole sentence.
_CONDITION = re.compile(
    r"\b(?:when(?:ever)?|if) (?:i|we|you) (?:ask(?: you)? (?:about|for|to) )?([^,.!?]{3,})",
    re.IGNORECASE,
)


def entries_of(messages: Sequence[history.Message], zone: tzinfo | None) -> Iterator[search.Entry]:
    """Yield the entries for these messages, dated in the given time zone.

    A bare question tells nothing by itself, so it is only kept with the start of its answer.
    """
    question = ""
    for message in messages:
        date = message.time.astimezone(zone).date().isoformat() if message.time else ""
        if message.role == "assistant":
            for text in _packed(_passages(message.text)) or [message.text] * bool(question):
                yield _entry(ASSISTANT, text, date, question)
                question = ""
            continue
        text = search.own_words(message.text)
        is_question = _BARE_QUESTION.fullmatch(text) and not search.is_small_talk(text)
        question = text if is_question else ""
        for passage in () if question else _passages(text):
            preferences = [] if passage.code else _preferences_in(passage.text)
            if preferences != [passage.text]:
                yield _entry(USER, passage.text, date)
            for each in preferences:
                lines = [each, *_CONDITION.findall(each)]
                # Lines are searched apart from entries, so a preference is never crowded out.
                yield replace(_entry(USER, each, date), lines={line: line for line in lines})


def is_preference(row: search.Row) -> bool:
    """Return True if the entry is one sentence with a standing preference or instruction."""
    text = row.text.removeprefix(USER)
    is_sentence = row.text.startswith(USER) and not _SENTENCE_END.search(text)
    return is_sentence and bool(_preferences_in(text))


def is_reply(row: search.Row) -> bool:
    """Return True if the entry has the assistant's words."""
    return f"\n{ASSISTANT}" in f"\n{row.text}"


def _preferences_in(text: str) -> list[str]:
    sentences = (s for s in _SENTENCE_END.split(text) if len(s) <= _LONGEST_PREFERENCE_CHARS)
    return [sentence for sentence in sentences if _PREFERENCE.search(sentence)]


def _entry(speaker: str, text: str, date: str, question: str = "") -> search.Entry:
    shown = speaker + _FALSE_LABEL.sub("> ", text)
    text = _NAMED_SPEAKER.sub(r"**\1\2:** ", text)
    entry = search.entry_for(search.Passage(f"{question} {text}".strip()), date=date)
    return replace(entry, text=f"{USER}{question}\n{shown}" if question else shown)


def _passages(text: str) -> list[search.Passage]:
    if len(text) <= PASSAGE_CHARS:
        return [] if search.is_small_talk(text) else [search.Passage(text)]
    text = mask_secrets(text)  # Once it is cut, a key is no longer recognised.
    if len(text) > 2 * _EDGE_CHARS:
        text = f"{text[:_EDGE_CHARS]}\n\n{text[-_EDGE_CHARS:]}"
    return search.passages(text, PASSAGE_CHARS, comments=True)


def _packed(passages: Sequence[search.Passage]) -> list[str]:
    """Join passages into texts of up to `_REPLY_CHARS`.

    Where the heading changes, the new one is put before its passage.
    """
    texts: list[str] = []
    for passage, before in zip(passages, [None, *passages], strict=False):
        is_new = passage.headings and (not before or before.headings != passage.headings)
        text = f"{passage.headings[-1]}:\n{passage.text}" if is_new else passage.text
        if texts and len(texts[-1]) + len(text) < _REPLY_CHARS:
            texts[-1] += f"\n\n{text}"
        else:
            texts.append(text)
    return texts
