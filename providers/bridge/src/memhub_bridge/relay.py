"""Publishing each change of a memory file to the other plugins, once per home."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from memhub import Host, MemoryFile, Session, Write, screen
from memhub_bridge.entries import matching, tidy
from memhub_bridge.ledger import Ledger, Published, Records
from memhub_bridge.store import Store

SETTLE_S = 1.0
"""How old a change must be before it counts as unreported.

Hermes saves a file first and reports the write a moment later, perhaps in another process. An
editor may empty a file before it fills it.
"""


def may_publish(session: Session) -> bool:
    """Return True if this session may hand writes to the other plugins."""
    return session.owner and session.access == "full"


class Relay:
    """Compares the memory files with the ledger, and publishes the difference."""

    def __init__(self, host: Host, ledger: Ledger, at_start: Mapping[str, list[str]]) -> None:
        self._host = host
        self._ledger = ledger
        self._at_start = at_start
        self._published: set[tuple[str, str]] = set()

    def catch_up(self, store: Store, session: Session) -> list[str]:
        """Publish the changes that nobody reported, and return the entries that have gone.

        It may sleep, so no turn should call it.
        """
        now, changed_at = _read(store)
        record = self._record_of(store, now or [])
        if now is not None and (changed := set(now) ^ set(record.entries)):
            age = max(0.0, time.time() - changed_at)
            time.sleep(max(0.0, SETTLE_S - age))
            self._publish_changes(store, session, changed)
            return [entry for entry in changed if entry not in now]
        return []

    def publish(self, store: Store, session: Session, write: Write) -> None:
        """Publish a write that the bridge made itself, which Hermes will not report."""
        self._publish_changes(store, session, {write.content, write.old_text}, write)

    def witness(self, store: Store, write: Write, *, withheld: bool) -> str:
        """Add a write that Hermes reported to the ledger, if the file shows that it was made.

        Return the whole entry that the write removed or replaced, or "" if that is not known.
        """
        with self._ledger.editing() as ledger:
            now = store.entries()
            known = ledger.stores[store.target].entries if store.target in ledger.stores else []
            record = self._open(ledger, store, now)
            missing = [entry for entry in record.entries if entry not in now]
            gone = matching(missing, store.unmasked(tidy(write.old_text), missing))
            added = [entry for entry in now if entry not in record.entries]
            reported = (
                e if e in now else store.unmasked(e, added) for e in MemoryFile.parse(write.content)
            )
            new = [entry for entry in reported if entry in now]
            record.update(gone if len(gone) == 1 else [], new)
            if withheld:
                record.withheld += [entry for entry in new if entry not in known]
            self._published.update((store.target, entry) for entry in new)
        return gone[0] if len(gone) == 1 else ""

    def existing(self, store: Store) -> list[Write]:
        """Return an "add" write for each ledger entry, since those are not published again."""
        now = store.entries()
        record = self._record_of(store, now)
        offered = set(record.entries) - set(record.withheld)
        fresh = [e for e in now if e in offered and (store.target, e) not in self._published]
        return self._redacted(_as_writes(store, [], fresh))

    def _record_of(self, store: Store, now: list[str]) -> Published:
        if record := self._ledger.read().stores.get(store.target):
            return record
        with self._ledger.editing() as ledger:
            return self._open(ledger, store, now)

    def _open(self, ledger: Records, store: Store, now: list[str]) -> Published:
        """Return the ledger's record of a memory file.

        If there is none yet, it begins with the entries that the file held when the plugin started.
        """
        return ledger.stores.setdefault(
            store.target, Published(entries=self._at_start.get(store.target, now))
        )

    def _publish_changes(
        self, store: Store, session: Session, among: Collection[str], cause: Write | None = None
    ) -> None:
        """Publish those of these entries that the file has gained or lost, and record that."""
        with self._ledger.editing() as ledger:
            if (now := _read(store)[0]) is None:
                return
            record = self._open(ledger, store, now)
            gone = [entry for entry in record.entries if entry in among and entry not in now]
            new = [entry for entry in now if entry in among and entry not in record.entries]
            writes = _as_writes(store, gone, new)
            if cause and cause.action == "replace" and len(writes) == 2:
                writes = [cause]
            if writes:
                session.publish(self._redacted(writes))
            record.update(gone, new)
            self._published.update((store.target, entry) for entry in new)

    def _redacted(self, writes: Sequence[Write]) -> list[Write]:
        """Return the writes with their secrets masked, as Hermes would hand them to a provider."""
        redact = self._host.redact
        return [replace(w, content=redact(w.content), old_text=redact(w.old_text)) for w in writes]


def _read(store: Store) -> tuple[list[str] | None, float]:
    """Return the file's entries and the time of its last change.

    A deleted file has no entries, as after `hermes memory reset`. If its folder is missing too, the
    entries are unknown, since the folder may come back.
    """
    if contents := store.read():
        return contents.entries, contents.changed_at
    try:
        return [], store.path.parent.stat().st_mtime
    except OSError:
        return None, 0.0


def _as_writes(store: Store, gone: Sequence[str], new: Sequence[str]) -> list[Write]:
    # Plugins recall what they are sent, so entries with a prompt injection are not published.
    removals = [Write("remove", store.target, "", e) for e in gone if not screen.objection(e)]
    return removals + [Write("add", store.target, e) for e in new if not screen.objection(e)]
