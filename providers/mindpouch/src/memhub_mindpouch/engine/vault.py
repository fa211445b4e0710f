"""A vault and its index: keeping the two in step, and never trusting the index alone."""

import fnmatch
import json
import logging
import os
import re
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import filelock

import memhub
from memhub.search import Document, Index, fold, scan, stamp
from memhub_mindpouch.engine import note
from memhub_mindpouch.engine.view import View
from memhub_mindpouch.settings import SET_UP, MindpouchSettings

Result = dict[str, Any]
T = TypeVar("T")

_DOCUMENTS = 3
"""Raise it when `note.read` gives something new: indexes then rebuild."""
# A small vault is checked within this, so its newest note is found in the same turn.
_GRACE_S = 0.025
_LOCK_WAIT_S = 30

logger = logging.getLogger(__name__)

# By `Vault._identity`: every hub in the process shares one re-index of a vault.
_refreshes: dict[str, tuple[float, Future[None]]] = {}
_refreshes_lock = threading.Lock()


@dataclass(frozen=True)
class Vault:
    """Made for one call. It holds nothing open."""

    settings: MindpouchSettings
    host: memhub.Host
    timeout: float | None = None
    """How long to wait for a first index."""
    patient: bool = True
    """Wait as long for a re-index, too."""
    embeds: bool = False
    _looked: threading.Event = field(default_factory=threading.Event, init=False)

    @cached_property
    def root(self) -> Path:
        return Path(os.path.normpath(self.host.path(self.settings.vault)))

    @cached_property
    def prefix(self) -> str:
        """What stands before a note's own path in the index."""
        return self.root.as_posix().rstrip("/") + "/"

    @cached_property
    def index(self) -> Index:
        settings = self.settings
        path = self.host.path(settings.index) if settings.index else self.host.state_dir
        if not settings.index or path.is_dir():
            path /= "index.db"
        version = json.dumps([_DOCUMENTS, self.prefix, settings.capture_dir, settings.scope])
        return Index(path, note.FIELDS, version=version, model=self.host.embedding_model)

    def require(self) -> None:
        if not self.settings.vault:
            raise memhub.MemhubError(f"No vault is set. {SET_UP}")
        if not os.path.isdir(self.root):
            raise memhub.MemhubError(f"The vault {self.root} does not exist. {SET_UP}")
        if os.path.splitext(self.index.path)[1].lower() in (".md", ".json", ".yaml"):
            raise memhub.MemhubError(f"`index` names {self.index.path}. Name a .db file instead.")

    def ask(self, question: Callable[[View], T]) -> T:
        """Answer from the index, and again if a file that the answer rests on has changed."""
        self._refresh_if_due()
        distrusted: set[str] = set()
        for attempt in range(8):
            with self.index.open() as reader:
                view = View(reader, self.prefix, distrusted)
                answer = question(view)
                stale = self._stale(view)
            if not stale:
                return answer
            self.require()
            if attempt < 2:
                self.put(stale)
            else:
                # A whole folder has changed, or a file keeps changing: do without those files.
                distrusted.update(stale)
                self._wait(self._refresh(), self.timeout if self.patient else 10 * _GRACE_S)
        raise memhub.MemhubError("The vault is changing faster than it is indexed. Try again.")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Take turns with other writers, and see every edit by hand under `capture_dir`."""
        self._refresh_if_due()
        try:
            with filelock.FileLock(f"{self.index.path}.lock", timeout=_LOCK_WAIT_S):
                self.sync_captured()
                yield
        except filelock.Timeout:
            raise memhub.MemhubError(
                "Another program is writing to the vault. Try again."
            ) from None
        except OSError as error:
            where = error.filename or self.root
            raise memhub.MemhubError(f"{where} cannot be written: {error.strerror}.") from error
        self._embed()

    def sync_captured(self) -> None:
        folder = f"{self.settings.capture_dir}/"
        files: dict[str, int | None] = {}
        with suppress(FileNotFoundError, NotADirectoryError):
            files |= scan(self.root / folder, keep=lambda path: self.is_note(folder + path)).files
        with self.index.open() as reader:
            known = reader.stamps(under=self.prefix + folder)
        files |= {file: None for file in known if file not in files and known[file]}
        if changed := {file: new for file, new in files.items() if known.get(file) != new}:
            self.index.put(changed, self._read)

    def put(self, paths: Collection[str]) -> None:
        """Index these notes as they are now."""
        stamps = {path: stamp(self.prefix + path) if self.is_note(path) else None for path in paths}
        self.index.put({self.prefix + path: new for path, new in stamps.items()}, self._read)
        self._embed()

    def update(self, progress: Callable[[int, int], None] | None = None) -> int:
        """Bring the keyword index up to date, and return how many files had changed."""
        problems: dict[str, str] = {}

        def files() -> dict[str, int]:
            try:
                found = scan(self.root, keep=self._keeps, enter=self._enters)
            except OSError as error:
                unread = f"The vault {self.root} cannot be read: {error.strerror}. Check it."
                raise memhub.MemhubError(unread) from None
            problems.update(found.problems)
            # What could not be scanned is stored too, so that `status` can name it without a scan.
            return found.files | dict.fromkeys(problems, 0) if problems else found.files

        def read(file: str) -> Document:
            if file in problems:
                return Document(problem=f"{problems[file]} Mend it, or add it to `exclude`.")
            return self._read(file)

        return self.index.update(files, read, progress)

    def is_note(self, path: str) -> bool:
        """A scan would list this path."""
        folders = [path[: slash.start()] for slash in re.finditer("/", path)]
        return self._keeps(path) and all(map(self._enters, folders))

    def _keeps(self, path: str) -> bool:
        # A dot-file is an editor's lock, or the `._` twin that macOS leaves on foreign disks.
        if path[-3:].lower() != ".md" or path[0] == "." or "/." in path:
            return False
        return not (self._excluded and self._excluded(fold(path)))

    def _enters(self, path: str) -> bool:
        if path[0] == "." or "/." in path:
            return False
        return not (
            self._excluded and (self._excluded(fold(path)) or self._excluded(f"{fold(path)}/"))
        )

    @cached_property
    def _excluded(self) -> Callable[[str], object] | None:
        patterns = []
        for typed in filter(str.strip, self.settings.exclude):
            glob = fold(typed.strip()).replace("\\", "/").removeprefix("./")
            anywhere = "/" not in glob.rstrip("/") or glob.startswith("**/")
            glob = glob.removeprefix("**/").lstrip("/")
            for form in dict.fromkeys([glob, glob.replace("/**/", "/"), glob.replace("[", "[[]")]):
                patterns += [form, f"*/{form}"] if anywhere else [form]
        return re.compile("|".join(map(fnmatch.translate, patterns))).match if patterns else None

    def _read(self, file: str) -> Document:
        path = file.removeprefix(self.prefix)
        return note.read(Path(file), path, self.settings.capture_dir, self.settings.scope)

    def _stale(self, view: View) -> list[str]:
        stamps = view.reader.stamps(self.prefix + path for path in view.cited)
        return [
            path
            for path, cited in view.cited.items()
            if stamp(self.prefix + path) != stamps[self.prefix + path]
            or (self._excluded and not self.is_note(path))
            or (cited.racy and self._digest(path) != cited.digest)
        ]

    def _digest(self, path: str) -> str:
        try:
            return note.digest(memhub.read_text(Path(self.prefix + path)))
        except OSError:
            return ""

    def _refresh_if_due(self) -> None:
        if self._looked.is_set():
            return
        self._looked.set()
        with self.index.open() as reader:
            never = reader.updated is None
        if never:
            first = self._refresh()
            # Counted from its start, or a first index that takes minutes would delay every turn.
            spent = time.monotonic() - _refreshes[self._identity][0]
            self._wait(first, self.timeout and max(0, self.timeout - spent))
        elif self.settings.auto_index:
            began, future = _refreshes.get(self._identity, (None, None))
            if began is None or time.monotonic() - began >= self.settings.reindex_seconds:
                running = future and not future.done()
                grace = 0 if running else _GRACE_S
                self._wait(self._refresh(), self.timeout if self.patient else grace)

    @cached_property
    def _identity(self) -> str:
        return repr((self.index, self.settings.exclude))

    def _refresh(self) -> Future[None]:
        """The re-index that is running, or a new one."""
        with _refreshes_lock:
            _, future = _refreshes.get(self._identity, (0.0, None))
            if future is None or future.done():
                _refreshes[self._identity] = time.monotonic(), (future := Future())
                work = threading.Thread(target=self._reindex, args=(future,), daemon=True)
                work.name = "mindpouch-index"
                work.start()
            return future

    def _reindex(self, future: Future[None]) -> None:
        try:
            self.update()
            self._embed()
        except Exception as error:
            logger.warning("mindpouch: indexing %s failed: %s", self.root, error)
            future.set_exception(error)
        else:
            future.set_result(None)

    def _wait(self, future: Future[None], seconds: float | None) -> None:
        with suppress(TimeoutError):
            future.result(seconds)

    def _embed(self) -> None:
        if self.embeds:
            self.index.embed_in_background()
