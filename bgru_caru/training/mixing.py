"""How much the network and the two linear models each count, from the validation rows."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from bgru_caru.calibration import label_thresholds, log_probabilities
from bgru_caru.datasets.examples import as_ticks
from bgru_caru.metrics.scores import f1

# The weights of the network, the plain SVM and the naive-Bayes one, and an offset that only
# independent labels feel. Few rows can't move them far from what suits most data.
USUAL = np.array([0.6, 0.4, 0.4, 0.0])
SPREAD = np.array([0.25, 0.5, 0.5, 1.0])


@dataclass(frozen=True)
class Mix:
    weights: np.ndarray  # as `USUAL`
    # On the validation rows: the accuracy, or with independent labels the micro-F1.
    scores: dict[str, float]

    def __str__(self) -> str:
        parts = "Mix: {:.2f} × network + {:.2f} × TF-IDF + {:.2f} × naive Bayes.".format(
            *self.weights
        )
        scores = ", ".join(f"{name} {score:.1%}" for name, score in self.scores.items())
        return f"{parts} On the validation rows: {scores}." if scores else parts


def fit_mix(logits: np.ndarray, targets: np.ndarray) -> Mix:
    """The likeliest weights, moved towards the plain SVM until they score at least as it does.

    Args:
        logits: `[3, rows, labels]`, in the order of `USUAL`.
    """
    if not len(targets):
        return Mix(USUAL, {})
    parts = np.concatenate([logits, np.ones_like(logits[:1])])
    ticks = as_ticks(targets, logits.shape[2])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        mixed, away = np.tensordot(weights, parts, 1), (weights - USUAL) / SPREAD
        logs = log_probabilities(mixed, targets.ndim == 2)
        total = -(logs - (1 - ticks) * mixed if targets.ndim == 2 else logs * ticks).sum()
        return total + away @ away / 2, np.tensordot(parts, np.exp(logs) - ticks) + away / SPREAD

    likeliest = minimize(loss, USUAL, jac=True, bounds=[(0, None)] * 3 + [(None, None)]).x
    plain = np.array([0, max(likeliest[:3].sum(), 1), 0, likeliest[3]])
    least = _score(np.tensordot(plain, parts, 1), targets)
    for share in np.linspace(0, 1, 21):
        weights = (1 - share) * likeliest + share * plain
        if (score := _score(np.tensordot(weights, parts, 1), targets)) >= least:
            break
    return Mix(weights, {"network": _score(logits[0], targets), "TF-IDF": least, "mix": score})


def _score(logits: np.ndarray, targets: np.ndarray) -> float:
    if targets.ndim == 1:
        return float(np.mean(logits.argmax(axis=1) == targets))
    chosen = logits >= label_thresholds(logits, targets)
    return float(f1((chosen & (targets > 0)).sum(), targets.sum(), chosen.sum()))
