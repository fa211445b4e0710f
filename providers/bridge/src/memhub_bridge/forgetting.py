"""Erasing a phrase from the memory files, the ledger and the writes that await approval."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import memhub
from memhub import MemhubError, Phrase, Session, Trace, Write
from memhub_bridge.ledger import Ledger
from memhub_bridge.locking import locked
from memhub_bridge.store import Store


@dataclass(frozen=True)
class MemoryEraser:
    host: memhub.Host
    stores: Mapping[str, Store]
    ledger: Ledger

    def find(self, phrase: Phrase) -> Iterator[Trace]:
        """Yield a trace for each entry, and for each other file, that holds the phrase."""
        for store in self.stores.values():
            try:
                for entry in filter(phrase.is_in, store.entries()):
                    yield _trace(store.path, phrase, entry)
            except MemhubError as error:
                yield Trace(str(store.path), state="unchecked", advice=str(error))
        if any(self._in_ledger(name, phrase) for name in self.stores):
            yield Trace(str(self.ledger.path), is_copy=True)
        yield from self._leftovers(phrase)

    def erase(self, phrase: Phrase, traces: Collection[Trace], session: Session) -> None:
        """Erase those of the traces that are still as they were listed."""
        chosen, failures = {(each.place, each.digest) for each in traces}, []
        for store in self.stores.values():
            try:
                self._erase_from(store, phrase, chosen, session)
            except MemhubError as error:  # One bad file must not hold up the other.
                failures.append(str(error))
        for trace in self._leftovers(phrase):
            if (trace.place, trace.digest) in chosen:
                Path(trace.place).unlink(missing_ok=True)
        if failures:
            raise MemhubError(" ".join(dict.fromkeys(failures)))

    def _erase_from(
        self, store: Store, phrase: Phrase, chosen: Collection[tuple[str, str]], session: Session
    ) -> None:
        held = store.entries()
        erased = [e for e in held if (str(store.path), Trace.digest_of(e)) in chosen]
        gone = erased + [each for each in self._in_ledger(store.target, phrase) if each not in held]
        if not gone:
            return
        # Publish before erasing, since a second run could not find an entry that is already erased.
        with suppress(MemhubError):  # The hub reports a broken journal itself.
            session.publish([Write("remove", store.target, "", self.host.redact(e)) for e in gone])
        if erased:
            with locked(store.path):
                memhub.write_text(
                    store.path, store.join([e for e in store.entries() if e not in erased])
                )
        if self.ledger.path.exists():
            with self.ledger.editing() as ledger:
                if record := ledger.stores.get(store.target):
                    record.update(gone, [])

    def _in_ledger(self, store: str, phrase: Phrase) -> list[str]:
        """Return the matching entries of the ledger, or none if it is damaged."""
        with suppress(MemhubError):
            if record := self.ledger.read().stores.get(store):
                return list(filter(phrase.is_in, {*record.entries, *record.withheld}))
        return []

    def _leftovers(self, phrase: Phrase) -> list[Trace]:
        """Return the writes that await approval, and the temporary files of killed writers."""
        home = self.host.home
        paths = [
            *home.glob("pending/memory/*.json"),
            *home.glob("memories/.mem*.tmp"),
            *self.host.state_dir.glob(".memhub-*.tmp"),
        ]
        return [_trace(path, phrase, text) for path in paths if phrase.is_in(text := _text(path))]


def _trace(path: Path, phrase: Phrase, text: str) -> Trace:
    return Trace(str(path), phrase.excerpt(text), digest=Trace.digest_of(text))


def _text(path: Path) -> str:
    """Return a file's text with JSON's escapes resolved, or "" if it cannot be read."""
    text = ""
    with suppress(OSError, ValueError):
        text = memhub.read_text(path)
        text = json.dumps(json.loads(text), ensure_ascii=False).replace("\\n", " ")
    return text
