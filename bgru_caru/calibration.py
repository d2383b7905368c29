"""From logits to decisions: a temperature and thresholds, all chosen on validation rows."""

from dataclasses import dataclass

import numpy as np

from bgru_caru.metrics.intervals import wilson

# A lower temperature would magnify rounding, and answers would begin to depend on their batch.
TEMPERATURES = (0.2, 20.0)
# A label with fewer validation rows shares a threshold with the others.
ROWS_FOR_OWN_THRESHOLD = 20
NEVER = 2.0  # a confidence that no answer has


@dataclass(frozen=True)
class Calibration:
    temperature: float = 1.0
    abstain_below: float | None = None
    thresholds: list[float] | None = None  # one for each label of a multi-label model


def calibrate(logits: np.ndarray, targets: np.ndarray, target_precision: float) -> Calibration:
    """`targets` are those of `Examples.targets`. A `target_precision` of 0 never abstains."""
    if not len(targets):
        return Calibration(abstain_below=NEVER if target_precision else None)
    temperature, multi_label = fit_temperature(logits, targets), targets.ndim == 2
    probabilities = as_probabilities(logits / temperature, multi_label)
    right = likeliest_is_right(logits, targets)
    return Calibration(
        temperature,
        _abstain_below(probabilities.max(1), right, target_precision) if target_precision else None,
        label_thresholds(probabilities, targets) if multi_label else None,
    )


def as_probabilities(logits: np.ndarray, multi_label: bool) -> np.ndarray:
    return np.exp(log_probabilities(logits, multi_label))


def log_probabilities(logits: np.ndarray, multi_label: bool) -> np.ndarray:
    logits = logits.astype(np.float64)
    if multi_label:
        return -np.logaddexp(0, -logits)
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def cross_entropy(logits: np.ndarray, targets: np.ndarray, doubt: float = 0) -> float:
    """`doubt` is the share of each target that goes to the wrong answers."""
    logs = log_probabilities(logits, targets.ndim == 2)
    if targets.ndim == 2:
        soft = np.abs(targets - doubt)
        return float(-(soft * logs + (1 - soft) * (logs - logits)).mean())
    true = logs[np.arange(len(targets)), targets]
    others = (logs.sum(axis=1) - true) / (logs.shape[1] - 1)
    return float(-((1 - doubt) * true + doubt * others).mean())


def likeliest_is_right(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    best = logits.argmax(axis=1)
    return best == targets if targets.ndim == 1 else targets[np.arange(len(best)), best] > 0


def fit_temperature(
    logits: np.ndarray, targets: np.ndarray, bounds: tuple[float, float] = TEMPERATURES
) -> float:
    from scipy.optimize import minimize_scalar

    # As in Platt's scaling: n rows that are all right show an error of 1 / (n + 2), not of 0.
    doubt = 1 / (targets.size + 2)
    best = minimize_scalar(
        lambda log: cross_entropy(logits / np.exp(log), targets, doubt),
        bounds=np.log(bounds),
        method="bounded",
    )
    return float(np.exp(best.x))


def label_thresholds(scores: np.ndarray, targets: np.ndarray) -> list[float]:
    """Each label's threshold with the best F1."""
    if not len(targets):
        return [0.5] * scores.shape[1]
    shared = _best_f1_threshold(scores.ravel(), targets.ravel())
    return [
        _best_f1_threshold(column, true) if true.sum() >= ROWS_FOR_OWN_THRESHOLD else shared
        for column, true in zip(scores.T, targets.T, strict=True)
    ]


def _best_f1_threshold(scores: np.ndarray, true: np.ndarray) -> float:
    thresholds, taken, found = _cuts(scores, true)
    return float(thresholds[np.argmax(found / (taken + true.sum()))]) if true.any() else 0.5


def _abstain_below(confidence: np.ndarray, right: np.ndarray, target: float) -> float:
    """The lowest threshold whose precision is above the target by one standard error.

    Without that margin, new rows would miss the target about half of the time.
    """
    thresholds, taken, found = _cuts(confidence, right)
    enough = wilson(found / taken, taken, z=1)[0] >= target
    return float(thresholds[enough].min()) if enough.any() else NEVER


def _cuts(scores: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each way to cut the scores: its threshold, the rows at or above it, and the true ones."""
    order = np.argsort(-scores)
    ranked = scores[order]
    # Halfway to the next score, so that no validation row sits on the edge.
    thresholds = np.r_[(ranked[:-1] + ranked[1:]) / 2, ranked[-1] - 1e-6]
    cuts = np.flatnonzero(np.r_[ranked[:-1] > ranked[1:], True])
    return thresholds[cuts], cuts + 1, np.cumsum(true[order])[cuts]
