"""Updating an index in the background, so that a search does not have to wait."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import ClassVar
from weakref import WeakValueDictionary

from memhub.search.store.folder import Folder, Watcher

logger = logging.getLogger(__name__)


class Refresher:
    """Runs one update of an index at a time. Every conversation in a process shares it."""

    _shared: ClassVar["WeakValueDictionary[Hashable, Refresher]"] = WeakValueDictionary()
    _sharing = threading.Lock()

    @classmethod
    def of(cls, key: Hashable) -> "Refresher":
        with cls._sharing:
            return cls._shared.setdefault(key, cls())

    def __init__(self) -> None:
        self.began = -math.inf
        """When the last update started, on the clock of `time.monotonic`."""
        self.is_behind = False
        """True if something has changed that only another full update will find."""
        self._job: Future[None] | None = None
        self._watchers: dict[Folder, Watcher] = {}
        self._lock = threading.Lock()

    @property
    def is_running(self) -> bool:
        return bool(self._job and not self._job.done())

    def start(self, update: Callable[[], object], watched: Sequence[Folder]) -> None:
        """Begin an update on a thread of its own, unless one is running."""

        def run(job: Future[None]) -> None:
            try:
                for folder in watched:  # First, so that no change falls in between.
                    if folder not in self._watchers:
                        self._watch(folder)
                update()
            except Exception as error:
                logger.warning("Indexing failed: %s", error)
                # A folder that is missing has no watcher to report its return.
                self.is_behind |= not all(os.path.isdir(folder.root) for folder in watched)
                job.set_exception(error)
            else:
                job.set_result(None)

        with self._lock:
            if not self.is_running:
                self.began, self.is_behind, self._job = time.monotonic(), False, Future()
                thread = threading.Thread(target=run, args=(self._job,), name="memhub-index")
                thread.daemon = True
                thread.start()

    def wait(self, seconds: float | None) -> bool:
        """Wait for the update, and return True if it has ended. Raises the update's error.

        `seconds` counts from the update's start, or a long update would delay every turn.
        """
        spent = time.monotonic() - self.began
        with suppress(TimeoutError):
            if self._job:
                self._job.result(None if seconds is None else max(0, seconds - spent))
        return not self.is_running

    def changes(self) -> dict[Folder, set[str]]:
        """Return the paths that each folder's watcher has reported since the last call."""
        changed = {}
        with self._lock:
            for folder, watcher in list(self._watchers.items()):
                try:
                    changed[folder] = watcher.changes()
                except Exception as error:
                    logger.info("Watching stopped, so scans take over: %s", error)
                    del self._watchers[folder]
                    self.is_behind = True
        return changed

    def _watch(self, folder: Folder) -> None:
        try:
            self._watchers[folder] = Watcher(folder)
        except Exception as error:  # Such as the system's limit on watches.
            logger.info(
                "%s cannot be watched, so only scans find its changes: %s", folder.root, error
            )
