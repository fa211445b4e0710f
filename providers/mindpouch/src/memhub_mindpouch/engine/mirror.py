"""Keeping one captured note for each entry of MEMORY.md and USER.md."""

import memhub
from memhub_mindpouch.engine import capture, files
from memhub_mindpouch.engine.note import RETIRED, Note, digest
from memhub_mindpouch.engine.vault import Result, Vault

STORES = ("memory", "user")


def mirror(
    vault: Vault, action: str = "add", store: str = "memory", entry: str = "", old: str = ""
) -> Result:
    """Mirror one change to MEMORY.md or USER.md. Doing it twice changes nothing more."""
    if action not in ("add", "replace", "remove"):
        raise memhub.MemhubError("`action` should be add, replace or remove.")
    store = store.strip().lower()
    entry = files.checked("entry", entry, 5_000_000) if entry.strip() else ""
    entry = vault.host.mask(entry)
    result: Result = {"retired": []}
    with vault.writing():
        # The new note comes first: a crash in between then loses nothing.
        if entry and action != "remove":
            result |= save(vault, store, entry)
        if action != "add" and plain(old):
            status = "removed" if action == "remove" else "replaced"
            for note in _displaced(vault, store, plain(old), result.get("path")):
                # Leave alone a note that the person marked false or moved out of `capture_dir`.
                if note.status != "false" and files.is_writable(vault, note.path):
                    changes = {"status": status, "changed": files.today(vault)}
                    files.change(vault, note.path, changes)
                    result["retired"].append(note.path)
    return result


def save(vault: Vault, store: str, entry: str) -> Result:
    """Save the note for an entry, unless it exists."""
    properties = {"store": store, "entry": entry}
    return capture.save(vault, id_of(store, entry), entry, properties, entry, kind="memory")


def masked(vault: Vault, entry: str) -> str:
    """Return an entry of a memory file as its note holds it."""
    return vault.host.mask(vault.host.redact(entry))


def id_of(store: str, entry: str) -> str:
    return f"m-{digest(f'{store}/{plain(entry)}')}"


def entry_of(note: Note) -> str:
    """Return the entry that a note mirrors, on one line."""
    return plain(note.record.get("entry", ""))


def _displaced(vault: Vault, store: str, old: str, new_path: str | None) -> list[Note]:
    """Return the notes of the entry that `old` names. Hermes may give only a part of it."""
    notes = vault.ask(lambda view: view.having(f"store:{store}"))
    entries = {note.path: entry_of(note) for note in notes}
    # Earlier releases mirrored an entry with its keys.
    forms = {old, vault.host.mask(old)}
    matching = [note for note in notes if any(form in entries[note.path] for form in forms)]
    live = [note for note in matching if note.status not in RETIRED and note.path != new_path]
    if exact := [note for note in live if entries[note.path] in forms]:
        return exact
    if len(matching) == 1:
        return live
    # `old` matches several notes, or the change is a repeat. Retire those that left the file.
    held = list(vault.host.memory_entries(store) or ())
    kept = set(map(plain, held + vault.host.mask(held)))
    return [note for note in live if entries[note.path] not in kept]


def plain(text: str) -> str:
    return " ".join(text.split())
