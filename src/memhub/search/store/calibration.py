"""Measuring how close sample messages come to an index's entries, as a baseline for real ones.

The samples are invented and model-written, in three files beside this one. Unrelated messages are
on many subjects. Personal ones have answers that depend on the person, and general ones do not.
"""

import sqlite3
from functools import cache
from importlib.resources import files
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from memhub.search.models.embedding import Model
from memhub.search.store.vectors import Similarity, matrix_of, quantised, unit_vectors

if TYPE_CHECKING:
    from memhub.search.store.vectors import Array

_NEAREST_SAMPLES = 3
_MOST_PERSONAL = 0.12
"""The cap on `Calibration.personal`. A vault that is all about a person's life reaches it."""


class Calibration(NamedTuple):
    """The cosines between the sample messages and an index's entries."""

    mean: float
    """The mean cosine of the unrelated messages."""
    best: float
    """The mean, over those messages, of each one's highest cosine."""
    personal: float
    """How personal the entries are, from 0 to `_MOST_PERSONAL`.

    It is how much closer the personal samples come to them than the general samples do.
    """
    samples: bytes
    """The vectors of the personal messages, and then of as many general ones.

    They are stored so that a process that answers one message need not embed them.
    """

    def personal_match(self, message: "Array") -> float:
        """Return how well a message's vector fits an index that is about a person's life.

        It is positive for a message like the personal samples, negative for one like the general
        samples, and 0 for any message if the index is about something else.
        """
        samples = unit_vectors(self.samples, len(message))
        cosines = (samples * message).sum(axis=1).reshape(2, -1)
        cosines.sort()
        personal, general = cosines[:, -_NEAREST_SAMPLES:].mean(axis=1)
        return float(personal - general) * self.personal / _MOST_PERSONAL


def stored(db: sqlite3.Connection, model: str) -> Calibration | None:
    query = "SELECT mean, best, personal, samples FROM calibration WHERE model = ?"
    found = db.execute(query, (model,)).fetchone()
    return Calibration(*found) if found else None


def is_due(db: sqlite3.Connection, model: str) -> bool:
    """Return True if there is no calibration, or the index has since changed size by a tenth."""
    query = (
        "SELECT 1 FROM calibration c, totals t"
        " WHERE c.model = ? AND abs(c.entries - t.entries) <= 0.1 * c.entries"
    )
    return not db.execute(query, (model,)).fetchone()


def calibrate(db: sqlite3.Connection, model: Model) -> None:
    """Compare the sample messages with the entries, and store the `Calibration`."""
    import numpy as np

    if not (matrix := matrix_of(db, model.name)):
        return
    compared = (Similarity(db, model, matrix, text) for text in _messages("unrelated"))
    pairs = [(each.mean, max(each.best(1).values(), default=each.mean)) for each in compared]
    means, bests = zip(*pairs, strict=True)
    samples = _sample_vectors(model)
    cosines = np.einsum("ij,kj->ik", unit_vectors(samples, matrix.whole.shape[1]), matrix.whole)
    personal, general = cosines.max(axis=1).reshape(2, -1).mean(axis=1)
    lead = float(np.clip(personal - general, 0, _MOST_PERSONAL))
    db.execute(
        "INSERT OR REPLACE INTO calibration SELECT ?, entries, ?, ?, ?, ? FROM totals",
        (model.name, *Calibration(fmean(means), fmean(bests), lead, samples)),
    )


@cache
def _sample_vectors(model: Model) -> bytes:
    texts = _messages("personal") + _messages("general")
    return b"".join(quantised(model.embed(text)) for text in texts)


@cache
def _messages(kind: str) -> list[str]:
    file = files(__package__).joinpath(f"{kind}_messages.txt")
    return file.read_text(encoding="utf-8").splitlines()
