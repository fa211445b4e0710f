"""A note's text as lines and list items, without comments, code or Logseq templates."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from memhub.search import passages

_ITEM = re.compile(r"([ \t>]*+)((?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$))?(.*)")
_FENCE = re.compile(r"(`{3,}+)[^`]*$|(~{3,})|#\+BEGIN_(SRC|EXAMPLE|QUERY|COMMENT)", re.IGNORECASE)
_TEMPLATE = re.compile(r"template:: ", re.IGNORECASE)


@dataclass
class Item:
    """An item of a list, or a line that is in none."""

    lines: list[str]
    """Its lines without indentation or bullet, and without those of nested items."""
    headings: tuple[str, ...]
    is_listed: bool
    indent: int = 0
    parents: list["Item"] = field(default_factory=list)


def outline(body: str) -> list[Item]:
    """Return the items of a note's body, in order."""
    items = list(_items(body))
    templates = {id(item) for item in items if item.is_listed and _is_template(item)}
    return [item for item in items if templates.isdisjoint(map(id, (item, *item.parents)))]


def _is_template(item: Item) -> bool:
    return any(map(_TEMPLATE.match, item.lines))


def _items(body: str) -> Iterator[Item]:
    # The size is so large that no list is cut, which would part an item from its parents.
    for block in passages(body, 3 * len(body) + 10):
        trail: list[Item] = []
        for indent, is_listed, text in () if block.code else _prose(block.text):
            if trail and not is_listed:
                trail[-1].lines.append(text)
                continue
            trail = [parent for parent in trail if parent.indent < indent]
            yield (item := Item([text], block.headings, is_listed, indent, trail))
            trail = [*trail, item] if is_listed else []


def _prose(block: str) -> Iterator[tuple[int, bool, str]]:
    """Yield each line's indentation, whether it has a bullet, and its text. Code is skipped."""
    closing = ""
    for indent, bullet, text in (found.groups() for found in _ITEM.finditer(block) if found[0]):
        if closing:
            closing = "" if not bullet and text.upper().startswith(closing) else closing
        elif fence := _FENCE.match(text):
            closing = fence[1] or fence[2] or f"#+END_{fence[3].upper()}"
        else:
            yield len(indent.expandtabs(4)), bool(bullet), text.strip()
