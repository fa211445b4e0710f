"""The owner's review of what was captured: listing it, deciding on it, and undoing a decision."""

from datetime import timedelta

import memhub
from memhub_mindpouch.engine import (
    capture,
    changes,
    corrections,
    files,
    mirror,
    reconciling,
    relations,
)
from memhub_mindpouch.engine.note import NEVER_SHOWN, Note
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View

_UNDO_DAYS = 7
_VERDICTS: dict[str, files.Properties] = {
    "reviewed": {"reviewed": True},
    "false": {"status": "false"},
    "discarded": {"status": "discarded"},
}


def unreviewed(vault: Vault) -> Result:
    """List the captured notes that await review."""

    def listing(view: View) -> list[Result]:
        return [
            _described(vault, view.cite(note))
            | {"contradicts": list(map(view.block, changes.contradicted_by(view, note)))}
            | {"replaces": changes.replaced_texts(vault, view, note)}
            for note in view.having("standing:captured")
            if view.is_current(note) and files.is_writable(vault, note.path)
        ]

    vault.sync_captured()
    return {"notes": vault.ask(listing)}


def decided(vault: Vault) -> Result:
    """List the notes, proposals and questions that were decided in the last week."""
    today = vault.host.now().date()
    keys = [f"decided:{today - timedelta(days)}" for days in range(_UNDO_DAYS + 1)]

    def listing(view: View) -> Result:
        found = [view.cite(note) for note in view.having(*keys) if not view.is_outdated(note)]
        notes = (note for note in found if note.is_note and note.status in ("yours", *_VERDICTS))
        return {
            "notes": [_decision(vault, view, note) for note in notes],
            "proposals": [each.described(view, True) for each in relations.resolved(view, found)],
            "questions": [
                {"id": note.record["id"], "title": note.title, "path": note.path}
                | {"date": note.date, "status": note.status}
                for note in found
                if note.kind == "question" and note.status != "open"
            ],
        }

    vault.sync_captured()
    return vault.ask(listing)


def mark(vault: Vault, note: str, verdict: str = "reviewed") -> Result:
    """Mark a captured note reviewed, false or discarded."""
    if verdict not in _VERDICTS:
        raise memhub.MemhubError(f"`verdict` should be one of: {', '.join(_VERDICTS)}.")
    with vault.writing():
        found = vault.ask(lambda view: view.named(note))
        undone = {"status": "current"} if found.status in ("false", "discarded") else {}
        files.decide(vault, found.path, {**undone, **_VERDICTS[verdict]})
        if found.kind == "note":
            corrections.withdraw_source(vault, found.path, undo=verdict == "reviewed")
        changes.follow_decision(vault, found.path)
    return {"path": found.path, "verdict": verdict}


def edit(vault: Vault, note: str, content: str) -> Result:
    """Discard a captured note, and save your own text in its place as a reviewed note."""
    content = files.checked("content", content)
    with vault.writing():
        old = vault.ask(lambda view: view.named(note))
        files.writable(vault, old.path)
        page = files.page_of(vault, old.path)
        if content == page.body.strip():
            files.decide(vault, old.path, _VERDICTS["reviewed"])
            return {"path": old.path, "verdict": "reviewed"}
        # It is a new file because the old one's name, title and cues may state what was wrong.
        id = capture.id_of(old.path, content)
        kept = {key: page.text(key) for key in ("quote", "chat")}
        properties = {**kept, "tags": page.values("tags"), "reviewed": True}
        new = capture.save(vault, id, content, properties, content)
        files.decide(vault, old.path, {"status": "discarded", "result": id})
    return {"path": new["path"], "verdict": "edited"}


def undo(vault: Vault, note: str) -> Result:
    """Undo the decision on a note, a proposal or a question, given the path of its file."""
    with vault.writing():
        if not files.writable(vault, note).is_file():
            raise memhub.MemhubError(f"There is no file {note}. Give its path inside the vault.")
        page = files.page_of(vault, note)
        if not page.text("decided"):
            raise memhub.MemhubError(f"{note} has no decision to undo.")
        is_note = files.kind_of(vault, note) in ("note", "memory")
        before = {"status": "current", "reviewed": False} if is_note else {"status": "open"}
        files.change(vault, note, {**before, "decided": "", "result": "", "answer": ""})
        corrections.withdraw_source(vault, note, undo=True)
        changes.follow_decision(vault, note)
        if result := page.text("result") and capture.with_id(vault, page.text("result")):
            files.change(vault, result.path, {"status": "removed"})
    return {"path": note, "status": "undone"}


def _described(vault: Vault, note: Note) -> Result:
    """Return everything in the file that recall could show, which is what the owner approves."""
    page = files.page_of(vault, note.path)
    shown = (key for key in page.properties if key not in (*NEVER_SHOWN, "created", "reviewed"))
    return {
        "path": note.path,
        "date": note.date,
        "text": page.body.strip(),
        "properties": {key: page.text(key) for key in shown},
        "quotation": page.text("quote"),
        "chat": page.text("chat"),
        "audience": note.audience,
    }


def _decision(vault: Vault, view: View, note: Note) -> Result:
    described = _described(vault, note) | {"status": note.status}
    for edited in view.having(f"id:{files.page_of(vault, note.path).text('result')}"):
        if edited.is_note:
            text = files.page_of(vault, view.cite(edited).path).body.strip()
            described |= {"status": "edited", "text": text}
    for store in mirror.STORES if note.kind == "memory" and note.status != "yours" else ():
        if note in view.having(f"store:{store}") and (
            entry := reconciling.held_entry(vault, store, note)
        ):
            described |= {"store": store, "entry": entry}
    return described
