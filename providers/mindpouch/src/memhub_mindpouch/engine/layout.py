"""Where the vaults are, and which of their files are notes.

A note's path is relative to its vault. In a further vault it starts with a label: `work:/Plan.md`.
"""

import os
import posixpath
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import memhub
from memhub.search import Folder, Scan
from memhub_mindpouch.engine import apps
from memhub_mindpouch.engine.attachments import can_read_pdfs, is_pdf
from memhub_mindpouch.engine.globs import OUTSIDE, Globs
from memhub_mindpouch.settings import MindpouchSettings

SUFFIXES = (".md", ".canvas", ".pdf")

Place = tuple[str, str]
"""A vault's label, and a path inside that vault."""


def layout_of(settings: MindpouchSettings, host: memhub.Host) -> "Layout":
    """Return the layout for these settings."""
    folders = {"": settings.vault} | {f"{name}:/": each for name, each in settings.vaults.items()}
    roots = tuple((key, Path(os.path.normpath(host.path(each)))) for key, each in folders.items())
    return _cached_layout(roots, settings.exclude, settings.search_only, settings.capture_dir)


@lru_cache(maxsize=32)
def _cached_layout(
    roots: tuple[tuple[str, Path], ...],
    exclude: tuple[str, ...],
    search_only: tuple[str, ...],
    capture_dir: str,
) -> "Layout":
    """Return one layout for equal settings, so that conversations share their index updates."""
    folders = dict(roots)
    return Layout(folders, Globs(exclude, folders), Globs(search_only, folders), capture_dir)


