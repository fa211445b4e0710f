"""Ordering items by `precedence`, so that of two dated answers the current one comes first."""

from collections.abc import Callable, Collection
from typing import TypeVar

from memhub.api.values import Item

T = TypeVar("T")


def by_precedence(offered: dict[T, list[Item]]) -> dict[T, list[Item]]:
    """Return each plugin's items sorted by precedence, and the plugins by their highest.

    A section or a plugin that has no such item keeps its place.
    """
    highest = {key: max(map(_precedence, items)) for key, items in offered.items()}
    plugins = sorted_among(offered, lambda key: highest[key] != 0, highest.__getitem__)
    return {key: _items_in_order(offered[key]) for key in plugins}


def _items_in_order(items: list[Item]) -> list[Item]:
    dated = {item.section for item in items if _precedence(item)}
    return sorted_among(items, lambda item: item.section in dated, _precedence)


def _precedence(item: Item) -> int:
    return item.precedence if item.decision == "quote" else 0


def sorted_among(
    values: Collection[T], moves: Callable[[T], bool], rank: Callable[[T], float]
) -> list[T]:
    """Sort the values for which `moves` is true, highest first. The others keep their places."""
    highest_first = iter(sorted(filter(moves, values), key=rank, reverse=True))
    return [next(highest_first) if moves(value) else value for value in values]
