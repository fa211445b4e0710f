"""A collection's index file: updating it and embedding its texts. Processes may share one."""

import json
import logging
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from memhub.api.errors import MemhubError
from memhub.search.models.embedding import Exiting, load_model
from memhub.search.models.files import model_problem
from memhub.search.store import calibration, embedder
from memhub.search.store.documents import Document
from memhub.search.store.embedder import Progress
from memhub.search.store.reader import Reader
from memhub.search.store.schema import FORMAT, IndexDamaged, IndexUnwritable, connect, writing
from memhub.search.store.writer import Writer
from memhub.search.text.languages import detect_language

_FIRST_BATCH = 200
_LARGEST_BATCH = 1500
_UPDATE_CACHE_KB = 32_000
_LANGUAGE_SAMPLE = 60
_MOST_WORKERS = 8
_UNREADABLE = "It cannot be read"
READ_FAILED = "It cannot be indexed"
"""How the problem of a file starts if `read` raised an unexpected error for it."""

Files = Mapping[str, int] | Callable[[], Mapping[str, int]]
Read = Callable[[str], Document]

logger = logging.getLogger(__name__)

_embedding: dict[Path, bool] = {}
"""The indexes that a thread is embedding, and whether it should look again when it is done."""
_embedding_lock = threading.Lock()
# All indexes take turns on one core in the background, so that the conversation keeps the others.
_background_core = threading.Lock()


