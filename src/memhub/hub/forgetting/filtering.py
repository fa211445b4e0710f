"""Keeping forgotten text out of what plugins return."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from memhub.api.forgotten import PLACEHOLDER, Forgotten
from memhub.api.session import Session
from memhub.api.values import Item
from memhub.hub.forgetting.finding import is_terminal
from memhub.hub.forgetting.hiding import TOOL_PLUGIN

_HIDDEN_DOCUMENT = {"error": "The user has asked for this to be forgotten."}


def filter_items(forgotten: Forgotten, plugin: str, items: Iterable[Item]) -> Iterator[Item]:
    """Yield the items without their forgotten sentences. An item with nothing left is dropped."""
    for item in items:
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

    def filtered(value: Any) -> Any:
        if isinstance(value, list):
            return [filtered(each) for each in value if not is_hidden(each)]
        if isinstance(value, dict):
            fields = {filtered(key): filtered(each) for key, each in value.items()}
            return _HIDDEN_DOCUMENT if is_hidden(value) else fields
        if isinstance(value, str):
            return forgotten.redact(value, filtered_for)
        return value

    try:
        value = json.loads(result)
    except ValueError:
        return forgotten.redact(result, filtered_for)
    return result if (kept := filtered(value)) == value else json.dumps(kept, ensure_ascii=False)
