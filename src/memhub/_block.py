"""One plugin's part of the injected block: how it is laid out, and what fits in a given room.

## [plugin] Section
label
first passage

second passage

## [plugin: standing] Another section
"""

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from memhub._values import Item

GAP = "\n\n"
CUT_MARK = "\n[cut to fit]"
HEADING = re.compile(r"^## \[[\w.-]+(?:: ([^]\n]+))?\].*$", re.MULTILINE)

_LOOKS_LIKE_HEADING = re.compile(r"^(?=[ \t]*#+[ \t]*\[[\w.-]+(?:: [^]\n]+)?\])", re.MULTILINE)
_FENCE = re.compile(r"<\s*(?:/\s*)?memory-context\s*>", re.IGNORECASE)
# Half a tag, which a neighbouring item could complete.
_HALF_FENCE = re.compile(r"((?:<|\A)\s*(?:/\s*)?memory)-(?=context)", re.IGNORECASE)
_SYSTEM_NOTE = re.compile(
    r"\[System note:\s*The following is recalled memory context[^]\n]*\]?\s*", re.IGNORECASE
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def render(plugin: str, items: Iterable[Item]) -> str:
    """The text that the hub injects for these items of one plugin."""
    return lay_out(plugin, [defused(item) for item in items])


def fit(plugin: str, items: Iterable[Item], chars: int) -> list[Item]:
    """Those of `items`, best first, that `render` to at most `chars` characters."""
    return list(choose(plugin, [defused(item) for item in items], chars).values())


def without_fences(text: str) -> str:
    """Remove Hermes's own markers: it deletes whatever stands between a pair of them."""
    text = _FENCE.sub("", _SYSTEM_NOTE.sub("", text))
    return _SURROGATE.sub("\ufffd", _HALF_FENCE.sub(r"\1 ", text))


def defused(item: Item) -> Item:
    """The item with nothing left in it that could pass for a part of the frame."""

    def body(text: str) -> str:
        return _LOOKS_LIKE_HEADING.sub(r"\\", without_fences(text).strip("\r\n").rstrip())

    def line(text: str) -> str:
        return body(" ".join(text.split())) if text else ""

    return replace(
        item,
        text=body(item.text),
        short=body(item.short) if item.short else "",
        label=line(item.label),
        # Wrong types must fail here, on the plugin's thread, rather than in the merge.
        key=str(item.key or ""),
        position=operator.index(item.position),
        section=line(item.section),
        standing=line(item.standing.replace("]", "")).strip(),
    )


def lay_out(plugin: str, items: Iterable[Item]) -> str:
    sections: dict[str, dict[str, list[Item]]] = {}
    for item in items:
        # Unlabelled items go first, or they would seem to belong to the label above them.
        labels = sections.setdefault(_heading(plugin, item), {"": []})
        labels.setdefault(item.label, []).append(item)
    return GAP.join(
        f"{heading}\n" + GAP.join(_group(label, group) for label, group in labels.items() if group)
        for heading, labels in sections.items()
    )


def _heading(plugin: str, item: Item) -> str:
    source = f"{plugin}: {item.standing}" if item.standing else plugin
    return f"## [{source}] {item.section}".rstrip()


def _group(label: str, items: list[Item]) -> str:
    texts = GAP.join(item.text for item in sorted(items, key=lambda item: item.position))
    return f"{label}\n{texts}" if label else texts


def choose(plugin: str, items: Sequence[Item], chars: int) -> dict[int, Item]:
    """Map the index of each item that fits to the form in which it does."""
    chosen: dict[int, Item] = {}
    printed: set[str | tuple[str, str]] = set()
    room = chars + len(GAP)  # The first item has no gap before it.
    # One long item must not crowd out the short forms of those behind it.
    owed = sum(_short_cost(item) for item in items)
    for index, item in sorted(enumerate(items), key=lambda pair: pair[1].aside):
        owed -= _short_cost(item)
        if not item.text or (item.aside and not chosen):
            continue
        heading = _heading(plugin, item)
        frame = len(GAP) + (heading not in printed) * (len(heading) + 1)
        if item.label and (heading, item.label) not in printed:
            frame += len(item.label) + 1
        if text := _form_that_fits(item, room - frame, owed):
            chosen[index] = item if text is item.text else replace(item, text=text, short="")
            printed |= {heading, (heading, item.label)}
            room -= frame + len(text)
    for index, form in chosen.items():
        if 0 < (growth := len(items[index].text) - len(form.text)) <= room:
            chosen[index] = items[index]
            room -= growth
    return dict(sorted(chosen.items()))


def _short_cost(item: Item) -> int:
    return len(item.short) + len(item.label) + len(GAP) + 1 if item.short else 0


def _form_that_fits(item: Item, room: int, owed: int) -> str:
    if len(item.text) <= room - owed:
        return item.text
    if item.short and len(item.short) <= min(room, len(item.text)):
        return item.short
    if len(item.text) <= room:
        return item.text
    if item.plain and room > len(CUT_MARK):
        head = item.text[: room - len(CUT_MARK) + 1]
        # A single enormous line is cut at a word instead.
        if kept := head.rpartition("\n" if "\n" in head else " ")[0].rstrip():
            return kept + CUT_MARK
    return ""
