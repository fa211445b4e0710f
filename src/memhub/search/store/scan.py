"""Finding a folder's files, and whether they changed, without opening any."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Scan:
    """The files that were found in a folder."""

    files: dict[str, int] = field(default_factory=dict)
    """The `stamp` of each file, by its path, which starts with the root and uses `/`."""
    problems: dict[str, str] = field(default_factory=dict)
    """Why a folder or a link could not be read, by its path."""
    links: list[str] = field(default_factory=list)
    """The path of each symlink that was seen, followed or not."""


def stamp(path: str | Path) -> int | None:
    """Return a number that changes when the file does, or None if the file is gone."""
    try:
        return _stamp(os.stat(path))
    except OSError:
        return None


def _stamp(status: os.stat_result) -> int:
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size))


def is_markdown(path: str) -> bool:
    return path[-3:].lower() == ".md"


def is_visible(path: str) -> bool:
    return not path.rpartition("/")[2].startswith(".")


def scan(
    root: Path,
    *,
    keep: Callable[[str], bool] = is_markdown,
    enter: Callable[[str], bool] = is_visible,
) -> Scan:
    """List the files that `keep` accepts, in the folders that `enter` accepts.

    Both are given a path relative to `root`, such as `garden/Beans.md`. By default they take
    Markdown files and skip dot-folders. Symlinks are followed, and no folder is visited twice.
    Raises `OSError` if `root` itself cannot be listed.
    """
    found = Scan()
    top = root.as_posix().rstrip("/") + "/"

    def report(path: str, problem: str) -> None:
        # A name that is not valid Unicode can be neither stored nor printed.
        found.problems[(top + path).encode(errors="replace").decode()] = problem

    visited: set[str] = set()
    folders = [("", os.path.realpath(root))]
    # Symlinks are followed last, so that a folder is listed under its real name if it has one.
    linked: list[tuple[str, str]] = []
    while folders or linked:
        folder, real = (folders or linked).pop()
        if real in visited:
            continue
        visited.add(real)
        try:
            with os.scandir(top + folder) as listing:
                entries = list(listing)
        except OSError as error:
            if not folder:
                raise
            report(folder[:-1], f"It cannot be listed: {error.strerror}.")
            continue
        for entry in entries:
            path = folder + entry.name
            try:
                if entry.is_symlink():
                    found.links.append(top + path)
                if entry.is_dir():
                    if not enter(path):
                        continue
                    if entry.is_symlink():
                        linked.append((path + "/", os.path.realpath(entry)))
                        linked.sort(reverse=True)
                    else:
                        folders.append((path + "/", real + os.sep + entry.name))
                elif entry.is_symlink() and not os.path.exists(entry):
                    if keep(path) or enter(path):
                        report(path, "It is a link to something that is missing.")
                elif keep(path) and entry.is_file() and not _is_hermes_database(entry):
                    path.encode()
                    found.files[top + path] = _stamp(entry.stat())
            except OSError as error:
                report(path, f"It cannot be read: {error.strerror}.")
            except UnicodeError:
                report(path, "Its name is not valid Unicode.")
    return found


def _is_hermes_database(entry: os.DirEntry[str]) -> bool:
    # Opening and closing it would drop the SQLite locks that Hermes holds in this process.
    name = os.path.basename(os.path.realpath(entry)) if entry.is_symlink() else entry.name
    return name in ("state.db", "state.db-wal", "state.db-shm")
