"""Which files of a vault are notes."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from pathlib import Path

from pathspec import GitIgnoreSpec

from memhub.search import Folder, fold

_MOST_STARS = 4


@lru_cache(maxsize=32)
def notes_in(root: Path, exclude: tuple[str, ...]) -> Folder:
    """Cached, because conversations share their updates only if their folders are equal."""
    spec = GitIgnoreSpec.from_lines(line for typed in exclude for line in _patterns(typed))

    def is_excluded(path: str) -> bool:
        # A dot-file is an editor's lock, or the `._` twin that macOS leaves on foreign disks.
        return path[0] == "." or "/." in path or (bool(exclude) and spec.match_file(fold(path)))

    return Folder(
        root,
        keep=lambda path: path[-3:].lower() == ".md" and not is_excluded(path),
        enter=lambda path: not is_excluded(f"{path}/"),
    )


def _patterns(typed: str) -> Iterator[str]:
    """The gitignore lines for one entry of `exclude`, which hides more than gitignore would.

    A `*` also crosses folders, and `[`, `!` and `#` may be part of a name.
    """
    glob = fold(typed.strip()).replace("\\", "/").removeprefix("./")
    if not glob.strip("/"):
        return
    anchor = "/" if "/" in glob.rstrip("/") and not glob.startswith("**/") else "**/"
    glob = anchor + glob.removeprefix("**/").lstrip("/")
    for form in dict.fromkeys([glob, glob.replace("[", "\\[")]):
        yield form
        first, *parts = form.removeprefix(anchor).replace("**", "*").split("*", _MOST_STARS)
        for stars in product(["*", "*/**/*"], repeat=len(parts)):
            yield anchor + first + "".join(map(str.__add__, stars, parts))
