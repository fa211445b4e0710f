"""`Collection`: a set of documents that can be searched, with an index that follows them."""

import logging
import math
import os
import time
from collections import abc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

from memhub.api.errors import MemhubError
from memhub.api.host import Host
from memhub.api.values import Problem, Turn
from memhub.search.formats.entries import read_markdown
from memhub.search.learned_cues import LearnedCues
from memhub.search.models.download import fetch_model
from memhub.search.models.files import model_problem
from memhub.search.scoring.candidates import FIELDS, Keep
from memhub.search.scoring.ranking import Prior
from memhub.search.scoring.scorer import Match, score
from memhub.search.store.documents import Document
from memhub.search.store.embedder import Progress
from memhub.search.store.folder import Folder, prefix_of, scan_all, stamp_in
from memhub.search.store.index import READ_FAILED, Index
from memhub.search.store.reader import Reader
from memhub.search.store.refresh import Refresher
from memhub.search.store.scan import Scan
from memhub.search.store.schema import IndexDamaged, IndexUnwritable

# A small folder is checked within this, so its newest document is found in the same turn.
_GRACE_S = 0.025
_MOST_READ_IN_A_TURN = 50
_MOST_BYTES_IN_A_TURN = 250_000
_SEARCH_WAIT_S = 3.0
_MOST_ATTEMPTS = 8
_MOST_REINDEXINGS = 2
_DIGEST_KEY = "text digest:"

T = TypeVar("T")
Stamps = Mapping[str, int | None]
"""The stamp of each document, by its path. None means that it is gone."""

logger = logging.getLogger(__name__)


