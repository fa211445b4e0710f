"""A set of documents, kept in step with its index and asked with a message."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from memhub._host import Host
from memhub._values import Problem, Turn
from memhub.search.formats.entries import read_markdown
from memhub.search.models.files import fetch_model, model_problem
from memhub.search.scoring.candidates import FIELDS, Keep
from memhub.search.scoring.scorer import Match, Prior, score
from memhub.search.store.documents import Document
from memhub.search.store.embedder import Progress
from memhub.search.store.folder import Folder, prefix_of, stamp_in
from memhub.search.store.index import Index
from memhub.search.store.refresh import Refresher
from memhub.search.store.scan import Scan
from memhub.search.store.schema import IndexDamaged

# A small folder is checked within this, so its newest document is found in the same turn.
_GRACE_S = 0.025
_MOST_READ_IN_A_TURN = 50
_SEARCH_WAIT_S = 3.0
_MOST_SEARCHES = 3


class Collection:
    """Making one does no I/O. Keep it for as long as your plugin lives."""

    def __init__(
        self,
        host: Host,
        documents: Path | Folder | Callable[[], Scan],
        read: Callable[[str], Document] = read_markdown,
        *,
        index: Path | None = None,
        version: str = "",
        rescan_s: float | None = 300,
        background: bool = True,
    ) -> None:
        """`documents` is a folder, or a function that lists any documents with their stamps.

        A folder is watched, and listed again every `rescan_s` in case a change went unheard. With
        0, each search waits for a new list; with None, only the first does. Without `background`,
        for a process that ends soon, nothing is watched or embedded, and every update is awaited.
        """
        path = index or host.state_dir / "index.db"
        self.index = Index(
            path, FIELDS, version=version, model=host.embedding_model, multilingual=True
        )
        documents = Folder(documents) if isinstance(documents, Path) else documents
        self._folder = documents if isinstance(documents, Folder) else None
        self._list = documents.scan if isinstance(documents, Folder) else documents
        self._host, self._read, self._rescan_s, self._background = host, read, rescan_s, background
        self._refresher = Refresher.of((path, version, self._folder))

    def search(
        self,
        query: str,
        earlier: Sequence[Turn] = (),
        *,
        keep: Keep | None = None,
        prior: Prior | None = None,
    ) -> list[Match]:
        """The entries that may help with a message, best first, weak ones included.

        A folder's files are checked first, so no match is older than its file. `keep` and `prior`
        are as for `score`.
        """
        self.refresh(_SEARCH_WAIT_S)
        for _ in range(_MOST_SEARCHES):
            with self.index.open() as reader:
                today = self._host.now().date()
                matches = score(reader, query, earlier, keep=keep, prior=prior, today=today)
                stamps = reader.stamps({match.row.path for match in matches})
            folder = self._folder
            stale = {file for file in stamps if folder and stamp_in(folder, file) != stamps[file]}
            if not stale:
                break
            self.put(stale)
        return [match for match in matches if match.row.path not in stale]

    def refresh(self, timeout: float | None = None, *, force: bool = False) -> bool:
        """Take in what changed, and start an update if one is due. False if one is still running.

        A first index is awaited until `timeout` after its start, and a later one for a moment.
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
        watched = self._folder if self._background and self._rescan_s else None
        refresher.start(self._update_and_embed, watched)
        return refresher.wait(timeout if waits else 10 * _GRACE_S if force else _GRACE_S)

    def put(self, files: Iterable[str]) -> None:
        """Index these files of the folder as they are now."""
        assert self._folder, "only a folder's documents can be looked up one by one"
        self.index.put({file: stamp_in(self._folder, file) for file in files}, self._read)
        self._embed_later()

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

        return self.index.update(listed, read, progress)

    def prepare(self, progress: Callable[[str, int, int], None] | None = None) -> int:
        """For `memhub_index`: `update`, fetch the language's model if need be, and embed."""
        changed = self.update(progress and partial(progress, "Reading"))
        with self.index.open() as reader:
            model = reader.model
        # Who lacks the default model has no libraries or no network, and has been told so.
        if model != self.index.model and not model_problem(self.index.model):
            fetch_model(model)
        self.index.embed(progress and partial(progress, "Embedding"))
        return changed

    def status(self) -> Problem:
        """For `memhub_check`: how the collection is searched, and what would improve that."""
        with self.index.open() as reader:
            if reader.updated is None:
                return Problem("Indexing is not finished.", "Run `memhub index`.", "note")
            if lack := model_problem(reader.model):
                return Problem(f"Search is by keywords. {lack.message}", lack.cure, lack.level)
            if reader.size and not reader.has_vectors:
                cure = "They are made in the background, or at once by `memhub index`."
                return Problem("Search is by keywords until embeddings are ready.", cure, "note")
        return Problem("Search is by keywords and embeddings.", level="note")

    def _take_changes(self) -> None:
        """Index the files that the watcher reported, or ask for a scan if it was a folder."""
        if not (self._folder and (changed := self._refresher.changes())):
            return
        folder, prefix = self._folder, prefix_of(self._folder)
        files = {prefix + path for path in changed if folder.holds(path)}
        others = [path for path in changed if prefix + path not in files]
        with self.index.open() as reader:
            needs_scan = len(files) > _MOST_READ_IN_A_TURN or any(
                path == os.curdir
                or (all(map(folder.enter, _lineage(path))) and os.path.isdir(prefix + path))
                or reader.stamps(under=f"{prefix}{path}/")
                for path in others
            )
            known = reader.stamps(files)
        if needs_scan:
            self._refresher.is_behind = True
        elif stale := [file for file in files if stamp_in(folder, file) != known.get(file)]:
            self.put(stale)

    def _update_and_embed(self) -> None:
        self.update()
        self._embed_later()

    def _embed_later(self) -> None:
        if self._background:
            self.index.embed_in_background()


def _lineage(path: str) -> list[str]:
    names = path.split("/")
    return ["/".join(names[:depth]) for depth in range(1, len(names) + 1)]
