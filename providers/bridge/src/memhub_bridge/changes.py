"""What has changed in the memory files since a conversation's prompt was frozen.

What the model believes is worked out afresh each turn, from its prompt, its own writes and the
blocks that it was given. That is done by the line, so that an edit retracts only what went.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from memhub import Item, Write, mask_secrets, render
from memhub_bridge.entries import matching, parse, tidy

_ADDED, _RESTORED, _REMOVED, _REMOVED_AGAIN = "", "restored", "removed", "removed again"
RETRACTIONS = (_REMOVED, _REMOVED_AGAIN)
_SECTIONS = {
    _ADDED: "Added to {} outside this conversation",
    _RESTORED: "Put back into {} outside this conversation",
    _REMOVED: "Taken out of {} outside this conversation; do not rely on it",
    _REMOVED_AGAIN: "Taken out of {} again, outside this conversation; do not rely on it",
}
# The hub drops an item that repeats its last telling, though the model may have undone that one.
_IN_OTHER_WORDS = {_RESTORED: _ADDED, _REMOVED: _REMOVED_AGAIN}
_FROZEN = re.compile(
    r"^═+\n(MEMORY|USER PROFILE) \(.*\) \[\d+% — ([\d,]+)/[\d,]+ chars\]\n═+\n", re.MULTILINE
)
_HEADING = re.compile(r"^## \[[\w.-]+(?:: [^]\n]+)?\] ?(.*)\n", re.MULTILINE)
_BLANK_LINES = re.compile(r"\n\s*\n")
_BULLET = re.compile(r"^[-*+•] ")


def frozen_entries(prompt: str) -> dict[str, list[str]]:
    """Each store's entries in a system prompt. Hermes leaves an empty store out."""
    found: dict[str, list[str]] = {"memory": [], "user": []}
    end = 0
    # Each search starts behind the last store, since an entry may quote such a header.
    while header := _FROZEN.search(prompt, end):
        end = header.end() + int(header[2].replace(",", ""))
        entries = parse(prompt[header.end() : end])
        visible = [entry for entry in entries if not entry.startswith("[BLOCKED:")]
        found["memory" if header[1] == "MEMORY" else "user"] = visible
    return found


class Beliefs:
    """What the model takes one memory file to hold."""

    def __init__(
        self, file: str, frozen: Iterable[str], since: Iterable[str | Write], now: Sequence[str]
    ) -> None:
        """`since` is the blocks that it was given and its own writes to the file, in order."""
        self._file = file
        self._now = now
        self._passages: dict[str, None] = {}
        self._holds: dict[str, bool] = {}
        """Whether the model takes each line that it has met to be in the file."""
        self._last_told: dict[str, str] = {}
        for entry in frozen:
            self._learn(entry)
        for step in since:
            if isinstance(step, Write):
                self._apply(step)
            else:
                self._read(step)

    def news(self, held: set[str], offered: Iterable[str]) -> list[Item]:
        """`held` is the lines of every store. `offered` may have been told in ways unseen here."""
        items = []
        for passage in dict.fromkeys([*self._passages, *offered]):
            lines = _lines_of(passage)
            if stale := [key for key in lines if key not in held and self._holds.get(key, True)]:
                items.append(self._item("\n".join(lines[key] for key in stale), _REMOVED))
        # Masked, a new key reads like the old one, and as a mere addition it would count as seen.
        retracted = {_masked(item.text) for item in items}
        for entry in self._now:
            beliefs = {self._holds.get(key) for key in _lines_of(entry)}
            if False in beliefs or (None in beliefs and _masked(entry) in retracted):
                items.append(self._item(entry, _RESTORED))
            elif None in beliefs or not self._was_told_whole(entry):
                items.append(self._item(entry, _ADDED))
        return items

    def _was_told_whole(self, entry: str) -> bool:
        """Known lines in a new company are news."""
        keys = _lines_of(entry).keys()
        return entry in self._passages or any(keys <= _lines_of(p).keys() for p in self._passages)

    def _learn(self, passage: str) -> None:
        self._passages[passage] = None
        self._holds |= dict.fromkeys(_lines_of(passage), True)

    def _read(self, block: str) -> None:
        for standing, shown in _tellings(self._file, block):
            # An old key and its successor look the same once they are masked.
            known, now = list(self._passages), list(self._now)
            passage = _unmasked(shown, now + known if standing in RETRACTIONS else known + now)
            self._last_told |= dict.fromkeys(_lines_of(passage), standing)
            if standing in RETRACTIONS:
                self._holds |= dict.fromkeys(_lines_of(passage), False)
            else:
                self._learn(passage)

    def _apply(self, write: Write) -> None:
        # The text named one entry of the file, so any other match had left the file by then.
        if matches := matching(list(self._passages), tidy(write.old_text)):
            gone = max(reversed(matches), key=self._stands)
            del self._passages[gone]
            elsewhere = all_lines(filter(self._stands, self._passages))
            self._holds |= dict.fromkeys(_lines_of(gone).keys() - elsewhere, False)
        for entry in parse(write.content):
            self._learn(entry)

    def _stands(self, passage: str) -> bool:
        return all(self._holds[key] for key in _lines_of(passage))

    def _item(self, text: str, standing: str) -> Item:
        if all(self._last_told.get(key) == standing for key in _lines_of(text)):
            standing = _IN_OTHER_WORDS.get(standing, standing)
        # In a block, a blank line is all that parts one entry from the next.
        text = _BLANK_LINES.sub("\n", text)
        return Item(text, section=_SECTIONS[standing].format(self._file), standing=standing)


def all_lines(entries: Iterable[str]) -> set[str]:
    return {key for entry in entries for key in _lines_of(entry)}


@lru_cache(maxsize=2048)
def _lines_of(text: str) -> Mapping[str, str]:
    """The lines as the hub prints them, by a key that ignores case, spacing and bullets."""
    printed = render("bridge", [Item(text.lstrip("\ufeff"))]).split("\n")[1:]
    keys = (_BULLET.sub("", " ".join(line.casefold().split())) for line in printed)
    return {key: line for key, line in zip(keys, printed, strict=True) if key}


def _tellings(file: str, block: str) -> Iterator[tuple[str, str]]:
    if file not in block:
        return
    standings = {section.format(file): standing for standing, section in _SECTIONS.items()}
    parts = _HEADING.split(block)
    for section, body in zip(parts[1::2], parts[2::2], strict=True):
        if section in standings:
            yield from ((standings[section], passage) for passage in body.strip().split("\n\n"))


def _unmasked(shown: str, texts: Sequence[str]) -> str:
    """The last of `texts` that reads as this passage once its secrets are masked; else `shown`."""
    keys = _lines_of(shown).keys()
    if all_lines(texts) >= keys:
        return shown
    # A retraction may hold only some of an entry's lines.
    parts = [*texts, *(line for text in texts for line in text.split("\n"))]
    changed = (part for part in parts if _masked(part) != part)
    found = [part for part in changed if _lines_of(_masked(part)).keys() == keys]
    return found[-1] if found else shown


_masked = lru_cache(maxsize=2048)(mask_secrets)
