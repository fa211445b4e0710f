"""Adding documents to an index, and taking them out."""

import hashlib
import json
import sqlite3
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from memhub.search.store.documents import Document, Entry
from memhub.search.store.schema import PARTS, writing
from memhub.search.text.names import name_keys
from memhub.search.text.tokenizer import terms, terms_of, variants, words

NO_VECTOR = "NOT EXISTS (SELECT 1 FROM embeddings v WHERE v.digest = e.digest AND v.model = ?)"

_MOST_CUES = 24
_LONGEST_CUE_CHARS = 200


class Writer:
    """Writes one batch of documents, in one transaction."""

    def __init__(self, db: sqlite3.Connection, fields: Sequence[str]) -> None:
        self._db, self._fields = db, fields
        self._columns = ", ".join(f"f{number}" for number in range(len(fields)))
        self._marks = ", ?" * len(fields)
        (self._language,) = db.execute("SELECT language FROM totals").fetchone()
        self._counts: Counter[str] = Counter()
        self._words: set[str] = set()

    def store(self, documents: Mapping[str, tuple[int, Document] | None]) -> None:
        """Replace the document at each path with this one and its stamp. None removes it."""
        # The slow part comes first, so that other writers wait only for the inserts.
        rows = {
            path: list(map(self._row, new[1].entries)) for path, new in documents.items() if new
        }
        parts = {path: self._parts(new[1]) for path, new in documents.items() if new}
        spelling = {terms_of(word, self._language)[0]: word for word in sorted(self._words)[::-1]}
        with writing(self._db):
            for path, new in documents.items():
                self._remove(path)
                if new:
                    self._add_parts(self._add(path, *new, rows[path]), parts[path])
            self._db.executemany(
                "INSERT INTO vocabulary VALUES (?, ?, ?)"
                " ON CONFLICT (term) DO UPDATE SET entries = entries + excluded.entries",
                [
                    (term, change, spelling.get(term, term) if term < "\u0e00" else term)
                    for term, change in self._counts.items()
                    if change
                ],
            )
            fewer = [(term,) for term, change in self._counts.items() if change < 0]
            self._db.executemany("DELETE FROM vocabulary WHERE term = ? AND entries = 0", fewer)

    def _row(self, entry: Entry) -> list[Any]:
        """Return an entry's columns, from `digest` on."""
        if unknown := entry.fields.keys() - self._fields:
            raise ValueError(f"The index has no field {min(unknown)!r}.")
        text, meaning = _storable(entry.text), _storable(entry.meaning)
        fields = [self._terms(entry.fields.get(name, "")) for name in self._fields]
        return [_digest(meaning or text), entry.date, *fields, text, meaning]

    def _parts(self, document: Document) -> dict[str, list[tuple[Any, ...]]]:
        """Return the rows of each table in `PARTS`, with the entries counted from 0."""

        def row(number: int, text: str, meaning: str) -> tuple[Any, ...]:
            text, meaning = _storable(text), _storable(meaning)
            stems = " ".join(terms(text, self._language))
            return number, _digest(meaning or text), stems, text, meaning

        cues = dict.fromkeys(" ".join(cue.split())[:_LONGEST_CUE_CHARS] for cue in document.cues)
        return {
            "cues": [row(0, cue, "") for cue in cues if document.entries and cue][:_MOST_CUES],
            "lines": [
                row(number, *line)
                for number, entry in enumerate(document.entries)
                for line in entry.lines.items()
            ],
        }

    def _add_parts(self, first: int, parts: Mapping[str, list[tuple[Any, ...]]]) -> None:
        for table, rows in parts.items():
            if rows:
                insert = f"INSERT INTO {table} VALUES (NULL, {first} + ?, ?, ?, ?, ?)"
                self._db.executemany(insert, rows)
        if parts["cues"]:
            self._db.execute(
                "INSERT INTO cue_postings(rowid, terms) SELECT id, terms FROM cues WHERE entry = ?",
                (first,),
            )

    def _terms(self, text: str) -> str:
        if not text:
            return ""
        self._words.update(found := words(text) + variants(text))
        return " ".join([term for word in found for term in terms_of(word, self._language)])

    def _add(self, path: str, stamp: int, document: Document, rows: list[list[Any]]) -> int:
        """Insert a document with its entries, and return the id of the first."""
        db = self._db
        (first,) = db.execute("SELECT next_id FROM totals").fetchone()
        number = db.execute(
            "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (path, stamp, first, len(rows), _storable(document.problem), json.dumps(document.data)),
        ).lastrowid
        keys = {(_storable(key), number) for key in (*document.keys, *name_keys(document.names))}
        db.executemany("INSERT INTO keys VALUES (?, ?)", keys)
        db.executemany(
            f"INSERT INTO entries VALUES (?, ?, ?, ?{self._marks}, ?, ?)",
            ((entry, number, *row) for entry, row in enumerate(rows, first)),
        )
        db.executemany(
            f"INSERT INTO postings(rowid, {self._columns}) VALUES (?{self._marks})",
            ((entry, *row[2:-2]) for entry, row in enumerate(rows, first)),
        )
        for row in rows:
            self._counts.update(set(" ".join(row[2:-2]).split()))
        db.execute("UPDATE totals SET next_id = next_id + ?", (len(rows),))
        self._count(first, len(rows), sign=1)
        return int(first)

    def _remove(self, path: str) -> None:
        db, query = self._db, "SELECT id, first, count FROM documents WHERE path = ?"
        if not (found := db.execute(query, (path,)).fetchone()):
            return
        number, first, count = found
        self._count(first, count, sign=-1)
        span = (first, first + count)
        query = f"SELECT id, {self._columns} FROM entries WHERE id >= ? AND id < ?"
        rows = db.execute(query, span).fetchall()
        db.executemany(
            f"INSERT INTO postings(postings, rowid, {self._columns})"
            f" VALUES ('delete', ?{self._marks})",
            rows,
        )
        for row in rows:
            self._counts.subtract(set(" ".join(row[1:]).split()))
        db.execute(
            "INSERT INTO cue_postings(cue_postings, rowid, terms)"
            " SELECT 'delete', id, terms FROM cues WHERE entry >= ? AND entry < ?",
            span,
        )
        for table in PARTS:
            db.execute(f"DELETE FROM {table} WHERE entry >= ? AND entry < ?", span)
        db.execute("DELETE FROM entries WHERE id >= ? AND id < ?", span)
        db.execute("DELETE FROM keys WHERE document = ?", (number,))
        db.execute("DELETE FROM documents WHERE id = ?", (number,))

    def _count(self, first: int, count: int, sign: int) -> None:
        """Add a document's entries to the totals, or take them off."""
        self._db.execute(
            "UPDATE totals SET entries = entries + :sign * :count, waiting = waiting + :sign * ("
            " SELECT count(*) FROM entries e WHERE id >= :first AND id < :first + :count"
            f" AND {NO_VECTOR.replace('?', 'totals.model')})",
            {"first": first, "count": count, "sign": sign},
        )


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def _storable(text: str) -> str:
    # A lone surrogate, from a damaged UTF-16 file, cannot be encoded for SQLite.
    return text if text.isascii() else text.encode(errors="replace").decode()
