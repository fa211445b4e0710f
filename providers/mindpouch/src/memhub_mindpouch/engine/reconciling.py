"""Bringing the mirror into line with MEMORY.md and USER.md, whatever events were missed.

Homes that share a vault share the mirror. So a note that one home retired and another still holds
gets `status: shared`, and from then on only the `home` that holds it retires it.
"""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import memhub
from memhub import MemoryFile, screen
from memhub.search import stamp
from memhub_mindpouch.engine import capture, files, mirror
from memhub_mindpouch.engine.note import RETIRED, Note, digest
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View

SETTLE_S = 1.0
"""How long to wait for Hermes, which saves an entry first and reports who wrote it later."""

_FENCED = re.compile(r"<\s*memory-context\s*>.*?(?:</\s*memory-context\s*>|\Z)", re.I | re.S)
_BLOCK_HEADING = re.compile(r"^## \[[a-z][\w.-]*(?:: [^]\n]+)?\]", re.MULTILINE)

# For each index, the entries and stamps at the last check that found nothing missing, to save a
# query.
_last_checked: dict[Path, object] = {}


def reconcile(vault: Vault) -> Result:
    """Retire the notes of entries that have left the memory files, and mirror those that came."""
    retire_missing(vault)
    added = []
    for store in mirror.STORES:
        _mask_old_notes(vault, store)
        file = MemoryFile(vault.host.home, store)
        if not (file.is_enabled() and (missed := _unmirrored(vault, store))):
            continue
        with suppress(OSError):
            age = time.time() - file.path.stat().st_mtime
            time.sleep(max(0.0, SETTLE_S - max(0.0, age)))
        with vault.writing():
            added += [_add(vault, store, e) for e in _unmirrored(vault, store) if e in missed]
    return {"added": added}


def retire_missing(vault: Vault) -> set[str]:
    """Retire the notes of entries that have gone, and return any that could not be changed."""
    index = vault.collection.index.path
    state = [*map(vault.host.memory_entries, mirror.STORES), stamp(index), stamp(f"{index}-wal")]
    if _last_checked.get(index) == state:
        return set()
    if not (missing := list(_missing(vault))):
        _last_checked[index] = state
        return set()
    try:
        with vault.writing():
            for note in _missing(vault):  # An entry may have been mirrored meanwhile.
                gone = {"status": "removed", "changed": files.today(vault), "home": _home(vault)}
                files.change(vault, note.path, gone)
    except memhub.MemhubError:
        return {note.path for note in missing}
    return set()


def is_held(vault: Vault, note: Note) -> bool:
    """Return True if a memory file has this note's entry now."""
    return any(held_entry(vault, store, note) for store in mirror.STORES)


def held_entry(vault: Vault, store: str, note: Note) -> str:
    """Return the entry of a memory file that this note mirrors, or "" if it has gone."""
    entries = vault.host.memory_entries(store) or {}
    return next((entry for entry in entries if _holds(vault, [entry], note)), "")


def _mask_old_notes(vault: Vault, store: str) -> None:
    """Write again, masked, each unedited note in which an earlier release mirrored a key.

    No key is lost, since only entries that the memory file still has are looked for.
    """
    for raw in vault.host.memory_entries(store) or ():
        if (entry := mirror.masked(vault, raw)) == raw:
            continue
        forms = {each for each in (raw, vault.host.redact(raw)) if vault.host.mask(each) != each}
        for old in filter(None, (capture.with_id(vault, mirror.id_of(store, f)) for f in forms)):
            page = files.page_of(vault, old.path)
            if not (page.body.strip() in forms and files.is_writable(vault, old.path)):
                continue
            id = mirror.id_of(store, entry)
            properties = vault.host.mask({key: page.text(key) for key in page.properties})
            with vault.writing():
                if not capture.with_id(vault, id):
                    files.create(vault, "memory", id, entry, properties | {"id": id}, entry)
                vault.file(old.path).unlink(missing_ok=True)
                vault.put([old.path])


def _missing(vault: Vault) -> Iterator[Note]:
    """Yield the current notes whose entries have gone, without loading the many retired ones."""
    read = {store: vault.host.memory_entries(store) for store in mirror.STORES}
    held = {store: entries for store, entries in read.items() if entries is not None}

    def live(view: View) -> dict[str, list[Note]]:
        retired = view.reader.find(f"standing:{status}" for status in (*RETIRED, "false"))
        mirrored = view.reader.find(f"store:{store}" for store in held)
        return {
            store: view.load(set(mirrored.get(f"store:{store}", ())).difference(*retired.values()))
            for store in held
        }

    for store, notes in vault.ask(live).items() if held else ():
        exact = set(map(mirror.plain, held[store]))
        for note in notes:
            # The index has no key for the status of a note outside `scope`, so check it here.
            if note.status in (*RETIRED, "false") or mirror.entry_of(note) in exact:
                continue
            is_writable = files.is_writable(vault, note.path) and not _is_shared(vault, note)
            if is_writable and not _holds(vault, held[store], note):
                yield note


def _holds(vault: Vault, entries: Iterable[str], note: Note) -> bool:
    """Return True if one of the entries is this note's.

    The note lacks any secret that was masked, and any injected block that the entry copies.
    """
    wanted = mirror.entry_of(note)
    for entry in (form for raw in entries for form in (raw, vault.host.redact(raw))):
        rest = _FENCED.sub("", entry)
        if MemoryFile.is_masked_as(mirror.plain(rest), wanted):
            return True
        if heading := _BLOCK_HEADING.search(rest):
            before = mirror.plain(rest[: heading.start()])
            is_after = rest.rstrip().endswith(f"\n{note.record.get('entry')}")
            if wanted.startswith(before) if before else is_after:
                return True
    return False


def _is_shared(vault: Vault, note: Note) -> bool:
    """Return True if another home holds this entry, and so only that home may retire it."""
    page = files.page_of(vault, note.path)
    return page.text("status") == "shared" and page.text("home") != _home(vault)


def _unmirrored(vault: Vault, store: str) -> list[str]:
    """Return the entries that should have a current note and have none."""

    def needs_note(view: View, raw: str, origin: str) -> bool:
        id = mirror.id_of(store, entry := mirror.masked(vault, raw))
        if note := next(map(view.cite, view.having(f"id:{id}")), None):
            return note.status in ("removed", "replaced") and files.is_writable(vault, note.path)
        is_copy = _FENCED.search(entry) or _BLOCK_HEADING.search(entry)
        is_unsafe = "\0" in entry or screen.objection(entry)
        is_excluded = not vault.is_note(files.path_for(vault, "memory", id, entry))
        if origin != "owner" or is_copy or is_unsafe or is_excluded:
            return False
        return not any(_holds(vault, [raw], note) for note in view.having(f"store:{store}"))

    entries = vault.host.memory_entries(store) or {}
    allowed = {entry: origin for entry, origin in entries.items() if origin != "withheld"}
    return vault.ask(lambda view: [e for e in allowed if needs_note(view, e, allowed[e])])


def _add(vault: Vault, store: str, entry: str) -> str:
    entry = mirror.masked(vault, entry)
    note = capture.with_id(vault, mirror.id_of(store, entry))
    if note and files.page_of(vault, note.path).text("home") not in ("", _home(vault)):
        shared = {"status": "shared", "changed": files.today(vault), "home": _home(vault)}
        files.change(vault, note.path, shared)
    return str(mirror.save(vault, store, entry)["path"])


def _home(vault: Vault) -> str:
    """Return an id for this home."""
    return f"h-{digest(str(vault.host.home.resolve()))}"
