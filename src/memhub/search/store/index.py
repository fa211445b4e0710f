"""A stored keyword index with vectors, kept in step with files. Processes may share one."""

import hashlib
import json
import logging
import sqlite3
import threading
import time
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

from memhub._errors import MemhubError
from memhub.search.models.embedding import Exiting, load_model, model_problem
from memhub.search.store.reader import Reader
from memhub.search.store.schema import FORMAT, IndexDamaged, connect, writing
from memhub.search.store.vectors import packed
from memhub.search.text.tokenizer import terms

_FILES_PER_COMMIT = 200
_VECTORS_PER_COMMIT = 32
_UNREADABLE = "It cannot be read"
_NO_VECTOR = "NOT EXISTS (SELECT 1 FROM vectors v WHERE v.gist = e.gist AND v.model = ?)"

Files = Mapping[str, int] | Callable[[], Mapping[str, int]]
Progress = Callable[[int, int], None]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """One thing that a search can find."""

    fields: Mapping[str, str]
    """The text to search, by the name of the field."""
    text: str = ""
    """Stored, and given back in the `Row`."""
    meaning: str = ""
    """What to embed, if that is not `text`."""


@dataclass(frozen=True)
class Document:
    """What one file puts into the index."""

    entries: Sequence[Entry] = ()
    _: KW_ONLY
    data: Mapping[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold, for `Reader.data`."""
    keys: Collection[str] = ()
    """Exact strings, for `Reader.find`."""
    problem: str = ""
    """What is wrong with the file, for `Reader.problems`."""


_embedding: dict[Path, bool] = {}
"""The indexes that a thread is embedding, and whether it should look again when it is done."""
_embedding_lock = threading.Lock()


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
        """Read the index as it is now. Raises `IndexDamaged` once if it turns out corrupt."""
        with self._connect() as db:
            db.execute("BEGIN")
            yield Reader(db, self.fields, self.model)

    def update(
        self,
        files: Files,
        read: Callable[[str], Document],
        progress: Progress | None = None,
    ) -> int:
        """Make the index hold exactly these files, and return how many changed.

        `files` is `Scan.files`. `read(path)` is called for each new or changed one; if it raises,
        that becomes the file's problem. `progress(done, total)` is called along the way.

        If others `put` files meanwhile, pass a function that scans: a list made beforehand would
        lack those files, and so remove them.
        """
        try:
            return self._update(files, read, progress)
        except IndexDamaged:
            return self._update(files, read, progress)

    def put(self, files: Mapping[str, int | None], read: Callable[[str], Document]) -> None:
        """Read these files again and leave the others alone. A stamp of None removes one."""
        with self._connect() as db:
            self._store(db, files, read)

    def embed(self, progress: Progress | None = None) -> None:
        """Give a vector to each entry that has none. Does nothing if the model is missing."""
        if not self._lacks_vectors() or not (model := load_model(self.model)):
            return
        with self._connect() as db:
            with writing(db):
                count = f"SELECT count(*) FROM entries e WHERE {_NO_VECTOR}"
                (total,) = db.execute(count, (self.model,)).fetchone()
                db.execute("UPDATE totals SET model = ?, waiting = ?", (self.model, total))
            last = 0
            while batch := db.execute(
                "SELECT id, gist, iif(meaning = '', text, meaning) FROM entries e"
                f" WHERE id > ? AND {_NO_VECTOR} ORDER BY id LIMIT ?",
                (last, self.model, _VECTORS_PER_COMMIT),
            ).fetchall():
                last = batch[-1][0]
                texts = {gist: text for _, gist, text in batch}
                vectors = {gist: packed(model.embed(text)) for gist, text in texts.items()}
                waiting = self._store_vectors(db, vectors)
                if progress:
                    progress(max(0, total - waiting), total)
            with writing(db):
                orphans = "DELETE FROM vectors WHERE gist NOT IN (SELECT gist FROM entries)"
                db.execute("UPDATE totals SET swept = swept + ?", (db.execute(orphans).rowcount,))

    def embed_in_background(self) -> None:
        """Run `embed` on a thread that ends with the work, and does not keep the process alive."""
        if not self._lacks_vectors():
            return
        with _embedding_lock:
            running = self.path in _embedding
            _embedding[self.path] = True
        if not running:
            threading.Thread(target=self._embed_quietly, name="memhub-embed", daemon=True).start()

    def _connect(self) -> AbstractContextManager[sqlite3.Connection]:
        shape = json.dumps([FORMAT, list(self.fields), self.version])
        return connect(self.path, len(self.fields), zlib.crc32(shape.encode()) >> 1)

    def _update(
        self, files: Files, read: Callable[[str], Document], progress: Progress | None
    ) -> int:
        with self._connect() as db:
            known = Reader(db, self.fields, self.model).stamps()
            files = files() if callable(files) else files
            changes: list[tuple[str, int | None]] = []
            if known != files:
                changes += ((path, None) for path in known if path not in files)
                changes += sorted(pair for pair in files.items() if known.get(pair[0]) != pair[1])
            for done in range(0, len(changes), _FILES_PER_COMMIT):
                self._store(db, dict(changes[done : done + _FILES_PER_COMMIT]), read)
                if progress:
                    progress(min(done + _FILES_PER_COMMIT, len(changes)), len(changes))
            # A write costs a sync of the disk, which a check on every turn should not pay.
            (updated,) = db.execute("SELECT updated FROM totals").fetchone()
            if changes or updated is None or abs(time.time() - updated) > 60:
                db.execute("UPDATE totals SET updated = ?", (time.time(),))
            return len(changes)

    def _store(
        self,
        db: sqlite3.Connection,
        files: Mapping[str, int | None],
        read: Callable[[str], Document],
    ) -> None:
        # The slow part comes first, so that other writers wait only for the inserts.
        documents = {path: self._read(path, read) for path in files if files[path] is not None}
        vocabulary: Counter[str] = Counter()
        with writing(db):
            for path, stamp in files.items():
                self._remove(db, path, vocabulary)
                if stamp is not None:
                    document, rows = documents[path]
                    # No file has the stamp 0, so one that could not be opened is tried again.
                    stamp = 0 if document.problem.startswith(_UNREADABLE) else stamp
                    self._add(db, path, stamp, document, rows, vocabulary)
            db.executemany(
                "INSERT INTO vocabulary VALUES (?, ?)"
                " ON CONFLICT (term) DO UPDATE SET entries = entries + excluded.entries",
                [pair for pair in vocabulary.items() if pair[1]],
            )
            fewer = [(term,) for term, change in vocabulary.items() if change < 0]
            db.executemany("DELETE FROM vocabulary WHERE term = ? AND entries = 0", fewer)

    def _read(self, path: str, read: Callable[[str], Document]) -> tuple[Document, list[list[Any]]]:
        """The document, and for each entry the columns from `gist` on."""
        try:
            document = read(path)
        except Exception as error:  # One bad file must not stop the rest.
            logger.debug("Reading %s failed", path, exc_info=True)
            reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
            if not isinstance(error, MemhubError):
                kind = _UNREADABLE if isinstance(error, OSError) else "It cannot be indexed"
                reason = f"{kind}: {reason}."
            return Document(problem=reason), []
        rows = []
        for entry in document.entries:
            if unknown := entry.fields.keys() - self.fields.keys():
                raise ValueError(f"The index has no field {min(unknown)!r}.")
            text, meaning = _storable(entry.text), _storable(entry.meaning)
            digest = hashlib.blake2b((meaning or text).encode(), digest_size=8).digest()
            fields = [" ".join(terms(entry.fields.get(name, ""))) for name in self.fields]
            rows.append([int.from_bytes(digest, signed=True), *fields, text, meaning])
        return document, rows

    def _add(
        self,
        db: sqlite3.Connection,
        path: str,
        stamp: int,
        document: Document,
        rows: list[list[Any]],
        vocabulary: Counter[str],
    ) -> None:
        (first,) = db.execute("SELECT next_id FROM totals").fetchone()
        number = db.execute(
            "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (path, stamp, first, len(rows), _storable(document.problem), json.dumps(document.data)),
        ).lastrowid
        keys = {(_storable(key), number) for key in document.keys}
        db.executemany("INSERT INTO keys VALUES (?, ?)", keys)
        columns, marks = self._columns(), ", ?" * len(self.fields)
        db.executemany(
            f"INSERT INTO entries VALUES (?, ?, ?{marks}, ?, ?)",
            [(entry, number, *row) for entry, row in enumerate(rows, first)],
        )
        db.executemany(
            f"INSERT INTO postings(rowid, {columns}) VALUES (?{marks})",
            [(entry, *row[1:-2]) for entry, row in enumerate(rows, first)],
        )
        for row in rows:
            vocabulary.update(set(" ".join(row[1:-2]).split()))
        db.execute("UPDATE totals SET next_id = next_id + ?", (len(rows),))
        _count(db, first, len(rows), sign=1)

    def _remove(self, db: sqlite3.Connection, path: str, vocabulary: Counter[str]) -> None:
        query = "SELECT id, first, count FROM documents WHERE path = ?"
        if not (found := db.execute(query, (path,)).fetchone()):
            return
        number, first, count = found
        _count(db, first, count, sign=-1)
        columns, span = self._columns(), (first, first + count)
        query = f"SELECT id, {columns} FROM entries WHERE id >= ? AND id < ?"
        rows = db.execute(query, span).fetchall()
        db.executemany(
            f"INSERT INTO postings(postings, rowid, {columns})"
            f" VALUES ('delete', ?{', ?' * len(self.fields)})",
            rows,
        )
        for row in rows:
            vocabulary.subtract(set(" ".join(row[1:]).split()))
        db.execute("DELETE FROM entries WHERE id >= ? AND id < ?", span)
        db.execute("DELETE FROM keys WHERE document = ?", (number,))
        db.execute("DELETE FROM documents WHERE id = ?", (number,))

    def _columns(self) -> str:
        return ", ".join(f"f{number}" for number in range(len(self.fields)))

    def _lacks_vectors(self) -> bool:
        if not self.model:
            return False
        with self._connect() as db:
            query = "SELECT entries AND (waiting OR model != ?) FROM totals"
            (lacks,) = db.execute(query, (self.model,)).fetchone()
        return bool(lacks) and not model_problem(self.model)

    def _store_vectors(self, db: sqlite3.Connection, vectors: Mapping[int, bytes]) -> int:
        """Returns how many entries still have none."""
        with writing(db):
            for gist, vector in vectors.items():
                insert = "INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?, ?)"
                if db.execute(insert, (gist, self.model, vector)).rowcount:
                    db.execute(
                        "UPDATE totals SET waiting = waiting"
                        " - (SELECT count(*) FROM entries WHERE gist = ?) WHERE model = ?",
                        (gist, self.model),
                    )
            return int(db.execute("SELECT waiting FROM totals").fetchone()[0])

    def _embed_quietly(self) -> None:
        while True:
            with _embedding_lock:
                if not _embedding[self.path]:
                    del _embedding[self.path]
                    return
                _embedding[self.path] = False
            try:
                self.embed()
            except Exiting:
                return
            except Exception:
                logger.warning("Embedding %s failed", self.path, exc_info=True)


def _count(db: sqlite3.Connection, first: int, count: int, sign: int) -> None:
    """Add a document's entries to the totals, or take them off."""
    db.execute(
        "UPDATE totals SET entries = entries + :sign * :count, waiting = waiting + :sign * ("
        " SELECT count(*) FROM entries e WHERE id >= :first AND id < :first + :count"
        f" AND {_NO_VECTOR.replace('?', 'totals.model')})",
        {"first": first, "count": count, "sign": sign},
    )


def _storable(text: str) -> str:
    # A lone surrogate, from a damaged UTF-16 file, cannot be encoded for SQLite.
    return text if text.isascii() else text.encode(errors="replace").decode()
