"""Every file of the vault, and what keeps it from being recalled."""

from memhub.search import scan
from memhub_mindpouch.engine.note import RETIRED, Note
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View

State = tuple[str, str]
"""As in `memhub.Source`: the state, and its detail."""


def sources(vault: Vault) -> Result:
    """List every file, and say why any is hidden or not indexed."""
    found = scan(vault.root, keep=lambda path: not path.rpartition("/")[2].startswith("."))

    def listing(view: View) -> list[Result]:
        indexed, problems = view.reader.stamps(), view.reader.problems() | found.problems
        notes = dict(zip(indexed, view.load(indexed), strict=True))
        current = view.usable(notes, retired=False)
        private = {note.path for note in view.having("private")}

        def state_of(file: str, path: str) -> State:
            note = notes.get(file)
            if not path.lower().endswith(".md"):
                return "not indexed", problems.get(file, "Only Markdown files are read.")
            if not vault.is_note(path):
                return "hidden", "It matches `exclude` in Mindpouch's settings."
            if path in private:
                return "hidden", "It is marked private."
            if file in problems and not (note and note.kind):
                return "not indexed", problems[file]
            if not note:
                return "not indexed", "It is new. Run `memhub index`."
            if note.is_note and file not in current:
                return "hidden", _why_retired(view, note)
            if not note.kind:
                return "hidden", "It is outside `scope` in Mindpouch's settings."
            return "indexed", ""

        listed = []
        for file in sorted({*found.files, *found.problems}):
            path, title = file.removeprefix(vault.prefix), notes.get(file, Note("")).title
            state, detail = state_of(file, path)
            listed.append(
                {"path": path, "file": file, "title": title, "state": state, "detail": detail}
            )
        return listed

    return {"sources": vault.ask(listing)}


def _why_retired(view: View, note: Note) -> str:
    if note.status in RETIRED:
        return f"Its `status` is {note.status}."
    if merged := view.successor(note):
        return f"It was merged into {merged.path}."
    return "A note that it merges has changed since. Delete it."
