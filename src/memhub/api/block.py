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

from memhub.api.errors import MemhubError
from memhub.api.values import Item

GAP = "\n\n"
NAMED_SECTION = "May be relevant"
MOST_NAMED = 3
CUT_MARK = "\n[cut to fit]"
HEADING = re.compile(r"^## \[[\w.-]+(?:: ([^]\n]+))?\].*$", re.MULTILINE)

# A model takes more than a newline for a line end, and overlooks invisible leading characters.
_LINE_ENDS = "\n\r\v\f\x1c-\x1e\x85\u2028\u2029"
_LOOKS_LIKE_HEADING = re.compile(
    rf"(?<![^{_LINE_ENDS}])(?=[ \t\xa0\u200b-\u200f\u2060\ufeff]*#+[ \t]*"
    rf"\[[\w.-]+(?:: [^]{_LINE_ENDS}]+)?\])"
)
_FENCE = re.compile(r"<\s*(?:/\s*)?memory-context\s*>", re.IGNORECASE)
# Half a tag, which a neighbouring item could complete.
_HALF_FENCE = re.compile(r"((?:<|\A)\s*(?:/\s*)?memory)-(?=context)", re.IGNORECASE)
_SYSTEM_NOTE = re.compile(
    r"\[System note:\s*The following is recalled memory context[^]\n]*\]?\s*", re.IGNORECASE
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def render(plugin: str, items: Iterable[Item]) -> str:
    """Return the text that the hub would inject for these items of one plugin."""
    return lay_out(plugin, decided([sanitized(item) for item in items]).values())


def fit(plugin: str, items: Iterable[Item], chars: int) -> list[Item]:
    """Return the best of these items that `render` to at most `chars` characters."""
    items = [sanitized(item) for item in items]
    forms = decided(items)
    indexes = list(forms)
    return [
        items[indexes[place]] if form.section == NAMED_SECTION else form
        for place, form in choose(plugin, list(forms.values()), chars).items()
    ]


def decided(items: Sequence[Item]) -> dict[int, Item]:
    """Return the items that are not dropped, by index. A named item becomes its one line."""
    forms = {index: item for index, item in enumerate(items) if item.decision == "quote"}
    shown = {item.source or item.label for item in forms.values()}
    weak = [(index, item) for index, item in enumerate(items) if item.decision == "name"]
    room = MOST_NAMED
    for index, item in sorted(weak, key=lambda pair: -(pair[1].score or 0)):
        if room and (item.source or item.label) not in shown and not item.aside:
            shown.add(item.source or item.label)
            forms[index] = _named(item)
            room -= 1
    return forms


def _named(item: Item) -> Item:
    # Only the label is shown, so a wrapper that redacts labels and texts misses nothing.
    line = f"- {item.label.lstrip('# ')}: {item.hint}"
    return Item(line, section=NAMED_SECTION, standing=item.standing, source=item.source)


def without_fences(text: str) -> str:
    """Return the text without Hermes's `<memory-context>` tags and system note.

    Hermes would delete whatever stands between a pair of those tags.
    """
    text = _FENCE.sub("", _SYSTEM_NOTE.sub("", text))
    return _SURROGATE.sub("\ufffd", _HALF_FENCE.sub(r"\1 ", text))


def sanitized_text(text: str) -> str:
    """Return the text without Hermes's tags, and with anything like our headings escaped."""
    return _LOOKS_LIKE_HEADING.sub(r"\\", without_fences(text).strip("\r\n").rstrip())


def sanitized(item: Item) -> Item:
    """Return the item with nothing in it that could be taken for a heading or a tag."""

    def line(text: str) -> str:
        return sanitized_text(" ".join(text.split())) if text else ""

    return replace(
        item,
        text=sanitized_text(item.text),
        short=sanitized_text(item.short) if item.short else "",
        label=line(item.label),
        # Wrong types must fail here, on the plugin's thread, rather than in the merge.
        key=str(item.key or ""),
        precedence=operator.index(item.precedence),
        position=operator.index(item.position),
        score=None if item.score is None else checked_score(item.score),
        basis=line(item.basis),
        source=str(item.source or ""),
        hint=line(item.hint),
        section=line(item.section),
        standing=line(item.standing.replace("]", "")).strip(),
    )


def checked_score(score: float) -> float:
    if not 0 <= (score := float(score)) <= 1:
        raise MemhubError(f"It gave the score {score}. A score is a number from 0 to 1.")
    return score


def lay_out(plugin: str, items: Iterable[Item]) -> str:
    """Return the items as text, grouped under their headings and labels."""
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
    """Return the items that fit in `chars`, by index, each whole, in short or cut."""
    chosen: dict[int, Item] = {}
    printed: set[str | tuple[str, str]] = set()
    room = chars + len(GAP)  # The first item has no gap before it.
    # Room is reserved for the later items' short forms, so that one long item cannot take it all.
    reserved = sum(_short_cost(item) for item in items)
    for index, item in sorted(enumerate(items), key=lambda pair: pair[1].aside):
        reserved -= _short_cost(item)
        quoted = (each for each in chosen.values() if each.section != NAMED_SECTION)
        if not item.text or (item.aside and not any(quoted)):
            continue
        heading = _heading(plugin, item)
        overhead = len(GAP) + (heading not in printed) * (len(heading) + 1)
        if item.label and (heading, item.label) not in printed:
            overhead += len(item.label) + 1
        if text := _form_that_fits(item, room - overhead, reserved):
            chosen[index] = item if text is item.text else replace(item, text=text, short="")
            printed |= {heading, (heading, item.label)}
            room -= overhead + len(text)
    for index, form in chosen.items():
        if 0 < (growth := len(items[index].text) - len(form.text)) <= room:
            chosen[index] = items[index]
            room -= growth
    return dict(sorted(chosen.items()))


def _short_cost(item: Item) -> int:
    return len(item.short) + len(item.label) + len(GAP) + 1 if item.short else 0


def _form_that_fits(item: Item, room: int, reserved: int) -> str:
    if len(item.text) <= room - reserved:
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
