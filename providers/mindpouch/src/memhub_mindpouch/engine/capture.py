"""Saving captured notes."""

import re
from collections.abc import Sequence

import memhub
from memhub_mindpouch.engine import files
from memhub_mindpouch.engine.note import RETIRED, Note, digest, wording_key
from memhub_mindpouch.engine.vault import Result, Vault


def remember(
    vault: Vault, content: str, title: str = "", tags: Sequence[str] = (), dry_run: bool = False
) -> Result:
    """Save text as a captured, unreviewed note."""
    content = files.checked("content", content)
    title = " ".join(files.checked("title", title, 300).split()) if title.strip() else ""
    labels = [tag for each in tags[:20] if (tag := re.sub(r"[^\w/]+", "-", each).strip("-")[:60])]
    id, properties = id_of(title, content), {"title": title, "tags": labels}
    if dry_run:
        content, properties = vault.host.mask(content), vault.host.mask(properties)
        path = files.path_for(vault, "note", id, title or content)
        markdown = files.compose(vault, "note", id, {"reviewed": False, **properties}, content)
        return {"path": path, "created": False, "dryRun": True, "markdown": markdown}
    with vault.writing():
        return save(vault, id, title or content, properties, content)


def id_of(*parts: str) -> str:
    """Return the id of the note that these texts identify."""
    return f"n-{digest('/'.join(parts))}"


def save(
    vault: Vault,
    id: str,
    title: str,
    properties: files.Properties,
    body: str,
    kind: str = "note",
    header: str = "",
) -> Result:
    """Write a note, unless one with this id exists. Call it inside `Vault.writing`.

    A note that was removed or replaced comes back. A text that was discarded or marked false stays
    so, under any title, unless `properties` say that the owner has reviewed it.
    """
    given, mask = body, vault.host.mask
    title, properties, body = mask(title), mask(properties), mask(body)
    note, is_reviewed = with_id(vault, id), bool(properties.get("reviewed"))
    if not (note or is_reviewed) and (refused := refused_note(vault, body)) and refused.kind:
        if kind == "note":
            note = refused
        else:  # Each memory entry needs a note of its own, or it would be mirrored again.
            properties = {**properties, "status": refused.status}
    elif kind == "memory" and _first(vault, f"reviewed {wording_key(body)}"):
        properties = {**properties, "reviewed": True}
    comes_back = RETIRED if is_reviewed else ("removed", "replaced")
    if not note:
        path = files.create(vault, kind, id, title, {"reviewed": False, **properties}, body, header)
    elif note.status in comes_back and files.is_writable(vault, note.path):
        revived = {"status": "current", "changed": files.today(vault)}
        files.change(vault, note.path, revived | {"home": "", "retracted_from": ""})
    result: Result = {"path": note.path if note else path, "created": not note}
    if not (saved := with_id(vault, id) or note) or not saved.kind:
        result["warning"] = "The note is private or outside `scope`, so it will not be recalled."
    elif saved.status == "false":
        result["warning"] = "The user has confirmed this false, and it stays so."
    elif saved.status == "discarded":
        result["warning"] = "The user has discarded this, so it is not saved again."
    elif note and kind == "note" and body not in memhub.read_text(vault.root / note.path):
        result["warning"] = "This was saved before. The user has edited it, and their text stands."
    elif body != given:
        result["warning"] = "A key in the text was masked. Tell the user that it was not saved."
    return result


def with_id(vault: Vault, id: str) -> Note | None:
    """Return the file that has this id, whatever its status."""
    return _first(vault, f"id:{id.strip().lower()}")


def refused_note(vault: Vault, text: str) -> Note | None:
    """Return a note with this text that was discarded or marked false, if there is one."""
    return _first(vault, wording_key(text))


def _first(vault: Vault, key: str) -> Note | None:
    return vault.ask(lambda view: next(map(view.cite, view.having(key)), None))
