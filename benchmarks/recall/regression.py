"""The regressions behind the scorer's weights, and judging a feature on data that was left out."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

KINDS = ("passages", "documents")
# A feature may only count in the direction that it was meant to. All others count in favour.
AGAINST = {
    *("open", "size", "absent", "missing", "long_in_few", "background"),
    *("about_assistant", "one_word", "cued", "missing_name", "remark", "acknowledges"),
}
EITHER_WAY = {"bias", "question", "statement"}
PENALTY = {"rank": 2e-3, "line": 2e-3, "gate": 5e-4, "follow_up": 3e-3, "update": 1e-5}
# How strongly the weights for passages and for whole documents are pulled together.
COUPLING = {"rank": 2e-3, "line": 1, "gate": 7e-4, "follow_up": 1, "update": 1e-2}


@dataclass
class Example:
    fold: str
    kind: str
    group: tuple
    """Examples of one group share its weight."""
    share: float
    rows: list
    """The features of one case, or for a softmax those of each of its alternatives."""
    labels: list


class Stage:
    """A logistic regression, or for `rank` and `line` a softmax over each example's rows."""

    def __init__(self, name, examples):
        self.name, self._last = name, {}
        rows = [row for each in examples for row in each.rows]
        self._names = list(rows[0])
        self._x = np.array([list(row.values()) for row in rows], float)
        self._y = np.concatenate([each.labels for each in examples]).astype(float)
        self._sizes = np.array([len(each.rows) for each in examples])
        self._kinds = np.array([KINDS.index(each.kind) for each in examples])
        self._folds = np.array([each.fold for each in examples])
        counts = Counter(each.group for each in examples)
        shares = np.array([each.share / counts[each.group] for each in examples])
        self._shares = shares / shares.sum()
        self._spread = dict(zip(self._names, self._x.std(axis=0), strict=True))
        self.used = [name for name in self._names if self._spread[name] or name == "bias"]
        if "background" in self.used:  # With embeddings, these two add nothing to it.
            self.used = [name for name in self.used if name not in ("size", "absent")]

    def fit(self, without="", dropped=""):
        """Return the weights for each kind of entry, fitted without one fold and one feature."""
        names = [name for name in self.used if name != dropped]
        # The merged vault holds every conversation.
        left_out = [without, "merged"] if without.startswith("conv-") else [without]
        objective = self._objective(~np.isin(self._folds, left_out), names)
        scale = np.array([self._spread[name] or 1 for name in names])
        is_penalised = np.array([name != "bias" for name in names])
        penalty, coupling = PENALTY[self.name] / 2, COUPLING[self.name]

        def penalised(flat):
            weights = flat.reshape(2, -1)
            loss, slope = objective(weights / scale)
            small, apart = weights * is_penalised, (weights - weights[::-1]) * is_penalised
            loss += penalty * (small**2).sum() + coupling * (apart[0] ** 2).sum()
            return loss, (slope / scale + 2 * penalty * small + 2 * coupling * apart).ravel()

        bounds = [
            (None, None) if n in EITHER_WAY else (None, 0) if n in AGAINST else (0, None)
            for n in names
        ]
        start = np.array([self._last.get(name, (0, 0)) for name in names]).T * scale
        found = minimize(
            penalised,
            start.ravel(),
            jac=True,
            bounds=2 * bounds,
            tol=1e-7 if self.name == "rank" else 1e-9,
        )
        best = found.x.reshape(2, -1) / scale
        self._last = dict(zip(names, best.T, strict=True))
        return {
            kind: {name: value for name, value in zip(names, values, strict=True) if value}
            for kind, values in zip(KINDS, best.round(2).tolist(), strict=True)
        }

    def left_out_loss(self, dropped=""):
        """Return the loss of every fold under the weights that were fitted without it."""
        loss = 0
        for fold in map(str, sorted(set(self._folds))):
            fitted = self.fit(fold, dropped)
            weights = [[fitted[kind].get(name, 0) for name in self.used] for kind in KINDS]
            loss += self._objective(self._folds == fold, self.used)(np.array(weights))[0]
        return loss

    def _objective(self, chosen, names):
        """Return the loss and its gradient on the chosen examples, as a function of the weights."""
        rows, sizes = np.repeat(chosen, self._sizes), self._sizes[chosen]
        x, y = self._x[rows][:, [self._names.index(name) for name in names]], self._y[rows]
        shares, starts = self._shares[chosen], np.cumsum(sizes) - sizes
        kinds = np.repeat(self._kinds[chosen], sizes)
        by_kind = [(at, x[at]) for at in (np.flatnonzero(kinds == kind) for kind in (0, 1))]

        def logistic(z):
            return shares @ np.logaddexp(0, (1 - 2 * y) * z), shares * (expit(z) - y)

        def softmax(z):
            odds = np.exp(z - np.repeat(np.maximum.reduceat(z, starts), sizes))
            total, right = np.add.reduceat(odds, starts), np.add.reduceat(odds * y, starts) + 1e-30
            slope = odds * (np.repeat(shares / total, sizes) - y * np.repeat(shares / right, sizes))
            return shares @ np.log(total / right), slope

        def objective(weights):
            z = np.empty(len(y))
            for (at, part), each in zip(by_kind, weights, strict=True):
                z[at] = part @ each
            loss, slope = (softmax if self.name in ("rank", "line") else logistic)(z)
            return loss, np.array([slope[at] @ part for at, part in by_kind])

        return objective
