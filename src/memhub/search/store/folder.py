"""A folder as a collection's documents, and watching it for changes."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from memhub.api.errors import MemhubError
from memhub.search.store.scan import Scan, is_markdown, is_visible, scan, stamp


@dataclass(frozen=True)
class Folder:
    """The files under `root` that `keep` accepts, in the folders that `enter` accepts."""

    root: Path
    _: KW_ONLY
    keep: Callable[[str], bool] = is_markdown
    enter: Callable[[str], bool] = is_visible

    def scan(self) -> Scan:
        """List the files.

        An unreadable folder raises `MemhubError`, since an empty list would empty the index.
        """
        try:
            return scan(self.root, keep=self.keep, enter=self.enter)
        except OSError as error:
            unread = f"The folder {self.root} cannot be read: {error.strerror}. Check it."
            raise MemhubError(unread) from None

    def holds(self, path: str) -> bool:
        """Return True if a scan would list a file at this path, relative to the root."""
        folders = [path[: slash.start()] for slash in re.finditer("/", path)]
        return self.keep(path) and all(map(self.enter, folders))

    def stamp(self, path: str) -> int | None:
        """Return the stamp of the file at this relative path, or None if a scan would skip it."""
        file = prefix_of(self) + path
        return stamp(file) if self.holds(path) and os.path.isfile(file) else None


def prefix_of(folder: Folder) -> str:
    return folder.root.as_posix().rstrip("/") + "/"


def stamp_in(folders: Iterable[Folder], file: str) -> int | None:
    """Return the stamp of a document in one of these folders, or None for any other path."""
    stamps = (
        folder.stamp(file.removeprefix(prefix))
        for folder in folders
        if file.startswith(prefix := prefix_of(folder))
    )
    return next((each for each in stamps if each is not None), None)


def scan_all(folders: Iterable[Folder]) -> Scan:
    """Scan the folders. An unreadable one is listed as a problem, but the first one raises."""
    first, *others = folders
    found = first.scan()
    for folder in others:
        try:
            more = folder.scan()
        except MemhubError as error:
            more = Scan(problems={prefix_of(folder): str(error)})
        found.files.update(more.files)
        found.problems.update(more.problems)
    return found


class Watcher:
    """Reports a folder's changes. The system queues them until `changes` is called."""

    def __init__(self, folder: Folder) -> None:
        """Start watching. Raises if the system refuses to watch the folder."""
        from watchfiles import watch

        self._root, self._real = folder.root, os.path.realpath(folder.root)
        self._watched = os.stat(self._real)
        self._batches = watch(
            self._real,
            watch_filter=None,
            debounce=1,
            step=1,
            rust_timeout=1,
            yield_on_timeout=True,
            force_polling=False,
            ignore_permission_denied=True,
        )
        next(self._batches)

    def changes(self) -> set[str]:
        """Return the files and folders that changed since the last call, relative to the root.

        Raises if the root was removed or replaced, since the system watches only the old one.
        """
        events = next(self._batches)
        is_removed = any(kind.name == "deleted" and path == self._real for kind, path in events)
        if is_removed or not os.path.samestat(self._watched, os.stat(self._root)):
            raise OSError(f"{self._root} was replaced")
        return {Path(os.path.relpath(path, self._real)).as_posix() for _, path in events}
