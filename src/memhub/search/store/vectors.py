"""Stored vectors, and finding those nearest to a text.

A vector is stored once for each distinct text, so editing a file embeds only what changed. In
memory, the first few thousand are kept whole. Of the others only the signs are kept, which pick
the candidates that are then read from the index: 48 bytes a passage instead of 1,536.
"""

import json
import sqlite3
import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from memhub.search.models.embedding import Model
from memhub.search.store.schema import VECTORS

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]

_KEPT_WHOLE = 8192
_RESCORED = 300
_MOST_MATRICES = 16


def quantised(vector: "Array") -> bytes:
    return bytes((vector * (127 / (abs(vector).max() or 1))).round().astype("int8").tobytes())


def unit_vectors(stored: bytes, dimensions: int) -> "Array":
    """Return a matrix with a row for each of these quantised vectors."""
    return _unit(_stacked([stored]).reshape(-1, dimensions))


def _stacked(blobs: Sequence[bytes]) -> "Array":
    import numpy as np

    return np.frombuffer(b"".join(blobs), np.int8).reshape(len(blobs), -1)


def _unit(stacked: "Array") -> "Array":
    import numpy as np

    matrix = stacked.astype(np.float32)
    matrix /= np.sqrt(np.einsum("ij,ij->i", matrix, matrix)).clip(min=1)[:, None]
    return matrix


def _signs(matrix: "Array") -> "Array":
    """Return the signs of each vector's values, packed into one column of 64-bit words."""
    import numpy as np

    bits = np.packbits(matrix > 0, axis=1)
    return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64).T.copy()


@dataclass(frozen=True)
class Matrix:
    """An index's vectors in memory: all ids and signs, and the first vectors whole."""

    swept: int
    ids: "Array"
    whole: "Array"
    signs: "Array"


_matrices: OrderedDict[tuple[int, str, str], Matrix] = OrderedDict()
_loading = threading.Lock()


def matrix_of(db: sqlite3.Connection, model: str, table: str = "entries") -> Matrix | None:
    """Return this process's copy of an index's vectors, after loading any new ones."""
    import numpy as np

    identity, swept = db.execute("SELECT identity, swept FROM totals").fetchone()
    with _loading:
        held = _matrices.pop((identity, model, table), None)
        if held and swept - held.swept > len(held.ids) // 10:
            held = None
        parts = [held] if held else []
        room = _KEPT_WHOLE - (len(held.whole) if held else 0)
        cursor = db.execute(
            f"SELECT id, vector FROM {VECTORS[table]} WHERE id > ? AND +model = ? ORDER BY id",
            (int(held.ids[-1]) if held else 0, model),
        )
        while batch := cursor.fetchmany(_KEPT_WHOLE):
            ids, blobs = zip(*batch, strict=True)
            new = _stacked(blobs)
            parts.append(Matrix(swept, np.array(ids), _unit(new[:room]), _signs(new)))
            room -= len(parts[-1].whole)
        if not parts:
            return None
        if len(parts) > 1:
            parts[0] = Matrix(
                parts[0].swept,
                np.concatenate([part.ids for part in parts]),
                np.concatenate([part.whole for part in parts]),
                np.concatenate([part.signs for part in parts], axis=1),
            )
        if identity is not None:
            _matrices[identity, model, table] = parts[0]
        if len(_matrices) > _MOST_MATRICES:
            _matrices.popitem(last=False)
        return parts[0]


class Similarity:
    """The cosines between one text and an index's entries. Valid while its reader is open."""

    def __init__(
        self,
        db: sqlite3.Connection,
        model: Model,
        matrix: Matrix,
        text: str,
        table: str = "entries",
    ) -> None:
        import numpy as np

        self._texts, self._vectors = table, VECTORS[table]
        self._db, self._model, self._matrix = db, model, matrix
        self.vector = model.embed_once(text)
        # Not `@`: BLAS would wake a pool of threads for a millisecond's work.
        self._cosines = np.einsum("ij,j->i", matrix.whole, self.vector)
        self.mean = float(self._cosines.mean())
        """The mean cosine over the index; in a large one, over a part of it."""

    def best(self, limit: int) -> dict[int, float]:
        """Return the cosines of the nearest entries, by id, best first."""
        # Twice as many, because some of the vectors may have lost their entries.
        nearest = self._matrix.ids[(-self._cosines).argsort()[: 2 * limit]].tolist()
        cosines = self._of_vectors(nearest + self._candidates(max(_RESCORED, limit)))
        chosen = sorted(cosines, key=lambda vector: -cosines[vector])[: 2 * limit]
        pairs = self._db.execute(
            f"SELECT e.id, v.id FROM json_each(?) j CROSS JOIN {self._vectors} v ON v.id = j.value"
            f" CROSS JOIN {self._texts} e ON e.digest = v.digest LIMIT ?",
            (json.dumps(chosen), limit),
        )
        return {entry: cosines[vector] for entry, vector in pairs if vector in cosines}

    def of(self, ids: Iterable[int]) -> dict[int, float]:
        """Return the cosines of these entries, by id. An entry without a vector is left out."""
        pairs = self._db.execute(
            f"SELECT e.id, v.id FROM json_each(?) j CROSS JOIN {self._texts} e ON e.id = j.value"
            f" CROSS JOIN {self._vectors} v ON v.digest = e.digest AND v.model = ?",
            (json.dumps(list(ids)), self._model.name),
        ).fetchall()
        cosines = self._of_vectors([vector for _, vector in pairs])
        return {entry: cosines[vector] for entry, vector in pairs}

    def _candidates(self, count: int) -> list[int]:
        """Return the ids of the vectors whose signs best match the query's.

        Only the vectors that are not kept whole in memory are considered.
        """
        import numpy as np

        start = len(self._cosines)
        ids = self._matrix.ids[start:]
        if len(ids) > count:
            distance = np.zeros(len(ids), np.uint16)
            for row, word in zip(self._matrix.signs, _signs(self.vector[None]), strict=True):
                distance += _count_bits(row[start:] ^ word)
            ids = ids[distance.argpartition(count)[:count]]
        return list(ids.tolist())

    def _of_vectors(self, vectors: list[int]) -> dict[int, float]:
        whole = self._matrix.ids[: len(self._cosines)]
        last = int(whole[-1])
        near = [vector for vector in vectors if vector <= last]
        cosines = dict(zip(near, self._cosines[whole.searchsorted(near)].tolist(), strict=True))
        far = self._db.execute(
            "SELECT v.id, v.vector FROM json_each(?) j"
            f" CROSS JOIN {self._vectors} v ON v.id = j.value",
            (json.dumps([vector for vector in vectors if vector > last]),),
        ).fetchall()
        if far:
            ids, blobs = zip(*far, strict=True)
            products = (_unit(_stacked(blobs)) * self.vector).sum(axis=1)
            cosines.update(zip(ids, products.tolist(), strict=True))
        return cosines


def _count_bits(numbers: "Array") -> Any:
    import numpy as np

    if hasattr(np, "bitwise_count"):
        return np.bitwise_count(numbers)
    return np.unpackbits(numbers.view(np.uint8)).reshape(-1, 64).sum(axis=1, dtype=np.uint8)
