"""Retracting and correcting captured notes. Nothing is deleted, since a model can be tricked."""

import memhub
from memhub import history
from memhub.search import parse_page
from memhub_mindpouch.engine import capture, files, reconciling
from memhub_mindpouch.engine.note import RETIRED, Note
from memhub_mindpouch.engine.vault import Result, Vault

_ERASING = "Its file stays. Only the user can erase it, with `memhub forget TEXT` at a terminal."


def retract(vault: Vault, note: str, undo: bool = False) -> Result:
    """Stop recalling a captured note, or undo that."""
    with vault.writing():
        found = _captured(vault, note)
        if not undo:
            if found.status not in RETIRED:
                retire(vault, found.path, "discarded")
            withdraw_source(vault, found.path)
            return {"path": found.path, "retracted": True, "note": _ERASING}
        if found.status in RETIRED and not restore(vault, found.path):
            raise memhub.MemhubError(f"{found.path} was not retracted, but {found.status}.")
        withdraw_source(vault, found.path, undo=True)
    return {"path": found.path, "retracted": False}


def correct(vault: Vault, note: str, content: str) -> Result:
    """Save the corrected text as a new captured note, and retire the old one."""
    content = files.checked("content", content)
    with vault.writing():
        old = _captured(vault, note)
        # The title is not kept, since it may state what was wrong.
        tags = parse_page(memhub.read_text(vault.root / old.path)).values("tags")
        # The new note is saved first, so that a crash in between loses nothing.
        id = capture.id_of(str(old.audience or ""), content)
        new = capture.save(
            vault, id, content, {"tags": tags, "audience": old.audience or ""}, content
        )
        if (
            new["path"] == old.path
            or files.page_of(vault, new["path"]).text("status") == "discarded"
        ):
            return new
        if old.status not in (*RETIRED, "false"):
            retire(vault, old.path, "replaced")
    return new | {"replaced": old.path}


def withdraw_source(vault: Vault, path: str, *, undo: bool = False) -> None:
    """Stop recalling the chat sentence that a captured note came from, or undo that."""
    page = files.page_of(vault, path)
    for text in filter(None, [page.text("quote"), page.body.strip()]):
        history.withdraw(vault.host.home, text, undo=undo)


def retire(vault: Vault, path: str, status: str) -> None:
    """Give a captured file this status, in a way that `restore` can undo."""
    before = parse_page(memhub.read_text(vault.root / path)).text("status") or "current"
    changes = {"status": status, "changed": files.today(vault), "retracted_from": before}
    files.change(vault, path, changes)


def restore(vault: Vault, path: str) -> bool:
    """Undo `retire`. Return False if `retire` was not used on this file."""
    if before := parse_page(memhub.read_text(vault.root / path)).text("retracted_from"):
        files.change(vault, path, {"status": before, "retracted_from": ""})
    return bool(before)


def _captured(vault: Vault, name: str) -> Note:
    """Return the captured note of this name. Raises for one that may not be changed."""
    note = vault.ask(lambda view: view.named(name))
    if not files.was_written_by_mindpouch(vault, note.path):
        raise memhub.MemhubError(
            f"{note.path} is the user's own note, which is never changed. They can edit it, or "
            "stop its recall with `memhub mute`."
        )
    if note.kind == "memory" and reconciling.is_held(vault, note):
        raise memhub.MemhubError(
            f"{note.path} mirrors an entry of MEMORY.md or USER.md. Replace or remove that entry "
            "with the memory tool, and the note follows."
        )
    return note
