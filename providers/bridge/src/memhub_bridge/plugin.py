"""The bridge's hooks, and its tools for the memory files and past chats."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any, Literal

import memhub
from memhub import (
    Event,
    Host,
    Item,
    MemhubError,
    Phrase,
    Problem,
    Prompt,
    Session,
    Trace,
    Write,
    history,
)
from memhub_bridge import editing
from memhub_bridge.chat_forgetting import ChatEraser
from memhub_bridge.chat_recall import ChatRecall
from memhub_bridge.chat_tools import ChatTools
from memhub_bridge.entries import matching, tidy
from memhub_bridge.forgetting import MemoryEraser
from memhub_bridge.health import usage, warnings
from memhub_bridge.ledger import Ledger
from memhub_bridge.own_writes import own_writes
from memhub_bridge.relay import Relay, may_publish
from memhub_bridge.settings import BridgeSettings
from memhub_bridge.store import Store, StoreName, stores_of
from memhub_bridge.watch import Watch

Result = dict[str, Any]

# Hermes has tools of its own for these jobs.
_NOT_IN_HERMES: tuple[Literal["mcp", "cli"], ...] = ("mcp", "cli")
_DONE = {"add": "added", "replace": "replaced", "remove": "removed"}
_DEFAULTS = BridgeSettings()


class Bridge:
    private = True

    def __init__(self, host: Host, settings: BridgeSettings = _DEFAULTS) -> None:
        self._host = host
        self._chats = ChatRecall(host, is_on=settings.recall_chats)
        self._stores = stores_of(host.home)
        self._ledger = Ledger(host.state_dir / "ledger.json")
        self._watch = Watch(self._stores)
        self._relay = Relay(host, self._ledger, self._watch.at_start)
        self._eraser = MemoryEraser(host, self._stores, self._ledger)

    @memhub.hookimpl
    def memhub_check(self, session: Session) -> list[Problem]:
        problems = []
        for store in self._stores.values():
            try:
                problems += warnings(store, session.agent)
            except MemhubError as error:
                problems.append(Problem(str(error)))
        try:
            self._ledger.read()
        except MemhubError as error:
            problems.append(Problem(str(error)))
        return list(dict.fromkeys([*problems, *self._chats.check()]))

    @memhub.hookimpl
    def memhub_tools(self) -> list[Callable[..., Result]]:
        return [
            self.read_memory,
            self.add_memory_entry,
            self.remove_memory_entry,
            self.memory_status,
            self.session_search,
            self.session_read,
            self.recent_sessions,
        ]

    @memhub.hookimpl
    def memhub_prompts(self) -> list[Prompt]:
        skill = files("memhub_bridge").joinpath("hermes-memory-bridge", "SKILL.md")
        steps = skill.read_text("utf-8").partition("\n## Dream\n")[2].partition("\n## ")[0]
        about = "Review recent Hermes chats and consolidate what matters into memory."
        return [Prompt("dream", about, steps.strip())]

    @memhub.hookimpl
    def memhub_start(self, session: Session) -> None:
        self._watch.begin()
        with suppress(MemhubError):  # The first turn meets the same fault, and reports it.
            self._chats.start(session)

    @memhub.hookimpl
    def memhub_prefetch(
        self,
        query: str,
        earlier: Sequence[memhub.Turn],
        session: Session,
        muted: Callable[[str], bool],
        explain: Callable[[str], None],
    ) -> Iterator[Item]:
        # Only Hermes has the files in its prompt. Other front ends would repeat a change every
        # turn.
        if session.door == "hermes":
            yield from self._watch.changes(session, explain)
        try:
            yield from self._chats.items(query, earlier, session, muted)
        except MemhubError as error:
            explain(str(error))

    @memhub.hookimpl
    def memhub_event(self, event: Event, session: Session) -> None:
        if event.kind == "switch":
            self._watch.begin(same_prompt=bool(event.data.get("rewound")))
            self._chats.note(session)
        # A message waits for `turn_start` and `switch`, and for none of the others.
        elif event.kind != "turn_start" and may_publish(session):
            self._catch_up(session)
            if event.kind == "queue_prefetch":
                self._chats.catch_up()

    @memhub.hookimpl
    def memhub_witness(self, write: Write, withheld: bool, session: Session) -> None:
        if store := self._stores.get(write.target):
            self._watch.witness(write)
            gone = self._relay.witness(store, write, withheld=withheld)
            # After a replacement or a background review, the chat may be the fact's only copy.
            is_tidying = write.metadata.get("write_origin") == "background_review"
            if write.action == "remove" and not is_tidying:
                self._withdraw(gone or write.old_text, session)

    @memhub.hookimpl
    def memhub_existing(self) -> list[Write]:
        return [write for store in self._enabled() for write in self._relay.existing(store)]

    @memhub.hookimpl
    def memhub_find(self, phrase: Phrase) -> Iterator[Trace]:
        yield from self._eraser.find(phrase)
        yield from ChatEraser(self._host).find(phrase)

    @memhub.hookimpl
    def memhub_forget(
        self, phrase: Phrase, action: memhub.ForgetAction, traces: Sequence[Trace], session: Session
    ) -> None:
        try:
            if action == "erase":
                self._eraser.erase(phrase, traces, session)
        finally:  # A memory file that cannot be read must not keep a chat in recall.
            ChatEraser(self._host).forget(phrase, action, traces)

    @memhub.hookimpl
    def memhub_hidden(self, sources: Collection[str], session: Session) -> list[str]:
        return self._chats.hidden(sources, session)

    @memhub.hookimpl
    def memhub_sources(self) -> Iterator[memhub.Source]:
        return self._chats.sources()

    @memhub.hookimpl
    def memhub_index(self, progress: Callable[[str, int, int], None]) -> None:
        self._chats.prepare(progress)

    @memhub.tool(read_only=True, everyday=False)
    def read_memory(
        self, session: Session, store: Literal["memory", "user", "all"] = "all"
    ) -> Result:
        """Read Hermes's current memory: its own notes (memory) and the user's profile (user)."""
        names = self._stores if store == "all" else [store]
        return {name: usage(self._stores[name], session.agent) for name in names}

    @memhub.tool(doors=_NOT_IN_HERMES)
    def add_memory_entry(
        self, session: Session, store: StoreName, entry: str, old_text: str | None = None
    ) -> Result:
        """Save one lasting fact. With old_text, replace the whole entry that contains that text."""
        edit = editing.add(self._stores[store], entry, old_text or "", session.agent)
        return self._report(edit, session)

    @memhub.tool(doors=_NOT_IN_HERMES)
    def remove_memory_entry(self, session: Session, store: StoreName, old_text: str) -> Result:
        """Delete the whole entry that contains old_text, which must match only one."""
        edit = editing.remove(self._stores[store], old_text)
        # A connected agent may only be tidying the file, as the `dream` prompt tells it to.
        if edit.saved and not session.is_connected_agent:
            self._withdraw(edit.write.old_text, session)
        return self._report(edit, session)

    @memhub.tool(read_only=True, everyday=False)
    def memory_status(self, session: Session) -> Result:
        """Show how full each memory store is, and anything wrong with it."""
        status: Result = {}
        for name, store in self._stores.items():
            found = usage(store, session.agent)
            status[name] = {"path": str(store.path), "entry_count": len(found.pop("entries"))}
            status[name] |= found
            status["write_approval"] = store.needs_approval()
        return status

    @memhub.tool(read_only=True, doors=_NOT_IN_HERMES)
    def session_search(
        self, session: Session, query: str, limit: int = 20, source: str | None = None
    ) -> Result:
        """Find messages (up to 100) in past Hermes chats, by words or by a whole question."""
        return ChatTools(self._host, session).search(query, limit, (source or "").strip())

    @memhub.tool(read_only=True)
    def session_read(self, session: Session, session_id: str, last_n: int = 50) -> Result:
        """Read the last messages (up to 200) of a past Hermes chat."""
        return ChatTools(self._host, session).read(session_id.strip(), last_n)

    @memhub.tool(read_only=True)
    def recent_sessions(
        self, session: Session, limit: int = 10, source: str | None = None
    ) -> Result:
        """List Hermes chats (up to 50), latest first. source is a platform: cli, telegram..."""
        return ChatTools(self._host, session).recent(limit, (source or "").strip())

    def _withdraw(self, entry: str, session: Session) -> None:
        """Stop recalling the sentence that a removed entry came from, in an owner's turn."""
        if session.owner and session.agent_context == "primary":
            history.withdraw(self._host.home, entry)

    def _enabled(self) -> list[Store]:
        return [store for store in self._stores.values() if store.is_enabled()]

    def _catch_up(self, session: Session) -> None:
        failure = None
        for store in self._enabled():
            try:
                gone = self._relay.catch_up(store, session)
                # Hermes 0.13 reports no removal, but its transcript shows who made it.
                for _, write in own_writes(session.home, session.id) if gone else ():
                    if write.action == "remove" and write.target == store.target:
                        for entry in matching(gone, tidy(write.old_text)):
                            self._withdraw(entry, session)
            except MemhubError as error:  # One bad file must not hold up the other.
                failure = error
        if failure:
            raise failure

    def _report(self, edit: editing.Edit, session: Session) -> Result:
        write = edit.write
        result: Result = {"status": "unchanged", "chars": edit.chars, "limit": edit.limit}
        if write.old_text:
            result["old_entry"] = write.old_text
        if edit.pending_id:
            note = f"Not saved yet. Approve it in Hermes with `/memory approve {edit.pending_id}`."
            return result | {"status": "staged", "pending_id": edit.pending_id, "note": note}
        if not edit.saved:
            return result | {"note": "The store already holds this entry."}
        try:
            if may_publish(session):
                self._relay.publish(self._stores[write.target], session, write)
        except MemhubError as error:
            result["note"] = f"Saved, but the other plugins have yet to hear of it. {error}"
        return result | {"status": _DONE[write.action]}
