"""Keeping forgotten text out of what plugins return, and of the transcripts that they are sent."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from memhub.api.errors import MemhubError
from memhub.api.forgotten import PLACEHOLDER, Forgotten
from memhub.api.phrases import sentences
from memhub.api.session import Session
from memhub.api.values import Item, Message, Turn
from memhub.hub.forgetting.finding import is_terminal
from memhub.hub.forgetting.hiding import TOOL_PLUGIN, for_own_data

_HIDDEN_DOCUMENT = {"error": "The user has asked for this to be forgotten."}


def filter_items(session: Session, plugin: str, items: Iterable[Item]) -> Iterator[Item]:
    """Yield the items without their forgotten sentences.

    An item is dropped if nothing is left of it, if its source is hidden, or if its label, section
    or source holds a forgotten phrase.
    """
    shared = Forgotten.read(session.home)
    own = for_own_data(shared, session)
    for item in items:
        forgotten = own if item.audience else shared
        if not forgotten.phrases:
            yield item
            continue
        names = "\n".join([item.label, item.section, item.source])
        if forgotten.hides(plugin, item.source) or forgotten.redact(names, plugin) != names:
            continue
        text = _without_forgotten(forgotten, plugin, item.text)
        if text == item.text:
            yield replace(item, short=_without_forgotten(forgotten, plugin, item.short))
        elif any(map(str.isalnum, text)):
            yield replace(item, text=text, short="", key="")


def _without_forgotten(forgotten: Forgotten, plugin: str, text: str) -> str:
    if (redacted := forgotten.redact(text, plugin)) == text:
        return text
    return "\n".join(line for line in redacted.split("\n") if line.strip() != PLACEHOLDER)


def filter_result(session: Session, plugin: str, result: str) -> str:
    """Return a tool's result without its forgotten sentences and hidden documents."""
    forgotten = Forgotten.read(session.home)
    if not forgotten.phrases or plugin == TOOL_PLUGIN:
        return result
    # To delete an erased text with a provider's own tool, the person has to find it first.
    filtered_for = "" if is_terminal(session) else plugin

    def is_hidden(value: object) -> bool:
        fields = value.values() if isinstance(value, dict) else [value]
        return any(isinstance(each, str) and forgotten.hides(plugin, each) for each in fields)

    def field(name: str, value: Any) -> Any:
        # The phrase may run from the name into the value, as in {"locker PIN": 9034}.
        line, kept = f"{name}: {value}", filtered(value)
        is_plain = kept == value and isinstance(value, str | int | float)
        return PLACEHOLDER if is_plain and filtered(line) != line else kept

    def filtered(value: Any) -> Any:
        if isinstance(value, list):
            return [filtered(each) for each in value if not is_hidden(each)]
        if isinstance(value, dict):
            fields = {filtered(key): field(key, each) for key, each in value.items()}
            return _HIDDEN_DOCUMENT if is_hidden(value) else fields
        if isinstance(value, str):
            return forgotten.redact(value, filtered_for)
        return value

    try:
        value = json.loads(result)
    except ValueError:
        return forgotten.redact(result, filtered_for)
    return result if (kept := filtered(value)) == value else json.dumps(kept, ensure_ascii=False)


def without_hidden(session: Session, turn: Turn) -> Turn:
    """Return the turn without the sentences that hold a hidden phrase.

    The request to forget a phrase usually holds that phrase itself.
    """
    with suppress(MemhubError):  # Recall reports it. The turn itself must not be lost.
        redact = for_own_data(Forgotten.read(session.home), session).redact
        return Turn(redact(turn.user), redact(turn.assistant))
    return turn


def filter_transcript(session: Session, messages: Sequence[Message]) -> list[Message]:
    """Blank each turn in which something forgotten was said, so that no plugin stores it again."""
    try:
        forgotten = for_own_data(Forgotten.read(session.home), session)
    except MemhubError:
        return []
    marks = {mark for each in forgotten.messages.get(session.id, {}).values() for mark in each}
    if not (marks or forgotten.phrases):
        return list(messages)

    def is_forgotten(message: Message) -> bool:
        text = "\n".join(str(message.get(key) or "") for key in ("content", "tool_calls")).strip()
        is_marked = marks and not marks.isdisjoint(map(forgotten.digest, [text, *sentences(text)]))
        return bool(is_marked) or forgotten.redact(text) != text

    turns: list[list[Message]] = []
    for message in messages:
        if message.get("role") == "user" or not turns:
            turns.append([])
        turns[-1].append(message)
    filtered: list[Message] = []
    for turn in turns:
        is_gone = any(is_forgotten(each) for each in turn if each.get("role") != "tool")
        blanks = ({"role": each.get("role"), "content": PLACEHOLDER} for each in turn)
        filtered += blanks if is_gone else turn
    return filtered
