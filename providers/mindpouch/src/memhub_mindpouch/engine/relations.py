"""Typed relationships between notes. A proposal is one whose status is still open."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import memhub
from memhub_mindpouch.engine import files
from memhub_mindpouch.engine.links import name_of
from memhub_mindpouch.engine.note import Note, digest
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View


@dataclass(frozen=True)
class Relation:
    """A relationship or a proposal: its own file, and the two notes that it joins."""

    file: Note
    source: Note
    target: Note

    @property
    def is_merge(self) -> bool:
        return bool(self.file.record["kind"] == "consolidation")

    def described(self, view: View, evidence: bool = False) -> Result:
        record = view.cite(self.file).record
        return {
            "id": record["id"],
            "kind": record["kind"],
            "source": view.cite(self.source).path,
            "type": record["type"],
            "target": view.cite(self.target).path,
            "status": self.file.status,
            "path": self.file.path,
        } | ({"evidence": record["evidence"]} if evidence else {})


def resolved(view: View, records: Iterable[Note]) -> list[Relation]:
    """Return the relations in these files, apart from any that names a hidden or missing note."""
    return [
        Relation(file, source, target)
        for file in records
        if file.kind in ("relationship", "proposal")
        and (source := view.resolve(file.record["source"]))
        and (target := view.resolve(file.record["target"]))
    ]


def touching(view: View, notes: Iterable[Note]) -> list[Relation]:
    """Return the relations that have one of these notes at either end."""
    by_path = {note.path: note for note in notes}
    names = [name for path, note in by_path.items() for name in (path, *note.names)]
    found = resolved(view, view.having(*(f"end:{name_of(name)}" for name in names)))
    return [each for each in found if each.source.path in by_path or each.target.path in by_path]


def linked_from(view: View, note: Note, limit: int | None = None) -> list[Note]:
    """Return the notes that this note links to."""
    targets = (view.resolve(link, note.path) for link in note.links[:limit])
    return list({each.path: each for each in targets if each and each.path != note.path}.values())


def relationships(vault: Vault, note: str) -> Result:
    """List a note's links, backlinks and relationships."""

    def listing(view: View) -> Result:
        subject = view.named(note)
        names = {name_of(name) for name in (subject.path, *subject.names)}
        backlinks = [
            other
            for other in view.having(*(f"link:{name}" for name in names))[:200]
            if any(
                name_of(link) in names and view.resolve(link, other.path) == subject
                for link in other.links
            )
        ]
        found = [each.described(view) for each in touching(view, [subject])]
        settled = [each for each in found if each["kind"] == "relationship"]
        return {
            "note": subject.path,
            "links": [view.cite(each).path for each in linked_from(view, subject, 200)],
            "backlinks": [view.cite(each).path for each in backlinks],
            "accepted": [each for each in settled if each["status"] == "accepted"],
            "proposed": [each for each in found if each["status"] == "open"],
            "confirmedFalse": [each for each in settled if each["status"] == "false"],
        }

    vault.sync_captured()
    return vault.ask(listing)


def relate(vault: Vault, source: str, target: str, type: str) -> Result:
    """Record an accepted relationship between two notes."""
    if not (type := "_".join(re.findall(r"[^\W_]+", type.lower()))[:60]):
        raise memhub.MemhubError("`type` is empty. Give a word or two, such as depends_on.")

    def look(view: View) -> tuple[Note, Note, list[Note]]:
        start, end = view.named(source), view.named(target)
        same = [
            view.cite(each.file)
            for each in touching(view, [start])
            if (each.source, each.target, each.file.record["type"]) == (start, end, type)
            and not each.is_merge
        ]
        return start, end, same

    with vault.writing():
        start, end, same = vault.ask(look)
        if start == end:
            raise memhub.MemhubError(f"Both names mean {start.path}. Name two different notes.")
        if not same:
            id = f"r-{digest(f'{start.path}|{type}|{end.path}')[:8]}"
            ends = {"source": files.link_to(start), "type": type, "target": files.link_to(end)}
            sentence = " ".join(ends.values())
            title, properties = f"{start.title} {type} {end.title}", ends | {"status": "accepted"}
            path = files.create(vault, "relationship", id, title, properties, sentence)
        else:
            id, path = same[0].record["id"], same[0].path
            if same[0].status == "false":
                raise memhub.MemhubError(f"That was confirmed false. To undo it, edit {path}.")
            if same[0].status != "accepted":
                files.change(vault, path, {"status": "accepted"})
    ends = {"source": start.path, "type": type, "target": end.path}
    return {"id": id, **ends, "status": "accepted", "path": path, "created": not same}