class Collection:
    """Documents that can be searched with a message.

    Making one does no I/O. Keep it for as long as your plugin lives.
    """

    def __init__(
        self,
        host: Host,
        documents: Path | Folder | Sequence[Folder] | Callable[[], Scan],
        read: Callable[[str], Document] = read_markdown,
        *,
        index: Path | None = None,
        version: str = "",
        rescan_s: float | None = 300,
        background: bool = True,
        cues: Callable[[str], Sequence[str]] | None = None,
    ) -> None:
        """`documents` is a folder, several, or a function that lists any documents with stamps.

        A folder is watched, and listed again every `rescan_s` in case a change was missed. With
        0, each search waits for a new list; with None, only the first does. Without `background`,
        for a process that ends soon, nothing is watched or embedded, and every update is awaited.

        `cues` returns the cues that are kept outside a document, given its `digest`.
        """
        path = index or host.state_dir / "index.db"
        self.index = Index(path, FIELDS, version=version, model=host.embedding_model)
        documents = Folder(documents) if isinstance(documents, Path) else documents
        documents = [documents] if isinstance(documents, Folder) else documents
        self._folders = () if callable(documents) else tuple(documents)
        self._list = documents if callable(documents) else partial(scan_all, self._folders)
        self._host, self._rescan_s, self._background = host, rescan_s, background
        self._learned = cues if isinstance(cues, LearnedCues) else None
        self._read = partial(_read_with_cues, read, cues)
        self._refresher = Refresher.of((path, version, self._folders))

    def search(
        self,
        query: str,
        earlier: Sequence[Turn] = (),
        *,
        keep: Keep | None = None,
        prior: Prior | None = None,
    ) -> list[Match]:
        """Return the entries that may help with a message, best first, weak ones included.

        A folder's files are checked first, so no match is older than its file. `keep` and `prior`
        are as for `score`.
        """
        today = self._host.now().date()

        def question(reader: Reader, excluded: Set[str]) -> tuple[list[Match], Stamps]:
            def allowed(paths: abc.Collection[str]) -> abc.Collection[str]:
                paths = [path for path in paths if path not in excluded]
                return keep(paths) if keep else paths

            matches = score(reader, query, earlier, keep=allowed, prior=prior, today=today)
            known = reader.stamps({match.row.path for match in matches} if self._folders else ())
            return matches, self._changed(known, known)

        self.refresh(_SEARCH_WAIT_S)
        return self.ask(question)

    def ask(self, question: Callable[[Reader, Set[str]], tuple[T, Stamps]]) -> T:
        """Return an answer from the index that rests on no outdated document.

        `question(reader, excluded)` returns its answer, and the new stamps of any documents that
        it used and found changed. Those are indexed again, and the question is repeated. Documents
        that stay outdated are then passed as `excluded`, and the question must not use them.
        """
        excluded: set[str] = set()
        for attempt in range(_MOST_ATTEMPTS):
            with self.index.open() as reader:
                answer, changed = question(reader, excluded)
            if not changed:
                return answer
            if attempt < _MOST_REINDEXINGS:
                self._put(changed)
            else:
                # A whole folder has changed, a file keeps changing, or the disk is full.
                excluded.update(changed)
                self.refresh(_SEARCH_WAIT_S, force=True)
        raise MemhubError("The documents are changing faster than they are indexed. Try again.")

    def refresh(self, timeout: float | None = None, *, force: bool = False) -> bool:
        """Index the files that are known to have changed, and start a full update if one is due.

        The first update is awaited for up to `timeout` seconds from its start, and later ones only
        for a moment. Returns False if an update is still running.
        """
        refresher = self._refresher
        is_first = True
        with suppress(IndexDamaged), self.index.open() as reader:
            is_first = reader.updated is None
        waits = is_first or self._rescan_s == 0 or not self._background
        self._take_changes()
        if refresher.is_running and not (waits and refresher.wait(timeout)):
            return False
        age = time.monotonic() - refresher.began
        is_due = self._rescan_s is not None and age >= self._rescan_s
        if not (is_due or is_first or force or refresher.is_behind):
            return True
        watched = self._folders if self._background and self._rescan_s else ()
        # A process's first scan finds what was saved while nothing was watching.
        is_urgent = force or math.isinf(age)
        refresher.start(partial(self._update_and_embed, is_first), watched)
        return refresher.wait(timeout if waits else 10 * _GRACE_S if is_urgent else _GRACE_S)

    def put(self, files: Iterable[str]) -> None:
        """Index these files of the folder as they are now."""
        assert self._folders, "only a folder's documents can be looked up one by one"
        self._put({file: stamp_in(self._folders, file) for file in files})

    def reload_cues(self, digests: Iterable[str]) -> None:
        """Read the documents with these digests again, because `cues` has changed for them."""
        with self.index.open() as reader:
            found = reader.find(_DIGEST_KEY + digest for digest in digests)
            stamps = reader.stamps(path for paths in found.values() for path in paths)
        self._put(stamps)

    def update(self, progress: Progress | None = None) -> int:
        """Bring the keyword index up to date now, and return how many documents had changed."""
        problems: dict[str, str] = {}

        def listed() -> Mapping[str, int]:
            found = self._list()
            problems.update(found.problems)
            # What could not be listed is stored too, so that it can be reported without a scan.
            return found.files | dict.fromkeys(problems, 0) if problems else found.files

        def read(path: str) -> Document:
            return Document(problem=problems[path]) if path in problems else self._read(path)

        changed = self.index.update(listed, read, progress)
        # A folder that cannot be listed may come back, and its cues cost money.
        if not problems:
            self._remove_unused_cues()
        return changed

    def _remove_unused_cues(self) -> None:
        """Delete the learned cues of documents that are hidden, changed or gone."""
        if self._learned and (digests := self._learned.digests()):
            with self.index.open() as reader:
                # Without any document, the folder may be the mount point of an absent disk.
                if reader.size or reader.stamps():
                    used = reader.find(_DIGEST_KEY + digest for digest in digests)
                    self._learned.remove(d for d in digests if _DIGEST_KEY + d not in used)

    def prepare(self, progress: Callable[[str, int, int], None] | None = None) -> int:
        """Update the index, download the model for its language and embed, for `memhub_index`.

        Returns how many documents had changed.
        """
        changed = self.update(progress and partial(progress, "Reading"))
        with self.index.open() as reader:
            model = reader.model
        # Without the default model, the libraries or the network are missing: do not try.
        if model != self.index.model and not model_problem(self.index.model):
            fetch_model(model)
        self.index.embed(progress and partial(progress, "Embedding"))
        return changed

    def problems(self) -> dict[str, str]:
        """Return what is wrong with each file or folder that could not be read fully, by path."""
        with self.index.open() as reader:
            return reader.problems()

    def status(self) -> Problem:
        """Return a line for `memhub_check` on how the collection is searched, or on what fails."""
        with self.index.open() as reader:
            if reader.updated is None:
                return Problem("Indexing is not finished.", "Run `memhub index`.", "note")
            for path, problem in reader.problems().items():
                if problem.startswith(READ_FAILED):
                    return Problem(f"{path}: {problem}", "The log has the traceback.", "warning")
            if lack := model_problem(reader.model):
                return Problem(f"Search is by keywords. {lack.message}", lack.cure, lack.level)
            if reader.size and not reader.has_vectors:
                cure = "They are made in the background, or at once by `memhub index`."
                return Problem("Search is by keywords until embeddings are ready.", cure, "note")
        return Problem("Search is by keywords and embeddings.", level="note")

    def _put(self, stamps: Stamps) -> None:
        self.index.put(stamps, self._read)
        self._embed_later()

    def _changed(self, files: Iterable[str], known: Mapping[str, int]) -> Stamps:
        """Return the present stamps of those files whose stamps are not the known ones."""
        stamps = {file: stamp_in(self._folders, file) for file in files}
        return {file: stamp for file, stamp in stamps.items() if stamp != known.get(file)}

    def _take_changes(self) -> None:
        """Index what the watchers reported. If that would delay the turn, ask for a scan."""
        for folder, changed in self._refresher.changes().items():
            if not changed:
                continue
            with self.index.open() as reader:
                files = set(islice(_affected(reader, folder, changed), _MOST_READ_IN_A_TURN + 1))
                stale = self._changed(files, reader.stamps(files))
            small = {file for file in stale if _size(file) <= _MOST_BYTES_IN_A_TURN}
            links = (os.path.islink(prefix_of(folder) + path) for path in changed)
            if len(files) > _MOST_READ_IN_A_TURN or small != stale.keys() or any(links):
                self._refresher.is_behind = True
            if small:
                self.put(small)

    def _update_and_embed(self, is_first: bool) -> None:
        try:
            self.update()
        except IndexUnwritable as error:
            if is_first:
                raise
            logger.warning("%s Until then it is searched as it is.", error)
        else:
            self._embed_later()

    def _embed_later(self) -> None:
        if self._background:
            self.index.embed_in_background()


