"""Passing each change of a memory file on to the other plugins, once per home."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from memhub import Session, Write, screen
from memhub_bridge.entries import matching, parse, tidy
from memhub_bridge.ledger import Account, Ledger
from memhub_bridge.store import Contents, Store

SETTLE_S = 1.0
"""How old a change must be before it counts as unreported.

Hermes saves a file first and reports the write a moment later, perhaps in another process. An
editor may empty a file before it fills it.
"""


def may_publish(session: Session) -> bool:
    return session.owner and session.access == "full"


class Relay:
    def __init__(self, ledger: Ledger, at_start: Mapping[str, list[str]]) -> None:
        self._ledger = ledger
        self._at_start = at_start
        self._passed_on: set[tuple[str, str]] = set()

    def catch_up(self, store: Store, session: Session) -> None:
        """Publish what nobody has reported. May wait `SETTLE_S`, so keep it off a turn's path."""
        contents = _read(store)
        account = self._account(store, contents.entries if contents else [])
        if contents and (changed := set(contents.entries) ^ set(account.entries)):
            age = max(0.0, time.time() - contents.changed_at)
            time.sleep(max(0.0, SETTLE_S - age))
            self._claim(store, session, changed)

    def publish(self, store: Store, session: Session, write: Write) -> None:
        """Publish a write of the bridge's own, for which no report will come."""
        self._claim(store, session, {write.content, write.old_text}, write)

    def witness(self, store: Store, write: Write, *, withheld: bool) -> None:
        """Account for a write that Hermes reported, as far as the file bears it out."""
        with self._ledger.amending() as accounts:
            now = store.entries()
            known = accounts[store.name].entries if store.name in accounts else []
            account = self._open(accounts, store, now)
            missing = [entry for entry in account.entries if entry not in now]
            gone = matching(missing, store.unmasked(tidy(write.old_text), missing))
            added = [entry for entry in now if entry not in account.entries]
            reported = (e if e in now else store.unmasked(e, added) for e in parse(write.content))
            new = [entry for entry in reported if entry in now]
            account.amend(gone if len(gone) == 1 else [], new)
            if withheld:
                account.withheld += [entry for entry in new if entry not in known]
            self._passed_on.update((store.name, entry) for entry in new)

    def existing(self, store: Store) -> list[Write]:
        """The entries that will never be published, because they are accounted for."""
        now = store.entries()
        account = self._account(store, now)
        offered = set(account.entries) - set(account.withheld)
        fresh = [e for e in now if e in offered and (store.name, e) not in self._passed_on]
        return _redacted(store, _as_writes(store, [], fresh))

    def _account(self, store: Store, now: list[str]) -> Account:
        if account := self._ledger.read().get(store.name):
            return account
        with self._ledger.amending() as accounts:
            return self._open(accounts, store, now)

    def _open(self, accounts: dict[str, Account], store: Store, now: list[str]) -> Account:
        """What a file held at the first start is no change."""
        return accounts.setdefault(store.name, Account(self._at_start.get(store.name, now)))

    def _claim(
        self, store: Store, session: Session, among: Collection[str], cause: Write | None = None
    ) -> None:
        with self._ledger.amending() as accounts:
            if (contents := _read(store)) is None:
                return
            now = contents.entries
            account = self._open(accounts, store, now)
            gone = [entry for entry in account.entries if entry in among and entry not in now]
            new = [entry for entry in now if entry in among and entry not in account.entries]
            writes = _as_writes(store, gone, new)
            if cause and cause.action == "replace" and len(writes) == 2:
                writes = [cause]
            if writes:
                session.publish(_redacted(store, writes))
            account.amend(gone, new)
            self._passed_on.update((store.name, entry) for entry in new)


def _read(store: Store) -> Contents | None:
    """A deleted file is empty, as after `hermes memory reset`. A missing folder may come back."""
    if contents := store.read():
        return contents
    try:
        return Contents([], "utf-8", changed_at=store.path.parent.stat().st_mtime)
    except OSError:
        return None


def _as_writes(store: Store, gone: Sequence[str], new: Sequence[str]) -> list[Write]:
    # A plugin would recall what it is given, and so carry an injection past the screen.
    removals = [Write("remove", store.name, "", e) for e in gone if not screen.objection(e)]
    return removals + [Write("add", store.name, e) for e in new if not screen.objection(e)]


def _redacted(store: Store, writes: Sequence[Write]) -> list[Write]:
    """A plugin gets no more of an entry from the bridge than it would from Hermes."""
    redact = store.host.redact
    return [replace(w, content=redact(w.content), old_text=redact(w.old_text)) for w in writes]
