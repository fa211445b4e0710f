"""Of dated items that answer a message alike, the one that is current goes first."""

from typing import TypeVar

from memhub._values import Item

T = TypeVar("T")


def by_precedence(offered: dict[T, list[Item]]) -> dict[T, list[Item]]:
    """Each plugin's items in that order. Plugins that have such items change places likewise."""
    ordered = {key: sorted(items, key=_key) for key, items in offered.items()}
    dated = [key for key, items in ordered.items() if _key(items[0])]
    leading = iter(sorted(dated, key=lambda key: _key(ordered[key][0])))
    return {key: ordered[key] for key in (next(leading) if k in dated else k for k in ordered)}


def _key(item: Item) -> int:
    return -item.precedence if item.decision == "quote" else 0
