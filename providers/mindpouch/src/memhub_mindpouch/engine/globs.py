"""The entries of `exclude` and `search_only`, however they were typed."""

import fnmatch
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path

from memhub.search import fold

OUTSIDE = "/"
"""The label for paths that lie outside every vault, which a symlink may lead to."""
_MOST_DOUBLE_STARS = 4


class Globs:
    """The entries of one setting, each of which applies in every vault."""

    def __init__(self, entries: Sequence[str], roots: Mapping[str, Path]) -> None:
        """`roots` has each vault's folder by its label."""
        self.entries = [entry for entry in entries if entry.strip()]
        self._matchers = {
            label: [(entry, _matcher(_readings(entry, label, root))) for entry in self.entries]
            for label, root in roots.items()
        }
        self._matchers[OUTSIDE] = [(entry, _matcher(_absolute(entry))) for entry in self.entries]

    def matching(self, label: str, path: str) -> list[str]:
        """Return the entries that cover a path in one vault. A folder's path ends in a slash."""
        if not self.entries:
            return []
        folded = fold(path)
        return [entry for entry, matches in self._matchers[label] if matches(folded)]


def _readings(entry: str, label: str, root: Path) -> Iterator[str]:
    """Yield each glob that the entry may mean in one vault."""
    yield entry.strip().replace("\\", "/")  # Quotes or brackets may be part of the name.
    yield (typed := _cleaned(entry))
    first, _, rest = typed.removeprefix("**/").partition("/")
    vault, colon, inside = typed.removeprefix("**/").partition(":")
    if colon and label and fold(f"{vault}:/") == fold(label):
        yield f"/{inside.lstrip(' /') or '**'}"
    # A file manager shows a path from the vault's own name on.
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
    """Yield the spellings of an entry that is an absolute path, with and without symlinks."""
    if os.path.isabs(path := os.path.expanduser(os.path.expandvars(_cleaned(entry)))):
        yield from (Path(form(path)).as_posix() for form in (os.path.normpath, os.path.realpath))


def _matcher(globs: Iterable[str]) -> Callable[[str], object]:
    """Return a test for whether a lower-case path is, or is inside, what a glob names."""
    # People name a note as Obsidian shows it, without its extension.
    forms = (form for glob in globs for form in (glob, f"{glob}.md")[: 1 + (glob[-1] not in "/*")])
    patterns = dict.fromkeys(pattern for form in forms for pattern in _patterns(fold(form)))
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)").match


def _patterns(glob: str) -> Iterator[str]:
    """Yield `fnmatch` patterns for a glob. A `*` crosses folders, and `**/` may match none."""
    if not glob.strip("/."):
        return
    is_anchored = "/" in glob.rstrip("/") and not glob.startswith("**/")
    first, *parts = glob.removeprefix("**/").lstrip("/").split("/**/", _MOST_DOUBLE_STARS)
    for gaps in product(["/", "/*/"], repeat=len(parts)):
        form = first + "".join(map(str.__add__, gaps, parts))
        # `[^a]` is how some write `[!a]`, and in `[2031-02] Diary` the bracket is part of a name.
        for name in (form, form.replace("[^", "[!"), form.replace("[", "[[]")):
            for start in ("",) if is_anchored else ("", "*/"):
                yield from (start + name, f"{start}{name.rstrip('/')}/*")
