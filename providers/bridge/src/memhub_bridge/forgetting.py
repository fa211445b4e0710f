"""Forgetting a phrase in the memory files, the ledger and the writes that await approval."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import memhub
from memhub import ForgetAction, MemhubError, Phrase, Session, Trace, Write
from memhub_bridge import editing
from memhub_bridge.entries import join
from memhub_bridge.ledger import Ledger
from memhub_bridge.locking import locked
from memhub_bridge.relay import Relay, may_publish
from memhub_bridge.store import Store

_FORMAT = 1


class Retracted(NamedTuple):
    store: str
    entry: str
    withheld: bool


@dataclass(frozen=True)
class MemoryEraser:
    host: memhub.Host
    stores: Mapping[str, Store]
    ledger: Ledger
    relay: Relay

    def find(self, phrase: Phrase) -> Iterator[Trace]:
        for store in self.stores.values():
            try:
                for entry in filter(phrase.is_in, store.entries()):
                    yield Trace(str(store.path), phrase.excerpt(entry))
            except MemhubError as error:
                yield Trace(str(store.path), state="unchecked", advice=str(error))
        if any(self._accounted(name, phrase) for name in self.stores):
            yield Trace(str(self.ledger.path))
        for each in self._retracted():
            if phrase.is_in(each.entry):
                yield Trace(str(self._path), phrase.excerpt(each.entry), state="retracted")
        yield from (Trace(str(path)) for path in self._leftovers(phrase))

    def forget(self, phrase: Phrase, action: ForgetAction, session: Session) -> None:
        step = {"erase": self._erase, "retract": self._retract, "restore": self._restore}[action]
        failures = []
        for store in self.stores.values():
            try:
                step(store, phrase, session)
            except MemhubError as error:  # One bad file must not hold up the other.
                failures.append(str(error))
        if action == "erase":
            for path in self._leftovers(phrase):
                path.unlink(missing_ok=True)
        if failures:
            raise MemhubError(" ".join(dict.fromkeys(failures)))

    def _erase(self, store: Store, phrase: Phrase, session: Session) -> None:
        self._drop_retracted(store, phrase)
        known = [*self._accounted(store.name, phrase), *filter(phrase.is_in, store.entries())]
        # Published first: once the file has lost an entry, a second run could not name it.
        if known and may_publish(session):
            with suppress(MemhubError):  # The hub reports a broken journal, and asks each plugin.
                entries = map(self.host.redact, dict.fromkeys(known))
                session.publish([Write("remove", store.name, "", entry) for entry in entries])
        if known:
            with locked(store.path):
                before = store.entries()
                if (after := [entry for entry in before if not phrase.is_in(entry)]) != before:
                    memhub.write_text(store.path, join(after))
        if self.ledger.path.exists():
            with self.ledger.amending() as accounts:
                if account := accounts.get(store.name):
                    held = [*account.entries, *account.withheld]
                    account.amend(list(filter(phrase.is_in, held)), [])

    def _retract(self, store: Store, phrase: Phrase, session: Session) -> None:
        account = self.ledger.read().get(store.name)
        for entry in filter(phrase.is_in, store.entries()):
            withheld = bool(account and entry in account.withheld)
            with locked(self._path):
                self._save([*self._retracted(), Retracted(store.name, entry, withheld)])
            edit = editing.remove(store, entry)
            if edit.saved and may_publish(session):
                self.relay.publish(store, session, edit.write)

    def _restore(self, store: Store, phrase: Phrase, session: Session) -> None:
        for each in self._retracted():
            if each.store == store.name and phrase.is_in(each.entry):
                edit = editing.add(store, each.entry, "", session.agent)
                if edit.saved and each.withheld:
                    self.relay.witness(store, edit.write, withheld=True)
                elif edit.saved and may_publish(session):
                    self.relay.publish(store, session, edit.write)
        self._drop_retracted(store, phrase)

    def _accounted(self, store: str, phrase: Phrase) -> list[str]:
        """A damaged ledger lists nothing. `_erase` reports it, once the file is dealt with."""
        with suppress(MemhubError):
            if account := self.ledger.read().get(store):
                return list(filter(phrase.is_in, account.entries))
        return []

    def _leftovers(self, phrase: Phrase) -> list[Path]:
        """Writes that await approval, and the temporary files of writers that were killed."""
        home = self.host.home
        paths = [
            *home.glob("pending/memory/*.json"),
            *home.glob("memories/.mem*.tmp"),
            *self.host.state_dir.glob(".memhub-*.tmp"),
        ]
        return [path for path in paths if _holds(path, phrase)]

    @property
    def _path(self) -> Path:
        return self.host.state_dir / "retracted.json"

    def _retracted(self) -> list[Retracted]:
        return [Retracted(**each) for each in memhub.read_json(self._path).get("entries", ())]

    def _drop_retracted(self, store: Store, phrase: Phrase) -> None:
        if self._path.exists():
            with locked(self._path):
                kept = self._retracted()
                self._save([e for e in kept if e.store != store.name or not phrase.is_in(e.entry)])

    def _save(self, retracted: list[Retracted]) -> None:
        entries = [each._asdict() for each in dict.fromkeys(retracted)]
        memhub.write_text(self._path, json.dumps({"version": _FORMAT, "entries": entries}))


def _holds(path: Path, phrase: Phrase) -> bool:
    try:
        text = memhub.read_text(path)
    except OSError:
        return False
    with suppress(ValueError):
        text = json.dumps(json.loads(text), ensure_ascii=False).replace("\\n", " ")
    return phrase.is_in(text)
