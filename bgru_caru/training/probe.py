"""A linear probe: a classifier on texts' vectors that stay as they are.

It is linear discriminant analysis with shrinkage, in closed form. Each label's direction is scaled
to one length, since from few rows the length of a label's mean is mostly noise.
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.optimize import minimize

from bgru_caru.runtime.task import Task
from bgru_caru.training.decision import label_shares
from bgru_caru.training.linear import Linear

# What is added to the scatter's diagonal, for vectors of about length 1. The fewer the labels, the
# more their difference lies along the strong directions, and the more shrinkage pays.
_SHRINKAGE, _LEAST_SHRINKAGE = 18.0, 2.0
_ROWS_IN_A_NAME = 3
_FOLDS, _MOST_HELD_OUT = 4, 1_000
_SHARPENING = 10.0  # of the guesses that self-training learns from


@dataclass(frozen=True)
class Probe:
    """`targets` are those of `Examples.targets`, and `names` has a vector for each label's name."""

    vectors: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    names: np.ndarray
    task: Task

    def fit(self, unlabelled: np.ndarray | None = None) -> Linear:
        """It also learns its own guesses at any further vectors, which weigh as the rows do."""
        ticks, (scale, prior) = self._ticks(), self._calibration()

        def calibrated(vectors: np.ndarray, ticks: scipy.sparse.csr_array) -> Linear:
            kernel, bias = self._directions(vectors, ticks)
            return Linear(np.asarray(scale * kernel, "f"), np.asarray(scale * bias + prior, "f"))

        found = calibrated(self.vectors, ticks)
        if unlabelled is None:
            return found
        guesses = self.task.probabilities(_SHARPENING * found.logits(unlabelled))
        guessed = _shared(guesses, ticks.sum() / len(unlabelled))
        return calibrated(
            np.vstack([self.vectors, unlabelled]), scipy.sparse.vstack([ticks, guessed])
        )

    def _ticks(self) -> scipy.sparse.csr_array:
        """Each row's weight, shared among its labels. A last column has the rows with none."""
        if self.targets.ndim == 2:
            return _shared(self.targets, self.weights[:, None])
        rows, shape = np.arange(len(self.targets)), (len(self.targets), len(self.names) + 1)
        return scipy.sparse.csr_array((self.weights, (rows, self.targets)), shape, np.float32)

    def _directions(self, vectors: np.ndarray, ticks: scipy.sparse.csr_array) -> Linear:
        weights, counts = ticks.sum(axis=1), ticks.sum(axis=0)
        centre = weights @ vectors / max(weights.sum(), 1e-30)
        centred = vectors - centre
        sums = ticks.T @ centred
        means = sums / np.maximum(counts, 1e-30)[:, None]
        centred *= np.sqrt(weights)[:, None]
        scatter = (centred.T @ centred - sums.T @ means).astype(np.float64)
        shrinkage = max(_SHRINKAGE / np.sqrt(len(self.names)), _LEAST_SHRINKAGE)
        scatter[np.diag_indices_from(scatter)] += shrinkage
        means = self._with_names(sums[:-1], counts[:-1, None])
        kernel = scipy.linalg.solve(scatter, means.T, assume_a="sym")
        kernel /= np.sqrt(np.einsum("lf,fl->l", means, kernel).clip(0) + 1e-12)
        return Linear(kernel, -centre @ kernel)

    def _with_names(self, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Each label's mean, drawn towards what its name would lead one to expect.

        That is a regression of all the means on the names, so names that say nothing do nothing.
        """
        names = self.names - self.names.mean(axis=0)
        slope = max(np.vdot(sums, names), 0) / (np.vdot(counts * names, names) + 1e-6)
        return (sums + _ROWS_IN_A_NAME * slope * names) / (counts + _ROWS_IN_A_NAME)

    def _calibration(self) -> tuple[float, np.ndarray]:
        """The scale of the logits and the bias for the labels' shares, from folds of the rows."""
        ticks, places, scores, held = self._ticks(), np.arange(len(self.targets)), [], []
        folds = max(_FOLDS, len(places) // _MOST_HELD_OUT)
        homes = np.random.default_rng(0).permutation(places) % folds
        for fold in range(_FOLDS if folds == _FOLDS else 1):
            own, others = places[homes == fold], places[homes != fold]
            if not self.task.independent:
                own = own[np.isin(self.targets[own], self.targets[others])]
            found = self._directions(self.vectors[others], ticks[others])
            scores.append(found.logits(self.vectors[own]))
            held.append(own)
        rows, logits = np.concatenate(held), np.vstack(scores)
        odds = np.log(self.task.odds(label_shares(self.targets, self.weights, len(self.names))))
        usual = np.array([1 / max(logits.std() if len(rows) else 0, 0.03), 1])

        def loss(factors: np.ndarray) -> float:
            scale, share = factors * usual
            losses = self.task.cross_entropies(scale * logits + share * odds, self.targets[rows])
            return float(self.weights[rows] @ losses + np.square(factors - 1).sum() / 2)

        scale, share = minimize(loss, np.ones(2), bounds=[(0.1, None), (0, None)]).x * usual
        return float(scale), share * odds


def _shared(targets: np.ndarray, weights: np.ndarray | float) -> scipy.sparse.csr_array:
    ticks = np.c_[targets, np.maximum(1 - targets.sum(axis=1), 0)]
    ticks = np.where(ticks > 1e-3, ticks, 0)
    return scipy.sparse.csr_array(weights * ticks / ticks.sum(axis=1, keepdims=True), dtype="f")
