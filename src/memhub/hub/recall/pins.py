"""Pins: notes, or sections of notes, that every conversation is given."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from memhub.api.values import Item
from memhub.hub.plugins.dispatch import as_items

MAX_CHARS = 2000
SECTION_MARK = " › "
"""What stands between a pin's source and its section, in memhub.json."""
_HEADING = "Pinned"

T = TypeVar("T")


def read_pin(invoke: Callable[..., Iterable[object]], pin: str) -> list[Item]:
    """Return a pin's passages, which are always quoted. `invoke` calls a hook of its plugin."""
    source, _, section = pin.partition(SECTION_MARK)
    return [
        replace(
            item,
            section=f"{_HEADING}: {item.section}".removesuffix(": "),
            source=source,
            score=None,
            aside=False,
            precedence=0,
        )
        for item in as_items(invoke("memhub_read", source=source, section=section))
    ]


def is_pinned(item: Item) -> bool:
    return item.section.partition(":")[0] == _HEADING


def size(items: Iterable[Item]) -> int:
    return sum(len(item.text) for item in items)


def within_limit(pins: Mapping[T, Sequence[Item]]) -> list[T]:
    """Return the pins that fit. Each goes in whole or not at all, and earlier ones come first."""
    room, fitting = MAX_CHARS, []
    for pin, items in pins.items():
        if size(items) <= room:
            room -= size(items)
            fitting.append(pin)
    return fitting
