"""Notes that the agent writes, and the person's review of them."""

import re
from collections.abc import Sequence

import memhub
from memhub_mindpouch.engine import files
from memhub_mindpouch.engine.note import RETIRED, Note, digest
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View

_VERDICTS: dict[str, files.Properties] = {
    "reviewed": {"reviewed": True},
    "false": {"status": "false"},
    "discarded": {"status": "discarded"},
}


def remember(
    vault: Vault, content: str, title: str = "", tags: Sequence[str] = (), dry_run: bool = False
) -> Result:
    """Save text as a captured, unreviewed note."""
    content = files.checked("content", content)
    title = " ".join(files.checked("title", title, 300).split()) if title.strip() else ""
    labels = [tag for each in tags[:20] if (tag := re.sub(r"[^\w/]+", "-", each).strip("-")[:60])]
    id, properties = f"n-{digest(f'{title}/{content}')}", {"title": title, "tags": labels}
    if dry_run:
        content, properties = vault.host.mask(content), vault.host.mask(properties)
        path = files.path_for(vault, "note", id, title or content)
        markdown = files.compose(vault, "note", id, {"reviewed": False, **properties}, content)
        return {"path": path, "created": False, "dryRun": True, "markdown": markdown}
    with vault.writing():
        return save(vault, id, title or content, properties, content)


def save(
    vault: Vault, id: str, title: str, properties: files.Properties, body: str, kind: str = "note"
) -> Result:
    """Write a note, unless one with this id exists. One that was retired comes back."""
    given, mask = body, vault.host.mask
    title, properties, body = mask(title), mask(properties), mask(body)
    if not (note := with_id(vault, id)):
        path = files.create(vault, kind, id, title, {"reviewed": False, **properties}, body)
    elif note.status in RETIRED and files.is_ours(vault, path := note.path):
        revived = {"status": "current", "changed": files.today(vault)}
        files.change(vault, path, revived | {"home": "", "retracted_from": ""})
    result: Result = {"path": note.path if note else path, "created": not note}
    if not (saved := with_id(vault, id)) or not saved.kind:
        result["warning"] = "The note is private or outside `scope`, so it will not be recalled."
    elif saved.status == "false":
        result["warning"] = "The user has confirmed this false, and it stays so."
    elif note and kind == "note" and body not in memhub.read_text(vault.root / note.path):
        result["warning"] = "This was saved before. The user has edited it, and their text stands."
    elif body != given:
        result["warning"] = "A key in the text was masked. Tell the user that it was not saved."
    return result


def with_id(vault: Vault, id: str) -> Note | None:
    def find(view: View) -> Note | None:
        return next(map(view.cite, view.having(f"id:{id.strip().lower()}")), None)

    return vault.ask(find)


def unreviewed(vault: Vault) -> Result:
    """List the captured notes that await review."""

    def listing(view: View) -> list[Result]:
        return [
            {
                "path": view.cite(note).path,
                "date": note.date,
                "text": "\n\n".join(row.text for row in view.rows(note)),
            }
            for note in view.having("standing:captured")
            if view.is_current(note) and files.is_ours(vault, note.path)
        ]

    vault.sync_captured()
    return {"notes": vault.ask(listing)}


def mark(vault: Vault, note: str, verdict: str = "reviewed") -> Result:
    """Mark a captured note reviewed, false or discarded."""
    if verdict not in _VERDICTS:
        raise memhub.MemhubError(f"`verdict` should be one of: {', '.join(_VERDICTS)}.")
    with vault.writing():
        found = vault.ask(lambda view: view.named(note))
        undone = {"status": "current"} if found.status in ("false", "discarded") else {}
        files.change(vault, found.path, {**undone, **_VERDICTS[verdict]})
    return {"path": found.path, "verdict": verdict}
