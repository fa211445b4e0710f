"""Every file of the vaults, and what keeps it from being recalled."""

import os

from memhub.search import scan
from memhub_mindpouch.engine.attachments import INSTALL_PDF
from memhub_mindpouch.engine.layout import SUFFIXES, Layout
from memhub_mindpouch.engine.note import RETIRED, Note
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View

State = tuple[str, str]
"""The `state` and the `detail` of a `memhub.Source`."""

_STATES: dict[str, State] = {
    "out of scope": ("hidden", "It is outside `scope` in Mindpouch's settings."),
    "private": ("hidden", "It is marked private."),
    "foreign": ("hidden", "Mindpouch wrote it, in a vault that is only read here."),
    "unread pdf": ("not indexed", f"PDFs are not read. {INSTALL_PDF}"),
}
"""The state of a file that has this index key."""
_UNREAD = "Only Markdown files, canvases and PDFs are read."


def sources(vault: Vault) -> Result:
    """List every file, and say why any is hidden or not indexed."""
    layout = vault.layout
    files, unlisted = _all_files(layout)
    states = _STATES | {
        f"excluded:{tag}": ("hidden", f"It has `{tag}`, which is in `exclude`.")
        for tag in vault.settings.excluded_tags
    }

    def listing(view: View) -> list[Result]:
        indexed, problems = view.reader.stamps(), view.problems() | unlisted
        notes = dict(zip(indexed, view.load(indexed), strict=True))
        current = view.usable(notes, retired=False)
        keyed = view.reader.find(states)
        marked = {file: states[key] for key in states for file in keyed.get(key, ())}

        def state_of(file: str, path: str) -> State:
            note = notes.get(file)
            if not path.lower().endswith(SUFFIXES):
                return "not indexed", problems.get(file, _UNREAD)
            if why := layout.why_hidden(path):
                return "hidden", why
            if file in marked:
                return marked[file]
            if not note or not note.kind:
                unknown = "It has no text." if note else "It is new. Run `memhub index`."
                return "not indexed", problems.get(file, unknown)
            if note.is_note and file not in current:
                return "hidden", _why_retired(view, note)
            if layout.is_search_only(path):
                return "hidden", "It matches `search_only`, so only the tools find it."
            return "indexed", ""

        listed = []
        for file in sorted({*files, *unlisted}):
            path, note = layout.path_of(file), notes.get(file, Note(""))
            if note.audience and not note.kind:
                continue
            state, detail = state_of(file, path)
            aliases = [*note.names, *note.properties.get("nickname", ())]
            names = {"title": note.title, "aliases": aliases, "audience": note.audience}
            listed.append({"path": path, "file": file, **names, "state": state, "detail": detail})
        return listed

    return {"sources": vault.ask(listing)}


def _all_files(layout: Layout) -> tuple[set[str], dict[str, str]]:
    """Return the files of every vault that exists, and why any could not be listed."""
    files: set[str] = set()
    problems: dict[str, str] = {}
    for root in filter(os.path.isdir, layout.roots.values()):
        found = scan(root, keep=lambda path: not path.rpartition("/")[2].startswith("."))
        files.update(found.files)
        problems |= found.problems
    return files, problems


def _why_retired(view: View, note: Note) -> str:
    if note.status in RETIRED:
        return f"Its `status` is {note.status}."
    if merged := view.successor(note):
        return f"It was merged into {merged.path}."
    return "A note that it merges has changed since. Copy what you need from it, then delete it."