class Layout:
    """Converts between notes' paths and files, and says which files the settings hide."""

    def __init__(
        self, roots: Mapping[str, Path], exclude: Globs, search_only: Globs, capture_dir: str
    ) -> None:
        self.roots, self.exclude, self.search_only = roots, exclude, search_only
        self.apps = dict.fromkeys(roots, apps.AppSettings())
        self.folders = {
            label: _VaultFolder(
                root,
                keep=partial(self._keeps, label),
                enter=partial(self._enters, label),
                layout=self,
                label=label,
            )
            for label, root in roots.items()
        }
        self.date_order = ""
        """The order of day and month in the vaults' dates, as in `DateStyle.order`."""
        self._captured = f"{capture_dir}/"
        self._prefixes = {label: _as_prefix(root) for label, root in roots.items()}
        self._innermost_first = sorted(self._prefixes.items(), key=lambda pair: -len(pair[1]))
        self._real: dict[str, str] = {}
        self._links: dict[str, dict[str, list[str]]] = {}
        """For each vault, the paths of its symlinks, by where they lead."""

    def reload(self) -> None:
        """Read the apps' settings again. Raises if a list of files to hide cannot be read."""
        self._real = {key: _as_prefix(os.path.realpath(root)) for key, root in self.roots.items()}
        self.apps = {label: apps.settings_of(root) for label, root in self.roots.items()}
        for label in self.roots.keys() - self._links.keys():
            # Until a scan has found every symlink, look for those at the top, where most are.
            with suppress(OSError), os.scandir(self._prefixes[label]) as entries:
                self._record_links(label, [each.path for each in entries if each.is_symlink()])

    def split(self, path: str) -> Place:
        """Return the label of a note's vault, and the note's path inside it."""
        label = path[: path.find("/") + 1]
        return (label, path[len(label) :]) if label in self.roots else ("", path)

    def file(self, path: str) -> str:
        """Return where a note is on disk, which is also its path in the index."""
        label, inner = self.split(path)
        return self._prefixes[label] + inner

    def path_of(self, file: str) -> str:
        """Return a note's path, given where it is on disk."""
        for label, prefix in self._innermost_first:
            if file.startswith(prefix):
                return label + file[len(prefix) :]
        return file

    def stamp(self, path: str) -> int | None:
        label, inner = self.split(path)
        return self.folders[label].stamp(inner)

    def is_note(self, path: str) -> bool:
        """Return True if a scan would list this path."""
        path = apps.without_icloud_marks(path)
        return path.lower().endswith(SUFFIXES) and not self.why_hidden(path)

    def why_hidden(self, path: str) -> str:
        """Return why a setting hides this path, or a link to it, or "" if none does."""
        place = self.split(path)
        if why := self._why_hidden_at(*place):
            return why
        (owner, real), *others = self._places(path)
        if owner != OUTSIDE and (owner, real) != place:
            if why := self._why_hidden_at(owner, real):
                return f"It leads to {owner}{real}. {why}"
            if owner != place[0]:
                return f"It is read as {owner}{real}."
        for label, name in [(owner, real), *others]:
            if entries := self.exclude.matching(label, name):
                return f"It is also {label}{name}, which matches `{entries[0]}` in `exclude`."
        return ""

    def task_filter(self, path: str) -> str:
        """Return the text that marks a real task in this note's vault, or ""."""
        return self.apps[self.split(path)[0]].task_filter

    def is_search_only(self, path: str) -> bool:
        places = [self.split(path), *self._places(path)] if self.search_only.entries else []
        return any(self.search_only.matching(*place) for place in places)

    def without_linked(self, label: str, found: Scan) -> Scan:
        """Return a vault's scan without the files that a setting hides under a symlinked path."""
        self._record_links(label, found.links)
        prefix, real = self._prefixes[label], self._real[label]
        targets = [target for links in list(self._links.values()) for target in links]
        targets += (each for key, each in self._real.items() if key != label)
        inside = (prefix + each[len(real) :] for each in targets if each.startswith(real))
        to_check = (prefix,) if real.startswith(tuple(targets)) else (*found.links, *inside)
        for listed in (found.files, found.problems) if to_check else ():
            for file in [file for file in listed if file.startswith(to_check)]:
                if self.why_hidden(apps.without_icloud_marks(label + file[len(prefix) :])):
                    del listed[file]
        return found

    def unmatched(self) -> Iterator[tuple[str, str]]:
        """Return each setting and entry that covers no file or folder."""
        settings = {"exclude": self.exclude, "search_only": self.search_only}
        left = {(key, entry) for key, globs in settings.items() for entry in globs.entries}
        places = self._walk()
        while left and (place := next(places, None)):
            left -= {(key, each) for key in settings for each in settings[key].matching(*place)}
        return iter(sorted(left))

    def _walk(self) -> Iterator[Place]:
        """Yield every file and folder, hidden ones too, those nearest the top first."""
        queue, visited = [(label, "") for label in self.roots], set()
        for label, folder in queue:
            if (real := os.path.realpath(self.file(label + folder))) in visited:
                continue
            visited.add(real)
            outside = not _as_prefix(real).startswith(tuple(self._real.values()))
            with suppress(OSError):
                for entry in list(os.scandir(real)):
                    name = entry.name + "/" * entry.is_dir()
                    yield label, folder + name
                    if outside:
                        yield OUTSIDE, _as_prefix(real).lstrip("/") + name
                    if entry.is_dir() and not name.startswith("."):
                        queue.append((label, folder + name))

    def _keeps(self, label: str, path: str) -> bool:
        path = apps.without_icloud_marks(path)
        return path.lower().endswith(SUFFIXES) and not self._why_hidden_at(label, path)

    def _enters(self, label: str, path: str) -> bool:
        return not self._why_hidden_at(label, f"{path}/")

    def _why_hidden_at(self, label: str, path: str) -> str:
        # A dot-file is an editor's lock, or the `._` file that macOS leaves on foreign disks.
        if path.startswith(".") or "/." in path:
            return "Its name starts with a dot."
        if entries := self.exclude.matching(label, path):
            return f"It matches `{entries[0]}` in `exclude`."
        # People keep the agent's notes out of Obsidian's search, and still want them recalled.
        if not label and (path.startswith(self._captured) or self._captured.startswith(path)):
            return ""
        return self.apps[label].why_ignored(path)

    def _places(self, path: str) -> list[Place]:
        """Return every name of a file or folder. The first is its real one, with no symlink."""
        real = Path(os.path.realpath(self.file(path))).as_posix() + "/" * path.endswith("/")
        owners = [
            (key, real[len(top) :]) for key, top in self._real.items() if real.startswith(top)
        ]
        places = sorted(owners, key=lambda place: len(place[1])) or [(OUTSIDE, real.lstrip("/"))]
        for label, links in list(self._links.items()):
            for end in (end for end in range(len(real)) if real[end] == "/") if links else ():
                places += ((label, link + real[end:]) for link in links.get(real[: end + 1], ()))
            if not real.endswith("/"):
                places += ((label, link) for link in links.get(real, ()))
        return places

    def _record_links(self, label: str, files: list[str]) -> None:
        links: dict[str, list[str]] = {}
        for file in files:
            target = Path(os.path.realpath(file)).as_posix() + "/" * os.path.isdir(file)
            # People exclude a link that leads back up to end the loop, not to hide the whole vault.
            if not any(real.startswith(target) for real in self._real.values()):
                links.setdefault(target, []).append(file.removeprefix(self._prefixes[label]))
        self._links[label] = links


@dataclass(frozen=True, kw_only=True)
class _VaultFolder(Folder):
    """One vault's files. A file's stamp also changes with the settings that affect its reading."""

    layout: Layout
    label: str

    def scan(self) -> Scan:
        self.layout.reload()
        found = self.layout.without_linked(self.label, super().scan())
        files = found.files
        pdfs = {file: files.pop(file) for file in list(filter(is_pdf, files))}
        files.update(pdfs)  # They are slow to read, so they come last.
        for file in files if self.layout.apps[self.label].reading else pdfs:
            files[file] = self._with_settings(file, files[file])
        return found

    def holds(self, path: str) -> bool:
        return self.layout.is_note(self.label + path)

    def stamp(self, path: str) -> int | None:
        return None if (stamp := super().stamp(path)) is None else self._with_settings(path, stamp)

    def _with_settings(self, path: str, stamp: int) -> int:
        if is_pdf(path):
            return stamp ^ can_read_pdfs()
        return stamp ^ zlib.crc32(self.layout.apps[self.label].reading.encode(errors="replace"))


def _as_prefix(folder: str | Path) -> str:
    return posixpath.join(Path(folder).as_posix(), "")
