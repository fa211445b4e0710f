"""What has changed in the memory files since a conversation's prompt was frozen.

Each turn works out anew what the model believes, from its prompt, its own writes and the blocks
that it was given. It does so line by line, so that an edit retracts only the lines that it removed.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from memhub import Item, MemoryFile, Write, mask_secrets, render
from memhub_bridge.entries import matching, tidy

_ADDED, _RESTORED, _REMOVED, _REMOVED_AGAIN = "", "restored", "removed", "removed again"
RETRACTIONS = (_REMOVED, _REMOVED_AGAIN)
_SECTIONS = {
    _ADDED: "Added to {} outside this conversation",
    _RESTORED: "Put back into {} outside this conversation",
    _REMOVED: "Taken out of {} outside this conversation; do not rely on it",
    _REMOVED_AGAIN: "Taken out of {} again, outside this conversation; do not rely on it",
}
# The hub drops an item that it injected before, even if the model has since undone that change. A
# different heading makes it count as new.
_REWORDED = {_RESTORED: _ADDED, _REMOVED: _REMOVED_AGAIN}
_FROZEN = re.compile(
    r"^═+\n(MEMORY|USER PROFILE) \(.*\) \[\d+% — ([\d,]+)/[\d,]+ chars\]\n═+\n", re.MULTILINE
)
_HEADING = re.compile(r"^## \[[\w.-]+(?:: [^]\n]+)?\] ?(.*)\n", re.MULTILINE)
_BLANK_LINES = re.compile(r"\n\s*\n")
_BULLET = re.compile(r"^[-*+•] ")


def frozen_entries(prompt: str) -> dict[str, list[str]]:
    """Return each store's entries as a system prompt shows them."""
    found: dict[str, list[str]] = {"memory": [], "user": []}
    end = 0
    # Each search starts behind the last store, since an entry may quote such a header.
    while header := _FROZEN.search(prompt, end):
        end = header.end() + int(header[2].replace(",", ""))
        entries = MemoryFile.parse(prompt[header.end() : end])
        visible = [entry for entry in entries if not entry.startswith("[BLOCKED:")]
        found["memory" if header[1] == "MEMORY" else "user"] = visible
    return found


class ModelView:
    """What the model believes that one memory file holds."""

    def __init__(
        self, file: str, frozen: Iterable[str], since: Iterable[str | Write], now: Sequence[str]
    ) -> None:
        """`since` is the blocks that it was given and its own writes to the file, in order."""
        self._file = file
        self._now = now
        self._passages: dict[str, None] = {}
        self._believed: dict[str, bool] = {}
        """For each line that the model has seen, whether it believes that the file still has it."""
        self._last_standing: dict[str, str] = {}
        for entry in frozen:
            self._add(entry)
        for step in since:
            if isinstance(step, Write):
                self._apply(step)
            else:
                self._read(step)

    def changes(self, held: set[str], offered: Iterable[str]) -> list[Item]:
        """Return an item for each difference between the file and what the model believes.

        `held` is the lines of every store. `offered` is the last turn's additions, which the model
        may have seen even if Hermes did not store the block.
        """
        items = []
        for passage in dict.fromkeys([*self._passages, *offered]):
            lines = _lines_of(passage)
            if stale := [key for key in lines if key not in held and self._believed.get(key, True)]:
                items.append(self._item("\n".join(lines[key] for key in stale), _REMOVED))
        # Once masked, a new API key looks like the old one, so a plain addition would be dropped as
        # already seen.
        retracted = {_masked(item.text) for item in items}
        for entry in self._now:
            believed = {self._believed.get(key) for key in _lines_of(entry)}
            if False in believed or (None in believed and _masked(entry) in retracted):
                items.append(self._item(entry, _RESTORED))
            elif None in believed or not self._has_seen_whole(entry):
                items.append(self._item(entry, _ADDED))
        return items

    def _has_seen_whole(self, entry: str) -> bool:
        """Return True if the model has seen this entry as a whole, and not just each line."""
        keys = _lines_of(entry).keys()
        return entry in self._passages or any(keys <= _lines_of(p).keys() for p in self._passages)

    def _add(self, passage: str) -> None:
        self._passages[passage] = None
        self._believed |= dict.fromkeys(_lines_of(passage), True)

    def _read(self, block: str) -> None:
        for standing, shown in _injected_passages(self._file, block):
            # An old key and its successor look the same once they are masked.
            known, now = list(self._passages), list(self._now)
            passage = _unmasked(shown, now + known if standing in RETRACTIONS else known + now)
            self._last_standing |= dict.fromkeys(_lines_of(passage), standing)
            if standing in RETRACTIONS:
                self._believed |= dict.fromkeys(_lines_of(passage), False)
            else:
                self._add(passage)

    def _apply(self, write: Write) -> None:
        # The text named one entry of the file, so any other match had left the file by then.
        if matches := matching(list(self._passages), tidy(write.old_text)):
            gone = max(reversed(matches), key=self._is_believed)
            del self._passages[gone]
            elsewhere = all_lines(filter(self._is_believed, self._passages))
            self._believed |= dict.fromkeys(_lines_of(gone).keys() - elsewhere, False)
        for entry in MemoryFile.parse(write.content):
            self._add(entry)

    def _is_believed(self, passage: str) -> bool:
        return all(self._believed[key] for key in _lines_of(passage))

    def _item(self, text: str, standing: str) -> Item:
        if all(self._last_standing.get(key) == standing for key in _lines_of(text)):
            standing = _REWORDED.get(standing, standing)
        # In a block, a blank line is all that parts one entry from the next.
        text = _BLANK_LINES.sub("\n", text)
        return Item(text, section=_SECTIONS[standing].format(self._file), standing=standing)


def all_lines(entries: Iterable[str]) -> set[str]:
    """Return the key of each line of these entries."""
    return {key for entry in entries for key in _lines_of(entry)}


@lru_cache(maxsize=2048)
def _lines_of(text: str) -> Mapping[str, str]:
    """Return the lines as the hub prints them, by a key that ignores case, spacing and bullets."""
    printed = render("bridge", [Item(text.lstrip("\ufeff"))]).split("\n")[1:]
    keys = (_BULLET.sub("", " ".join(line.casefold().split())) for line in printed)
    return {key: line for key, line in zip(keys, printed, strict=True) if key}


def _injected_passages(file: str, block: str) -> Iterator[tuple[str, str]]:
    """Yield the standing and text of each passage about this file in an injected block."""
    if file not in block:
        return
    standings = {section.format(file): standing for standing, section in _SECTIONS.items()}
    parts = _HEADING.split(block)
    for section, body in zip(parts[1::2], parts[2::2], strict=True):
        if section in standings:
            yield from ((standings[section], passage) for passage in body.strip().split("\n\n"))


def _unmasked(shown: str, texts: Sequence[str]) -> str:
    """Return the last of `texts` that equals `shown` once it is masked, or else `shown`."""
    keys = _lines_of(shown).keys()
    if all_lines(texts) >= keys:
        return shown
    # A retraction may hold only some of an entry's lines.
    parts = [*texts, *(line for text in texts for line in text.split("\n"))]
    changed = (part for part in parts if _masked(part) != part)
    found = [part for part in changed if _lines_of(_masked(part)).keys() == keys]
    return found[-1] if found else shown


_masked = lru_cache(maxsize=2048)(mask_secrets)
