"""What has changed in the memory files since a conversation's prompt was frozen.

What the model believes is worked out afresh each turn, from its prompt, its own writes and the
blocks that it was given. That is done by the line, since a block does not show where entries end.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from memhub import Item, Write, render
from memhub_bridge.entries import matching, parse, tidy

ADDED, REMOVED, RESTORED = "", "removed", "restored"
_SECTIONS = {
    ADDED: "Added to {} outside this conversation",
    REMOVED: "Taken out of {} outside this conversation; do not rely on it",
    RESTORED: "Put back into {} outside this conversation",
}
_FROZEN = re.compile(
    r"^═+\n(MEMORY|USER PROFILE) \(.*\) \[\d+% — ([\d,]+)/[\d,]+ chars\]\n═+\n", re.MULTILINE
)
_HEADING = re.compile(r"^## \[[\w.-]+(?:: [^]\n]+)?\] ?(.*)\n", re.MULTILINE)
_BULLET = re.compile(r"^[-*+•] ")


def frozen_entries(prompt: str) -> dict[str, list[str]]:
    """Each store's entries in a system prompt. Hermes leaves an empty store out."""
    found: dict[str, list[str]] = {"memory": [], "user": []}
    for header in _FROZEN.finditer(prompt):
        text = prompt[header.end() :][: int(header[2].replace(",", ""))]
        visible = [entry for entry in parse(text) if not entry.startswith("[BLOCKED:")]
        found["memory" if header[1] == "MEMORY" else "user"] = visible
    return found


class Beliefs:
    """What the model takes one memory file to hold."""

    def __init__(
        self, file: str, frozen: Sequence[str], own: Sequence[Write], blocks: Sequence[str]
    ) -> None:
        self._file = file
        self._passages: dict[str, None] = {}
        self._standing: dict[str, str] = {}
        for entry in (*frozen, *(tidy(write.content) for write in own)):
            self._learn(entry, ADDED)
        for standing, passage in _tellings(file, blocks):
            self._learn(passage, standing)
        self._apply_removals(own)

    def news(self, now: Sequence[str], held: set[str], offered: Iterable[str]) -> list[Item]:
        """`held` is the lines of every store. `offered` may have been told in ways unseen here."""
        items = []
        for passage in dict.fromkeys([*self._passages, *offered]):
            lines = lines_of(passage)
            stale = [k for k in lines if k not in held and self._standing.get(k) != REMOVED]
            if stale:
                items.append(self._item("\n".join(lines[key] for key in stale), REMOVED))
        for entry in now:
            standings = {self._standing.get(key) for key in lines_of(entry)}
            if REMOVED in standings:
                items.append(self._item(entry, RESTORED))
            elif None in standings or not self._was_told_whole(entry):
                items.append(self._item(entry, ADDED))
        return items

    def _was_told_whole(self, entry: str) -> bool:
        """Known lines in a new company are news."""
        paragraphs = (lines_of(paragraph).keys() for paragraph in entry.split("\n\n"))
        return entry in self._passages or all(
            any(keys <= lines_of(passage).keys() for passage in self._passages)
            for keys in paragraphs
        )

    def _learn(self, passage: str, standing: str) -> None:
        if standing != REMOVED:
            self._passages[passage] = None
        self._standing |= dict.fromkeys(lines_of(passage), standing)

    def _apply_removals(self, own: Sequence[Write]) -> None:
        # Applied last, as the order of writes and blocks is unknown and this is the usual one.
        kept = list(self._passages)
        for write in own:
            # The text was unique when Hermes took it, so any later match is the same entry's heir.
            for entry in matching(kept, tidy(write.old_text))[:1]:
                kept.remove(entry)
            if (content := tidy(write.content)) not in kept:
                kept.append(content)
        for key in self._standing.keys() - all_lines(kept):
            if self._standing[key] != RESTORED:
                self._standing[key] = REMOVED

    def _item(self, text: str, standing: str) -> Item:
        return Item(text, section=_SECTIONS[standing].format(self._file), standing=standing)


def all_lines(entries: Iterable[str]) -> set[str]:
    return {key for entry in entries for key in lines_of(entry)}


@lru_cache(maxsize=2048)
def lines_of(text: str) -> Mapping[str, str]:
    """The lines as the hub prints them, by a key that ignores case, spacing and bullets."""
    printed = render("bridge", [Item(text.lstrip("\ufeff"))]).split("\n")[1:]
    keys = (_BULLET.sub("", " ".join(line.casefold().split())) for line in printed)
    return {key: line for key, line in zip(keys, printed, strict=True) if key}


def _tellings(file: str, blocks: Sequence[str]) -> Iterator[tuple[str, str]]:
    standings = {section.format(file): standing for standing, section in _SECTIONS.items()}
    for block in blocks:
        parts = _HEADING.split(block) if file in block else []
        for section, body in zip(parts[1::2], parts[2::2], strict=True):
            if section in standings:
                yield from ((standings[section], passage) for passage in body.strip().split("\n\n"))
