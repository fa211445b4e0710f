"""One conversation's view of the memory files: what it began with, and what it wrote itself."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from memhub import Item, MemhubError, Session, Write
from memhub_bridge import news
from memhub_bridge.entries import objection, parse, preview
from memhub_bridge.history.transcript import own_writes
from memhub_bridge.store import Store

Explain = Callable[[str], None]


class Watch:
    def __init__(self, stores: Mapping[str, Store]) -> None:
        self._stores = stores
        self.at_start: dict[str, list[str]] = {}
        """Each store's entries when the conversation began. An unreadable store is left out."""
        self._written: list[Write] = []
        self._offered: dict[str, list[str]] = {}

    def begin(self, same_prompt: bool = False) -> None:
        self._written, self._offered = [], {}
        for name, store in () if same_prompt else self._stores.items():
            with suppress(MemhubError):  # Each turn, and the status, say what is wrong with it.
                self.at_start[name] = store.entries()

    def witness(self, write: Write) -> None:
        """Note a write of this conversation's. Hermes 0.13 also reports those that it refused."""
        with suppress(MemhubError):
            if set(parse(write.content)) <= set(self._stores[write.target].entries()):
                self._written.append(write)

    def news(self, session: Session, explain: Explain) -> Iterator[Item]:
        now = dict(self._readable(explain))
        if not now:
            return
        prompt = session.agent.system_prompt()
        frozen = self.at_start if prompt is None else news.frozen_entries(prompt)
        own = self._own_writes(session, explain) + self._written
        # An entry that moves from one file to the other has not been removed.
        held = news.all_lines(entry for entries in now.values() for entry in entries)
        for name, entries in now.items():
            file = self._stores[name].file
            writes = [write for write in own if write.target == name]
            beliefs = news.Beliefs(file, frozen.get(name, []), writes, session.agent.injected())
            offered, self._offered[name] = self._offered.get(name, []), []
            items = beliefs.news(entries, held, offered)
            if entries and not items:
                explain(f"{file} holds nothing that the model lacks.")
            for item in items:
                if reason := objection(item.text, session.agent):
                    explain(f"{file}: {preview(item.text)} was left out. {reason}")
                    continue
                if item.standing != news.REMOVED:
                    self._offered[name].append(item.text)
                yield item

    def _readable(self, explain: Explain) -> Iterator[tuple[str, list[str]]]:
        """A file that is missing or unreadable says nothing about its entries."""
        for name, store in self._stores.items():
            if store.policy().enabled:
                try:
                    if contents := store.read():
                        yield name, contents.entries
                except MemhubError as error:
                    explain(str(error))

    def _own_writes(self, session: Session, explain: Explain) -> list[Write]:
        """Those from before a resume, and those that Hermes 0.13 does not report."""
        # There the client may bring its own history, and separate chats may share an id.
        if session.door != "hermes" or session.platform == "api_server":
            return []
        try:
            return own_writes(session.home, session.id)
        except MemhubError as error:
            explain(str(error))
            return []
