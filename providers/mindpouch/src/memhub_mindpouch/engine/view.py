"""Looking up notes in the index."""

import os
import posixpath
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import Any

import memhub
from memhub.search import Reader, Row, fold
from memhub_mindpouch.engine import apps
from memhub_mindpouch.engine.layout import Layout
from memhub_mindpouch.engine.links import name_of, without_suffix
from memhub_mindpouch.engine.note import RETIRED, Note

MaySee = Callable[[memhub.Audience], bool]


class View:
    """The indexed notes that one reader may see. Any other note loads as an empty `Note`."""

    def __init__(
        self, reader: Reader, layout: Layout, may_see: MaySee, stale: Collection[str] = ()
    ) -> None:
        self.reader, self.layout, self._may_see = reader, layout, may_see
        self.cited: dict[str, Note] = {}
        """The notes that the answer uses. `Vault.ask` checks each against its file."""
        self._notes = {layout.file(path): Note(path) for path in stale}
        self._stale = stale
        self._successors: dict[str, Note | None] = {}
        self._outdated: dict[str, bool] = {}

    def cite(self, note: Note) -> Note:
        """Record that the answer uses this note, and return it."""
        if note.path not in self._stale:
            self.cited[note.path] = note
        return note

    def path_of(self, file: str) -> str:
        """Return a note's path, given its path in the index."""
        return self.layout.path_of(file)

    def load(self, files: Iterable[str]) -> list[Note]:
        """Return the notes at these paths of the index."""
        files = list(files)
        if new := {file for file in files if file not in self._notes}:
            for file, data in self.reader.data(new).items():
                note = Note(self.path_of(file), **data)
                is_seen = not note.audience or self._may_see(
                    memhub.Audience.from_json(note.audience)
                )
                self._notes[file] = note if is_seen else Note(note.path, audience=note.audience)
        return [self._notes[file] for file in files]

    def note_of(self, row: Row) -> Note:
        return self._notes.get(row.path) or self.load([row.path])[0]

    def having(self, *keys: str) -> list[Note]:
        """Return the files with any of these index keys, in the order of their paths."""
        return self.load(
            sorted({file for each in self.reader.find(keys).values() for file in each})
        )

    def problems(self) -> dict[str, str]:
        """Return what is wrong with each file that has a problem, by its path in the index."""
        found = self.reader.problems()
        for file in [file for file in found if apps.is_conflict_copy(self.path_of(file))]:
            found[file] += f" {apps.conflict_fix(file)}"
        return found

    def withheld(self) -> list[Note]:
        """Return the notes whose audience does not include the reader."""
        return [note for note in self.having("has audience") if not note.kind]

    def unknown_terms(self, terms: Iterable[str]) -> set[str]:
        """Return the terms that occur in no note that the reader may see."""
        rows = (row for note in self.withheld() for row in self.rows(note))
        hidden = Counter(term for row in rows for term in set(" ".join(row.terms.values()).split()))
        counts = self.reader.frequencies(terms)
        return {term for term, count in counts.items() if count <= hidden[term]}

    def ids(self, note: Note) -> range:
        return self.reader.ids(self.layout.file(note.path))

    def rows(self, note: Note, limit: int | None = None) -> list[Row]:
        return list(self.reader.rows(self.ids(note)[:limit]).values())

    def block(self, row: Row) -> dict[str, Any]:
        """Return a passage, with all that its label needs."""
        note = self.note_of(row)
        block: dict[str, Any] = {"path": note.path, "title": note.title, "date": note.date}
        block["snippet"] = row.text
        # A further vault's name is in the path already.
        if len(self.layout.roots) > 1 and not self.layout.split(note.path)[0]:
            block["vault"] = self.layout.roots[""].name
        if note.audience:
            block["audience"] = note.audience
        if note.status == "captured" and note.record.get("quote"):
            block |= {"quote": note.record["quote"], "chat": note.record["chat"]}
        heading = ""
        if note.headings:
            position = row.id - self.ids(note).start
            above = [title for start, title in note.headings.items() if int(start) <= position]
            heading = above[-1] if above else ""
        return block | {"heading": heading, "position": row.id, "standing": note.status}

    def resolve(self, link: str, origin: str = "") -> Note | None:
        """Return the note that a link leads to, in the link's own vault unless it names another.

        Of several notes with one name, it is the nearest, as in Obsidian.
        """
        (label, link), (home, origin) = self.layout.split(link), self.layout.split(origin)
        label, origin = (label, "") if label else (home, origin)
        wanted, folder = fold(without_suffix(link)), fold(posixpath.dirname(origin))
        beside, from_root = posixpath.normpath(posixpath.join(folder, wanted)), wanted.lstrip("/")
        best: tuple[tuple[bool, bool, int], Note] | None = None
        for note in self._in_vault(label, f"name:{name_of(link)}"):
            path = fold(without_suffix(note.path.removeprefix(label)))
            if path == beside or f"/{path}".endswith(f"/{from_root}"):
                rank = (path != beside, path != from_root, path.count("/"))
                best = (rank, note) if best is None or rank < best[0] else best
        if best:
            return best[1]
        return next(iter(self._in_vault(label, f"alias:{wanted}")), None)

    def _in_vault(self, label: str, key: str) -> list[Note]:
        return [n for n in self.having(key) if n.is_note and self.layout.split(n.path)[0] == label]

    def named(self, name: str) -> Note:
        """Return the one note with this path, title or alias. Raises if there is not just one."""
        name = name.strip().removeprefix("[[").removesuffix("]]").partition("|")[0]
        name = self.path_of(name.replace("\\", "/"))
        wanted = fold(without_suffix(name)).strip("/")
        known = self.having(f"name:{name_of(name)}", f"alias:{wanted}")
        paths = {note.path: fold(without_suffix(note.path)) for note in known}
        known = [note for note in known if note.is_note]
        found = (
            [note for note in known if note.path == name]
            or [note for note in known if paths[note.path] == wanted]
            or [note for note in known if paths[note.path].endswith(f"/{wanted}")]
            or [note for note in known if wanted in map(fold, note.names)]
        )
        if not found:
            raise memhub.MemhubError(f"No note is named {name[:200]!r}. Search to find its path.")
        if len(found) > 1:
            choices = ", ".join(self.cite(note).path for note in found[:10])
            raise memhub.MemhubError(f"Several notes are named {name!r}. Give a path: {choices}.")
        return self.cite(found[0])

    def successor(self, note: Note) -> Note | None:
        """Return the merged note that replaces this one, unless this one was edited since."""
        if note.path not in self._successors:
            self._successors[note.path] = None
            for merged in self.having(f"supersedes:{name_of(note.path)}"):
                is_merged = not _was_edited(note, merged) and note in self.originals(merged)
                if is_merged and not self.is_outdated(merged):
                    self.cite(note)
                    self._successors[note.path] = self.cite(merged)
        return self._successors[note.path]

    def originals(self, merged: Note) -> list[Note]:
        """Return the notes that were merged into this one and still exist."""
        return list(filter(None, map(self.resolve, merged.record.get("supersedes", ()))))

    def is_outdated(self, merged: Note) -> bool:
        """Return True for a merged note if an original was since edited or hidden.

        Deleting an original does not make it outdated.
        """
        if not (links := merged.record.get("supersedes")):
            return False
        if merged.path not in self._outdated:
            self._outdated[merged.path] = False  # Files that were edited by hand may form a cycle.
            # Once an original is deleted, its link may lead to a namesake in another folder.
            same = [self.cite(n) for n in self.originals(merged) if without_suffix(n.path) in links]
            hidden = [self.cite(n) for n in self.having(*(f"hidden:{link}" for link in links))]
            excluded = (
                os.path.exists(self.layout.file(path)) and not self.layout.is_note(path)
                for path in (f"{without_suffix(link)}.md" for link in links)
            )
            self._outdated[merged.path] = (
                bool(hidden)
                or any(excluded)
                or any(_was_edited(note, merged) or self.is_outdated(note) for note in same)
            )
        return self._outdated[merged.path]

    def is_current(self, note: Note) -> bool:
        """Return True if the note may be injected."""
        return note.is_note and not (
            note.status in RETIRED or self.is_outdated(note) or self.successor(note)
        )

    def usable(self, files: Collection[str], retired: bool) -> set[str]:
        """Return those of these files that may be injected. With `retired`, retired ones too."""
        notes = {
            file: note for file, note in zip(files, self.load(files), strict=True) if note.is_note
        }
        if retired:
            return set(notes)
        # This one query saves `successor` a query for each note.
        keys = {note.path: f"supersedes:{name_of(note.path)}" for note in notes.values()}
        merged = self.reader.find(keys.values())
        self._successors |= {path: None for path, key in keys.items() if key not in merged}
        return {file for file, note in notes.items() if self.is_current(note)}


def _was_edited(original: Note, merged: Note) -> bool:
    digests = merged.record.get("digests", ())
    return bool(digests) and original.digest not in digests
