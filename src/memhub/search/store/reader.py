"""Reading a snapshot of an index."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from memhub.search.models.embedding import load_model
from memhub.search.models.files import model_for
from memhub.search.store import calibration
from memhub.search.store.vectors import Similarity, matrix_of
from memhub.search.text.folding import split_words

# A term that more cues have singles out no document, and ranking them all is slow.
_MOST_CUES_OF_A_TERM = 1000


class Row(NamedTuple):
    """A stored entry. Those of one document have consecutive ids, and no id is used twice."""

    id: int
    path: str
    text: str
    terms: Mapping[str, str]
    """Each field's terms, with spaces between them."""
    date: str = ""


class Part(NamedTuple):
    """A stored cue, or a stored line of an entry."""

    id: int
    entry: int
    """The entry that has the line. For a cue, the first entry of its document."""
    text: str
    terms: str


class Reader:
    """A snapshot of an index, for use by one thread. `collection.index.open()` makes one."""

    def __init__(self, db: sqlite3.Connection, fields: Mapping[str, float], model: str) -> None:
        self._db, self._fields, self._setting = db, fields, model

    @property
    def language(self) -> str:
        """The language of the stems, such as "en": pass it to `terms`."""
        return str(self._db.execute("SELECT language FROM totals").fetchone()[0])

    @property
    def model(self) -> str:
        """The embedding model for that language."""
        return model_for(self.language, self._setting)

    @property
    def size(self) -> int:
        """The number of entries."""
        return int(self._db.execute("SELECT entries FROM totals").fetchone()[0])

    @property
    def updated(self) -> float | None:
        """When `Index.update` last finished, as a Unix time; None if it never has."""
        return self._db.execute("SELECT updated FROM totals").fetchone()[0]  # type: ignore[no-any-return]

    def search(self, terms: Iterable[str], limit: int = 20) -> dict[int, float]:
        """Return the BM25 scores of the best entries that have any of these terms, by id."""
        if not (expression := _any_of(terms)):
            return {}
        by_field = self._fields.values()
        hits = self._db.execute(
            f"SELECT rowid, -bm25(postings{', ?' * len(by_field)}) AS score FROM postings"
            " WHERE postings MATCH ? ORDER BY score DESC LIMIT ?",
            (*by_field, expression, limit),
        )
        return dict(hits)

    def containing(self, text: str) -> Iterator[Row]:
        """Yield the entries that have every word of a text, stop words included.

        This reads every entry, so it is for a search that somebody asked for, and not for a turn.
        """
        wanted = set(split_words(text))
        query = "SELECT id, text FROM entries WHERE text LIKE ?"
        longest = max(filter(str.isascii, wanted), key=len, default="")
        for id, stored in self._db.execute(query, (f"%{longest}%",)) if wanted else ():
            if wanted.issubset(split_words(stored)):
                yield self.rows([id])[id]

    def frequencies(self, terms: Iterable[str]) -> dict[str, int]:
        """Return how many entries have each of these terms."""
        counts = dict.fromkeys(terms, 0)
        return counts | dict(self._each("term, entries", "vocabulary ON term", counts))

    def completions(self, prefix: str, limit: int = 10) -> dict[str, int]:
        """Return the first terms that start with `prefix`, and how many entries have each."""
        query = "SELECT term, entries FROM vocabulary WHERE term >= ? AND term < ? LIMIT ?"
        return dict(self._db.execute(query, (prefix, prefix + "\U0010ffff", limit)))

    def similarity(self, text: str, table: str = "entries") -> Similarity | None:
        """Compare a text with the entries by meaning.

        Returns None if the model is missing, or over a tenth of the entries have no vector yet.
        """
        if not self.has_vectors or not (model := load_model(self.model)):
            return None
        matrix = matrix_of(self._db, model.name, table)
        return Similarity(self._db, model, matrix, text, table) if matrix else None

    def closest_lines(self, text: str, limit: int) -> dict[int, float]:
        """Return the cosines of the `Entry.lines` nearest to a text, by entry id, best first."""
        similarity = self.similarity(text, "lines")
        cosines = similarity.best(limit) if similarity else {}
        entries = {part.id: part.entry for part in self._parts("lines", cosines)}
        best = {entries[id]: cosines[id] for id in reversed(cosines)}
        return dict(sorted(best.items(), key=lambda pair: -pair[1]))

    def _search_cues(self, terms: Iterable[str], limit: int) -> list[int]:
        """Return the ids of the cues that match these terms best."""
        matching = "SELECT rowid FROM cue_postings WHERE cue_postings MATCH ?"

        def is_rare(term: str) -> bool:
            beyond = f"{matching} LIMIT 1 OFFSET {_MOST_CUES_OF_A_TERM}"
            return not self._db.execute(beyond, (_any_of([term]) or '""',)).fetchone()

        query, expression = f"{matching} ORDER BY rank LIMIT ?", _any_of(filter(is_rare, terms))
        return [id for (id,) in self._db.execute(query, (expression, limit))] if expression else []

    def _parts(self, table: str, ids: Iterable[int], by: str = "id") -> list[Part]:
        """Return the cues or the lines with these ids, or with `by="entry"`, of these entries."""
        found = self._each("p.id, entry, text, terms", f"{table} p ON p.{by}", ids)
        return list(map(Part._make, found))

    def _keys_of(self, path: str, prefix: str) -> list[str]:
        """Return those keys of a document that start with `prefix`."""
        query = "SELECT key FROM documents d JOIN keys ON document = d.id WHERE path = ?"
        return [key for (key,) in self._db.execute(query, (path,)) if key.startswith(prefix)]

    def _calibration(self) -> calibration.Calibration | None:
        return calibration.stored(self._db, self.model)

    def _spellings(self, initial: str, shortest: int, longest: int) -> list[tuple[str, int, str]]:
        """Return the terms of this initial and length, each with its count and a spelling."""
        query = (
            "SELECT term, entries, word FROM vocabulary"
            " WHERE term >= ? AND term < ? AND length(term) BETWEEN ? AND ?"
        )
        return self._db.execute(
            query, (initial, f"{initial}\U0010ffff", shortest, longest)
        ).fetchall()

    def _dated(self, first: str, last: str, limit: int) -> list[int]:
        """Return the ids of the entries about these days, the latest day first."""
        query = (
            "SELECT id FROM entries WHERE date != '' AND date BETWEEN ? AND ?"
            " ORDER BY date DESC, id LIMIT ?"
        )
        return [id for (id,) in self._db.execute(query, (first, last, limit))]

    @property
    def has_vectors(self) -> bool:
        """True if at least nine entries in ten have been embedded by this index's model."""
        entries, model, waiting = self._db.execute(
            "SELECT entries, model, waiting FROM totals"
        ).fetchone()
        return bool(
            model and model == self.model and waiting < entries and waiting <= entries / 10 + 1
        )

    def rows(self, ids: Iterable[int]) -> dict[int, Row]:
        """Return the entries with these ids, by id and in this order. Unknown ids are skipped."""
        columns = "".join(f", f{number}" for number in range(len(self._fields)))
        found = self._each(
            f"e.id, d.path, e.text, e.date{columns}",
            "entries e ON e.id = j.value CROSS JOIN documents d ON d.id = e.document AND e.id",
            ids,
        )
        names = tuple(self._fields)
        return {
            id: Row(id, path, text, dict(zip(names, terms, strict=True)), date)
            for id, path, text, date, *terms in found
        }

    def ids(self, path: str) -> range:
        """Return the ids of a document's entries."""
        query = "SELECT first, first + count FROM documents WHERE path = ?"
        return range(*self._db.execute(query, (path,)).fetchone() or (0,))

    def data(self, paths: Iterable[str]) -> dict[str, dict[str, Any]]:
        """Return the `data` of these documents, by path. Unknown paths are skipped."""
        found = self._each("d.path, data", "documents d ON d.path", paths)
        return {path: json.loads(data) for path, data in found}

    def stamps(self, paths: Iterable[str] | None = None, *, under: str = "") -> dict[str, int]:
        """Return the stamps of these documents, or else of all whose paths start with `under`."""
        if paths is None:
            query = "SELECT path, stamp FROM documents WHERE path >= ? AND path < ?"
            return dict(self._db.execute(query, (under, under + "\U0010ffff")))
        return dict(self._each("d.path, stamp", "documents d ON d.path", paths))

    def find(self, keys: Iterable[str]) -> dict[str, list[str]]:
        """Return the paths of the documents that have each key. Unused keys are left out."""
        found: dict[str, list[str]] = {}
        tables = "keys k ON k.key = j.value CROSS JOIN documents d ON d.id = k.document AND k.key"
        for key, path in self._each("k.key, d.path", tables, dict.fromkeys(keys)):
            found.setdefault(key, []).append(path)
        return found

    def count(self, key: str) -> int:
        """Return how many documents have this key."""
        return int(
            self._db.execute("SELECT count(*) FROM keys WHERE key = ?", (key,)).fetchone()[0]
        )

    def problems(self) -> dict[str, str]:
        """Return the problem of each document that has one, by path."""
        query = "SELECT path, problem FROM documents WHERE problem != '' ORDER BY path"
        return dict(self._db.execute(query))

    def _each(self, columns: str, join: str, values: Iterable[object]) -> sqlite3.Cursor:
        # CROSS JOIN keeps SQLite from scanning the table and searching the list.
        query = f"SELECT {columns} FROM json_each(?) j CROSS JOIN {join} = j.value"
        return self._db.execute(query, (json.dumps(list(values)),))


def _any_of(terms: Iterable[str]) -> str:
    """Return an FTS5 query for any of these terms, in which no term is read as syntax."""
    usable = (term.replace('"', '""') for term in dict.fromkeys(terms) if term.isprintable())
    return " OR ".join(f'"{term}"' for term in usable)