def _read_with_cues(
    read: Callable[[str], Document], cues: Callable[[str], Sequence[str]] | None, path: str
) -> Document:
    if not (document := read(path)).digest:
        return document
    return replace(
        document,
        cues=[*document.cues, *(cues(document.digest) if cues else ())],
        keys={*document.keys, _DIGEST_KEY + document.digest},
    )


def _affected(reader: Reader, folder: Folder, changed: Iterable[str]) -> Iterator[str]:
    """Yield the documents that are at or under the changed paths, or used to be."""
    prefix = prefix_of(folder)
    for path in changed:
        if folder.holds(path):
            yield prefix + path
        inside = "" if path == os.curdir else f"{path}/"
        yield from reader.stamps(under=prefix + inside)
        if not all(map(folder.enter, _ancestors(inside))):
            continue
        for parent, children, names in os.walk(prefix + inside):
            above = f"{Path(parent).as_posix()}/".removeprefix(prefix)
            children[:] = [name for name in children if folder.enter(above + name)]
            yield from (prefix + above + name for name in names if folder.keep(above + name))


def _ancestors(folder: str) -> list[str]:
    """Return the folders on the way to a folder: for `a/b/`, `a` and `a/b`."""
    names = folder.split("/")
    return ["/".join(names[:depth]) for depth in range(1, len(names))]


def _size(file: str) -> int:
    try:
        return os.path.getsize(file)
    except OSError:
        return 0
