"""The entries of `exclude` and `search_only`, however they were typed."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path

from pathspec import GitIgnoreSpec

from memhub.search import fold

OUTSIDE = "/"
"""Stands for a vault's label when a link leads out of every vault."""
_MOST_STARS = 4


class Globs:
    def __init__(self, entries: Sequence[str], roots: Mapping[str, Path]) -> None:
        """`roots` has each vault's folder by its label. An entry applies in every vault."""
        self.entries = [entry for entry in entries if entry.strip()]
        self._specs = {
            label: [(entry, _spec(_readings(entry, label, root))) for entry in self.entries]
            for label, root in roots.items()
        }
        self._specs[OUTSIDE] = [(entry, _spec(_absolute(entry))) for entry in self.entries]

    def matching(self, label: str, path: str) -> list[str]:
        """The entries that cover a path inside one vault. A folder's path ends in a slash."""
        if not self.entries:
            return []
        folded = fold(path)
        return [entry for entry, spec in self._specs[label] if spec.match_file(folded)]


def _readings(entry: str, label: str, root: Path) -> Iterator[str]:
    """Each glob that the entry may mean in one vault."""
    yield (typed := _cleaned(entry))
    first, _, rest = typed.removeprefix("**/").partition("/")
    if label and fold(f"{first}/") == fold(label):
        yield f"/{rest or '**'}"
    # As a file manager shows a path, from the vault's own name on.
    elif rest and fold(first) in map(fold, (root.name, label[:-2])) and not (root / first).exists():
        yield f"/{rest}"
    for path in _absolute(str(root / typed) if typed.startswith("../") else typed):
        for top in {root.as_posix(), Path(os.path.realpath(root)).as_posix()}:
            if f"{fold(path)}/".startswith(prefix := fold(top).rstrip("/") + "/"):
                yield f"/{fold(path)[len(prefix) :] or '**'}"


def _cleaned(entry: str) -> str:
    typed = entry.strip().replace("\\", "/").removeprefix("file://")
    for opening, closing in (('"', '"'), ("'", "'"), ("[[", "]]")):
        if typed.startswith(opening) and typed.endswith(closing):
            typed = typed[len(opening) : -len(closing)]
    return posixpath.normpath(typed) + "/" * typed.endswith("/")


def _absolute(entry: str) -> Iterator[str]:
    if os.path.isabs(path := os.path.expanduser(os.path.expandvars(_cleaned(entry)))):
        yield from (Path(form(path)).as_posix() for form in (os.path.normpath, os.path.realpath))


def _spec(globs: Iterator[str]) -> GitIgnoreSpec:
    # People name a note as Obsidian shows it, without its extension.
    forms = (form for glob in globs for form in (glob, f"{glob}.md")[: 1 + (glob[-1] not in "/*")])
    lines = dict.fromkeys(line for form in forms for line in _lines(form))
    return GitIgnoreSpec.from_lines(filter(_is_valid, lines))


def _is_valid(line: str) -> bool:
    """`[2031-02] Diary` is a name, and no valid glob."""
    try:
        GitIgnoreSpec.from_lines([line])
    except re.error:
        return False
    return True


def _lines(glob: str) -> Iterator[str]:
    """The gitignore lines for a glob, which covers more than gitignore would.

    A `*` also crosses folders, and `[`, `!` and `#` may be part of a name.
    """
    if not (glob := fold(glob)).strip("/."):
        return
    anchor = "/" if "/" in glob.rstrip("/") and not glob.startswith("**/") else "**/"
    glob = anchor + glob.removeprefix("**/").lstrip("/")
    for form in dict.fromkeys([glob, glob.replace("[", "\\[")]):
        yield form
        first, *parts = form.removeprefix(anchor).replace("**", "*").split("*", _MOST_STARS)
        for stars in product(["*", "*/**/*"], repeat=len(parts)):
            yield anchor + first + "".join(map(str.__add__, stars, parts))
