"""What plugins have captured or proposed, and the owner's decisions on it."""

from collections.abc import Iterator
from typing import Any

from memhub.api.errors import MemhubError
from memhub.api.masking import Mask
from memhub.api.values import Review
from memhub.hub.core import Hub
from memhub.hub.plugins.plugin import Plugin
from memhub.manage import maintenance

ANSWER = "answer"


def pending(hub: Hub) -> dict[str, Any]:
    """Every plugin's entries, and a line for each plugin that could not list its own."""
    entries, problems = [], []
    for plugin in hub.plugins.values():
        try:
            entries += [
                _as_json(plugin, entry, hub.records.mask) for entry in _entries(hub, plugin)
            ]
        except MemhubError as error:
            problems.append(str(error))
    return {"entries": entries, "problems": problems}


def decide(hub: Hub, plugin: str, id: str, choice: str, answer: str = "") -> None:
    """Carry out one of an entry's choices, if the entry is still waiting."""
    owner = maintenance.find(hub, plugin)
    entry = next((each for each in _entries(hub, owner) if each.id == id), None)
    if not entry:
        raise MemhubError(f"`{id}` no longer waits for review. List the entries again.")
    with maintenance.reporting(owner, "memhub_review"):
        if choice == ANSWER and entry.answer:
            if not answer.strip():
                raise MemhubError("The answer is empty. Type one, or leave the question open.")
            entry.answer(answer.strip())
        elif choice in entry.choices:
            entry.choices[choice]()
        else:
            raise MemhubError(f"The choices are: {', '.join(_choices(entry))}.")


def _entries(hub: Hub, plugin: Plugin) -> Iterator[Review]:
    if plugin.state == "on" and plugin.implements("memhub_review"):
        with maintenance.reporting(plugin, "memhub_review"):
            entries = hub.dispatcher.invoke(plugin, "memhub_review")
            if not all(isinstance(entry, Review) for entry in entries):
                raise MemhubError("memhub_review must give memhub.Review objects.")
        yield from entries


def _choices(entry: Review) -> list[str]:
    return [*([ANSWER] if entry.answer else []), *entry.choices]


def _as_json(plugin: Plugin, entry: Review, mask: Mask) -> dict[str, Any]:
    shown = {"id": entry.id, "kind": entry.kind, "title": mask(entry.title)}
    return {"plugin": plugin.name, **shown, "text": mask(entry.text), "choices": _choices(entry)}
