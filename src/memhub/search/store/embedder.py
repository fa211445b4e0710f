"""Embedding an index's texts, and storing their vectors."""

import sqlite3
from collections.abc import Callable, Iterable, Mapping
from itertools import repeat
from typing import Any

from memhub.search.models.embedding import Model
from memhub.search.store.schema import PARTS, VECTORS, writing
from memhub.search.store.vectors import quantised
from memhub.search.store.writer import NO_VECTOR

Progress = Callable[[int, int], None]
Mapper = Callable[[Callable[[str], Any], Iterable[str]], Iterable[Any]]

_VECTORS_PER_COMMIT = 128
_SPARE_DAYS = 30
# The vectors of removed texts. They cannot stay in `embeddings`, where a search would count them.
_SPARES = """CREATE TABLE IF NOT EXISTS spare_embeddings(
    digest INT, model TEXT, vector BLOB, since REAL, UNIQUE (digest, model)
)"""


def embed_entries(
    db: sqlite3.Connection, model: Model, run: Mapper = map, progress: Progress | None = None
) -> None:
    """Embed each text that has no vector yet. `run` is `map`, or a pool's."""
    with writing(db):
        db.execute(_SPARES)
        wanted = "FROM spare_embeddings WHERE digest IN (SELECT digest FROM entries)"
        db.execute(f"INSERT OR IGNORE INTO embeddings SELECT NULL, digest, model, vector {wanted}")
        db.execute(f"DELETE {wanted}")
        count = f"SELECT count(*) FROM entries e WHERE {NO_VECTOR}"
        (total,) = db.execute(count, (model.name,)).fetchone()
        db.execute("UPDATE totals SET parts_embedded = 0 WHERE model != ?", (model.name,))
        db.execute("UPDATE totals SET model = ?, waiting = ?", (model.name, total))
    last = 0
    while batch := db.execute(
        "SELECT id, digest, iif(meaning = '', text, meaning) FROM entries e"
        f" WHERE id > ? AND {NO_VECTOR} ORDER BY id LIMIT ?",
        (last, model.name, _VECTORS_PER_COMMIT),
    ).fetchall():
        last = batch[-1][0]
        texts = {digest: text for _, digest, text in batch}
        vectors = map(quantised, run(model.embed, texts.values()))
        waiting = _store(db, model.name, dict(zip(texts, vectors, strict=True)))
        if progress:
            progress(max(0, total - waiting), total)


def embed_parts(db: sqlite3.Connection, model: Model, run: Mapper = map) -> None:
    """Embed the cues and lines that have no vector yet. A search does without them meanwhile."""
    start, end = db.execute("SELECT parts_embedded, next_id FROM totals").fetchone()
    for table in PARTS:
        last = start
        while batch := db.execute(
            f"SELECT entry, digest, iif(meaning = '', text, meaning) FROM {table} p"
            f" WHERE entry >= ? AND NOT EXISTS (SELECT 1 FROM {VECTORS[table]} v"
            " WHERE v.digest = p.digest AND v.model = ?) ORDER BY entry LIMIT ?",
            (last, model.name, _VECTORS_PER_COMMIT),
        ).fetchall():
            last = batch[-1][0]
            texts = {digest: text for _, digest, text in batch}
            vectors = list(map(quantised, run(model.embed, texts.values())))
            with writing(db):
                db.executemany(
                    f"INSERT OR IGNORE INTO {VECTORS[table]} VALUES (NULL, ?, ?, ?)",
                    zip(texts, repeat(model.name), vectors),
                )
    db.execute("UPDATE totals SET parts_embedded = ?", (end,))


def has_new_parts(db: sqlite3.Connection) -> bool:
    """Return True if cues or lines were added since `embed_parts` last finished."""
    query = "SELECT 1 FROM {} WHERE entry >= (SELECT parts_embedded FROM totals)"
    return any(db.execute(query.format(table)).fetchone() for table in PARTS)


def sweep_vectors(db: sqlite3.Connection, *, keep_spares: bool = True) -> None:
    """Delete the vectors of removed texts, after keeping them a while in case a text returns."""
    orphans = "FROM embeddings WHERE digest NOT IN (SELECT digest FROM entries)"
    with writing(db):
        db.execute(_SPARES)
        db.execute(
            "INSERT OR REPLACE INTO spare_embeddings"
            f" SELECT digest, model, vector, julianday() {orphans}"
        )
        expired = "DELETE FROM spare_embeddings WHERE ? OR julianday() - since > ?"
        db.execute(expired, (not keep_spares, _SPARE_DAYS))
        swept = db.execute(f"DELETE {orphans}").rowcount
        for table in PARTS:
            unused = (
                f"DELETE FROM {VECTORS[table]} WHERE digest NOT IN (SELECT digest FROM {table})"
            )
            swept += db.execute(unused).rowcount
        db.execute("UPDATE totals SET swept = swept + ?", (swept,))


def _store(db: sqlite3.Connection, model: str, vectors: Mapping[int, bytes]) -> int:
    """Store these vectors, and return how many entries still have none."""
    with writing(db):
        for digest, vector in vectors.items():
            insert = "INSERT OR IGNORE INTO embeddings VALUES (NULL, ?, ?, ?)"
            if db.execute(insert, (digest, model, vector)).rowcount:
                db.execute(
                    "UPDATE totals SET waiting = waiting"
                    " - (SELECT count(*) FROM entries WHERE digest = ?) WHERE model = ?",
                    (digest, model),
                )
        return int(db.execute("SELECT waiting FROM totals").fetchone()[0])