@dataclass(frozen=True)
class Index:
    """An index file. Making this object does no I/O, and it keeps nothing open."""

    path: Path
    fields: Mapping[str, float]
    """The weight of each field, by its name."""
    _: KW_ONLY
    version: str = ""
    """Change it when your documents change shape. The index then rebuilds."""
    model: str = ""
    """The embedding model: pass `Host.embedding_model`."""

    @contextmanager
    def open(self) -> Iterator[Reader]:
        """Open a snapshot of the index. Raises `IndexDamaged`, once, if the file is corrupt."""
        with self._connect() as db:
            db.execute("BEGIN")
            yield Reader(db, self.fields, self.model)

    def update(self, files: Files, read: Read, progress: Progress | None = None) -> int:
        """Make the index hold exactly these files, and return how many changed.

        `files` is `Scan.files`, and is read in its order. `read(path)` is called for each new or
        changed one; if it raises, that becomes the file's problem. `progress(done, total)` is
        called along the way.

        If others `put` files meanwhile, pass a function that scans: a list made beforehand would
        lack those files, and so remove them.
        """
        try:
            return self._update(files, read, progress)
        except IndexDamaged:
            return self._update(files, read, progress)

    def put(self, files: Mapping[str, int | None], read: Read) -> None:
        """Read these files again and leave the others alone. A stamp of None removes one.

        On a full or read-only disk nothing changes, and the stored stamps show that.
        """
        try:
            with self._connect() as db:
                self._store(db, files, read)
        except IndexUnwritable as error:
            logger.warning("%s", error)

    def embed(self, progress: Progress | None = None, *, parallel: bool = True) -> None:
        """Embed the texts that have no vector. Without the model, do nothing.

        It uses every core. Without `parallel` it uses this thread, and cannot delay an exit.
        """
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        with ThreadPoolExecutor(min(cores or 1, _MOST_WORKERS), "memhub-embed") as pool:
            self._embed(pool.map if parallel else map, progress)

    def embed_in_background(self) -> None:
        """Embed on one thread, which ends with the work and does not keep the process alive."""
        if not self._model_to_run():
            return
        with _embedding_lock:
            running = self.path in _embedding
            _embedding[self.path] = True
        if not running:
            threading.Thread(
                target=self._embed_until_idle, name="memhub-embed", daemon=True
            ).start()

    def purge(self) -> None:
        """Rewrite the file, so that no byte of a removed entry is left in it or beside it."""
        Path(f"{self.path}.damaged").unlink(missing_ok=True)
        with self._connect() as db:
            embedder.sweep_vectors(db, keep_spares=False)
            with writing(db):
                db.execute("INSERT INTO postings(postings) VALUES ('optimize')")
                db.execute("INSERT INTO cue_postings(cue_postings) VALUES ('optimize')")
                # A stem that others share may still be spelt as the removed entry had it.
                db.execute("UPDATE vocabulary SET word = term")
            db.execute("VACUUM")
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise MemhubError(f"Another program is reading {self.path}. Try again.")

    def _connect(self) -> AbstractContextManager[sqlite3.Connection]:
        shape = json.dumps([FORMAT, list(self.fields), self.version])
        return connect(self.path, len(self.fields), zlib.crc32(shape.encode()) >> 1)

    def _update(self, files: Files, read: Read, progress: Progress | None) -> int:
        with self._connect() as db:
            known = Reader(db, self.fields, self.model).stamps()
            files = files() if callable(files) else files
            changes: list[tuple[str, int | None]] = []
            if known != files:
                changes += ((path, None) for path in known if path not in files)
                changes += (pair for pair in files.items() if known.get(pair[0]) != pair[1])
            if _changes_language(db, files, len(changes), read):
                changes = [*(each for each in changes if each[1] is None), *files.items()]
            db.execute(f"PRAGMA cache_size = -{_UPDATE_CACHE_KB}")
            done = 0
            while done < len(changes):
                # Each commit rewrites pages all over the file, so a larger file gets fewer of them.
                batch = changes[done : done + min(_FIRST_BATCH + done // 20, _LARGEST_BATCH)]
                self._store(db, dict(batch), read)
                done += len(batch)
                if progress:
                    progress(done, len(changes))
            # A write costs a sync of the disk, which a check on every turn should not pay.
            (updated,) = db.execute("SELECT updated FROM totals").fetchone()
            if changes or updated is None or abs(time.time() - updated) > 60:
                db.execute("UPDATE totals SET updated = ?", (time.time(),))
            return len(changes)

    def _store(self, db: sqlite3.Connection, files: Mapping[str, int | None], read: Read) -> None:
        def stamped(path: str, stamp: int) -> tuple[int, Document]:
            document = _read(path, read)
            # No file has the stamp 0, so one that could not be opened is tried again.
            return 0 if document.problem.startswith(_UNREADABLE) else stamp, document

        documents = {
            path: None if new is None else stamped(path, new) for path, new in files.items()
        }
        Writer(db, list(self.fields)).store(documents)

    def _model_to_run(self) -> str:
        """Return the model's name if it is usable and there is work for it, and otherwise ""."""
        if not self.model:
            return ""
        with self._connect() as db:
            reader = Reader(db, self.fields, self.model)
            query = "SELECT waiting OR model != ? FROM totals"
            (lacks,) = db.execute(query, (name := reader.model,)).fetchone()
            has_work = reader.size and (
                lacks or calibration.is_due(db, name) or embedder.has_new_parts(db)
            )
        return name if has_work and not model_problem(name) else ""

    def _embed(self, run: embedder.Mapper, progress: Progress | None = None) -> None:
        if not (model := load_model(self._model_to_run())):
            return
        with self._connect() as db:
            embedder.embed_entries(db, model, run, progress)
            # During a rebuild, the texts that are not read yet still need theirs.
            if Reader(db, self.fields, self.model).updated:
                embedder.sweep_vectors(db)
            if calibration.is_due(db, model.name):
                calibration.calibrate(db, model)
            embedder.embed_parts(db, model, run)

    def _embed_until_idle(self) -> None:
        def on_one_core(embed: Callable[[str], object], texts: Iterable[str]) -> Iterator[object]:
            for text in texts:
                with _background_core:
                    vector = embed(text)
                yield vector

        while True:
            with _embedding_lock:
                if not _embedding[self.path]:
                    del _embedding[self.path]
                    return
                _embedding[self.path] = False
            try:
                self._embed(on_one_core)
            except IndexUnwritable as error:
                logger.warning("%s", error)
            except Exiting:
                return
            except Exception:
                logger.warning("Embedding %s failed", self.path, exc_info=True)


def _read(path: str, read: Read) -> Document:
    """Return the document, or an empty one that holds the error as its problem."""
    try:
        return read(path)
    except Exception as error:  # One bad file must not stop the rest.
        if isinstance(error, MemhubError):
            return Document(problem=str(error))
        if isinstance(error, OSError):
            return Document(problem=f"{_UNREADABLE}: {error.strerror or error}.")
        logger.warning("Reading %s failed", path, exc_info=True)
        return Document(problem=f"{READ_FAILED}: {type(error).__name__}: {error}.")


def _changes_language(
    db: sqlite3.Connection, files: Mapping[str, int], changed: int, read: Read
) -> bool:
    """Detect and store the language if a fifth of the files are new. Return True if it changed."""
    before, sampled = db.execute("SELECT language, sampled FROM totals").fetchone()
    if max(changed, abs(len(files) - sampled)) <= sampled / 5:
        return False
    sample = sorted(files)[:: len(files) // _LANGUAGE_SAMPLE + 1]
    language = detect_language(
        " ".join(entry.meaning or entry.text for entry in _read(path, read).entries[:30])
        for path in sample
    )
    with writing(db):
        db.execute("UPDATE totals SET language = ?, sampled = ?", (language, len(files)))
        if language != before:  # If the process ends here, the next update reads them all.
            db.execute("UPDATE documents SET stamp = 0")
    return bool(language != before)
