"""Telling one conversation what others have changed in the memory files since it began."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter

from memhub import Item, MemhubError, MemoryFile, Session, Write
from memhub_bridge.changes import RETRACTIONS, ModelView, all_lines, frozen_entries
from memhub_bridge.entries import matching, objection, preview, tidy
from memhub_bridge.own_writes import OwnWrite, own_writes
from memhub_bridge.store import Store

_Explain = Callable[[str], None]


class Watch:
    """Remembers what a conversation began with, and what it wrote itself."""

    def __init__(self, stores: Mapping[str, Store]) -> None:
        self._stores = stores
        self.at_start: dict[str, list[str]] = {}
        """Each store's entries when the conversation began. An unreadable store is left out."""
        self._just_reported: list[Write] = []
        self._reported: list[OwnWrite] = []
        self._writes_so_far = 0
        self._offered: dict[str, list[str]] = {}

    def begin(self, same_prompt: bool = False) -> None:
        """Start over for a new session. With `same_prompt`, it keeps its frozen entries."""
        self._just_reported, self._reported, self._offered = [], [], {}
        for name, store in () if same_prompt else self._stores.items():
            with suppress(MemhubError):  # Each turn, and the status, say what is wrong with it.
                self.at_start[name] = store.entries()

    def witness(self, write: Write) -> None:
        """Record a write by this conversation, if the file shows that it succeeded.

        Hermes 0.13 also reports the writes that failed.
        """
        with suppress(MemhubError):
            store = self._stores[write.target]
            now = store.entries()
            write = replace(write, content=store.unmasked(write.content, now))
            if set(MemoryFile.parse(write.content)) <= set(now):
                self._just_reported.append(write)

    def changes(self, session: Session, explain: _Explain) -> Iterator[Item]:
        """Yield the additions and removals that the model has not seen yet."""
        now = dict(self._readable(explain))
        if not now:
            return
        prompt, blocks = session.agent.system_prompt(), session.agent.injected()
        frozen = self.at_start if prompt is None else frozen_entries(prompt)
        own = _once_each(_stored(session, explain), self._place_reported(len(blocks)))
        self._withdraw_offers(own)
        # An entry that moves from one file to the other has not been removed.
        held = all_lines(entry for entries in now.values() for entry in entries)
        for name, entries in now.items():
            file = self._stores[name].path.name
            writes = [each for each in own if each.write.target == name]
            view = ModelView(file, frozen.get(name, []), _in_order(blocks, writes), entries)
            offered, self._offered[name] = self._offered.get(name, []), []
            items = view.changes(held, offered)
            if entries and not items:
                explain(f"{file} holds nothing that the model lacks.")
            for item in items:
                is_removed = item.standing in RETRACTIONS
                if reason := objection(item.text, session.agent):
                    # Explanations are stored, so they must not quote text that may be forgotten.
                    what = "a removal" if is_removed else preview(item.text)
                    explain(f"{file}: {what} was left out. {reason}")
                    continue
                if not is_removed:
                    self._offered[name].append(item.text)
                yield item

    def _place_reported(self, blocks: int) -> list[OwnWrite]:
        """Return the reported writes, each with the number of blocks that came before it."""
        fresh, self._just_reported = self._just_reported, []
        # An undo may have left fewer blocks than there were.
        self._reported = [OwnWrite(min(place, blocks), write) for place, write in self._reported]
        self._reported += (OwnWrite(blocks, write) for write in fresh)
        return self._reported

    def _withdraw_offers(self, own: Sequence[OwnWrite]) -> None:
        """Forget the additions shown in the last turn that the model itself then removed.

        The model does not need to be told that those have gone.
        """
        for _, write in own[self._writes_so_far :]:
            offered = self._offered.get(write.target, [])
            for entry in matching(offered, tidy(write.old_text))[:1]:
                offered.remove(entry)
        self._writes_so_far = len(own)

    def _readable(self, explain: _Explain) -> Iterator[tuple[str, list[str]]]:
        """Yield the name and entries of each store that is on, exists and can be read."""
        for name, store in self._stores.items():
            if store.is_enabled():
                try:
                    if contents := store.read():
                        yield name, contents.entries
                except MemhubError as error:
                    explain(str(error))


def _stored(session: Session, explain: _Explain) -> list[OwnWrite]:
    """Return the memory writes in the stored transcript, including those before a resume."""
    # On the API server a client may bring its own history, and separate chats may share an id.
    if session.platform == "api_server":
        return []
    try:
        return own_writes(session.home, session.id)
    except MemhubError as error:
        explain(str(error))
        return []


def _once_each(stored: list[OwnWrite], reported: list[OwnWrite]) -> list[OwnWrite]:
    """Merge two lists of writes, counting a write that is in both only once.

    Most writes are in both lists, and a removal must not be applied twice.
    """

    def key(write: Write) -> tuple[str, ...]:
        return write.action, write.target, tidy(write.content or write.old_text)

    unmatched = Counter(key(each.write) for each in stored)
    writes = list(stored)
    for each in reported:
        unmatched[key(each.write)] -= 1
        if unmatched[key(each.write)] < 0:
            writes.append(each)
    return writes


def _in_order(blocks: Sequence[str], writes: Sequence[OwnWrite]) -> list[str | Write]:
    # The sort is stable, so a write stays ahead of the block that has its number.
    steps: list[tuple[int, str | Write]] = [*writes, *enumerate(blocks)]
    return [step for _, step in sorted(steps, key=itemgetter(0))]
