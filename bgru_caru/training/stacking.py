"""From the scorers' held-out logits to how much each counts, and on to calibrated answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from bgru_caru.data.examples import as_ticks
from bgru_caru.runtime.answers import Answers, Calibration
from bgru_caru.runtime.task import Task
from bgru_caru.training.calibration import calibrate
from bgru_caru.training.decision import Objective, label_thresholds

# The scorers. The prior knows only how much of the training rows has each label.
NETWORK, PRIOR, PLAIN, BAYES = range(4)
# Their weights, and an offset that only independent labels feel. Few rows can't move them far from
# what suits most data.
USUAL = np.array([0.6, 0.0, 0.4, 0.4, 0.0])
SPREAD = np.array([0.25, 0.5, 0.5, 0.5, 1.0])


@dataclass(frozen=True)
class HeldOutLogits:
    logits: np.ndarray  # [scorers, rows, labels], in the order of `USUAL`
    targets: np.ndarray
    weights: np.ndarray
    strangeness: np.ndarray | None = None

    @classmethod
    def joined(cls, parts: Sequence[HeldOutLogits]) -> HeldOutLogits:
        """Without the rows that have no weight."""
        weights = np.concatenate([part.weights for part in parts])
        logits = np.concatenate([part.logits for part in parts], axis=1)
        targets = np.concatenate([part.targets for part in parts])
        kept, own = weights > 0, [p.strangeness for p in parts if p.strangeness is not None]
        strangeness = np.concatenate(own)[kept] if own else None
        return cls(logits[:, kept], targets[kept], weights[kept], strangeness)


@dataclass(frozen=True)
class Head:
    """All that follows the scorers."""

    mix: np.ndarray  # a weight for each scorer
    offset: float
    calibration: Calibration
    task: Task

    def answers(
        self, logits: np.ndarray, labels: Sequence[str], strangeness: np.ndarray | None = None
    ) -> Answers:
        mixed = _mixed(self.mix, self.offset, logits)
        return self.calibration.answers(mixed, labels, self.task, strangeness)


def prior_logits(shares: np.ndarray, task: Task) -> np.ndarray:
    logits = np.log(task.odds(shares))
    return (logits - logits.mean()).astype(np.float32)


def stacked(network: np.ndarray, prior: np.ndarray, svms: np.ndarray) -> np.ndarray:
    """The scorers' logits, in their order."""
    return np.concatenate([[network, np.broadcast_to(prior, network.shape)], svms])


def fit_head(
    held: HeldOutLogits,
    objective: Objective,
    scorers: Sequence[int],
    target_precision: float = 0,
    off_topic_share: float = 0,
) -> Head:
    """Only these scorers count. One that is alone keeps its logits as they are."""
    mix, offset = np.isin(range(len(held.logits)), scorers) * 1.0, 0.0
    if len(scorers) > 1:
        mix, offset = fit_mix(held, objective, scorers)
    logits = _mixed(mix, offset, held.logits)
    calibration = calibrate(
        logits,
        held.targets,
        held.weights,
        objective,
        target_precision,
        held.strangeness,
        off_topic_share,
    )
    return Head(mix, offset, calibration, objective.task)


def fit_mix(
    held: HeldOutLogits, objective: Objective, scorers: Sequence[int]
) -> tuple[np.ndarray, float]:
    """The likeliest mix and offset, moved towards the plain SVM until they score as well as it."""
    logits, targets, count = held.logits, held.targets, len(held.logits)
    task, ticks = objective.task, as_ticks(targets, logits.shape[2])
    places, used = [*range(count), -1], [*np.isin(range(count), scorers), True]
    usual, spread = USUAL[places] * used, SPREAD[places]

    def mixed(weights: np.ndarray) -> np.ndarray:
        return _mixed(weights[:-1], weights[-1], logits)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        own, away = mixed(weights), (weights - usual) / spread
        losses = task.cross_entropies(own, targets)
        errors = (task.probabilities(own) - ticks) * held.weights[:, None]
        slopes = np.array([*(np.vdot(each, errors) for each in logits), errors.sum()])
        return held.weights @ losses + away @ away / 2, slopes + away / spread

    weights = likeliest = usual
    if len(targets):
        signed = (PRIOR, -1)
        bounds = [(None if i in signed else 0, None) if used[i] else (0, 0) for i in places]
        weights = likeliest = minimize(loss, usual, jac=True, bounds=bounds).x
    # The other metrics hang on the decision, which comes later.
    if len(targets) and NETWORK in scorers and (task.independent or objective.metric == "accuracy"):
        plain = np.zeros_like(likeliest)
        plain[[PLAIN, -1]] = max(likeliest[[NETWORK, PLAIN, BAYES]].sum(), 1), likeliest[-1]
        least = _score(mixed(plain), held, objective)
        for share in np.linspace(0, 1, 21):
            weights = (1 - share) * likeliest + share * plain
            if _score(mixed(weights), held, objective) >= least:
                break
    return weights[:-1], float(weights[-1])


def _mixed(mix: np.ndarray, offset: float, logits: np.ndarray) -> np.ndarray:
    return np.einsum("s,srl->rl", mix, logits) + offset


def _score(logits: np.ndarray, held: HeldOutLogits, objective: Objective) -> float:
    """The accuracy, or with independent labels the micro-F1."""
    task, targets, weights = objective.task, held.targets, held.weights
    if not task.independent:
        return float(weights @ task.is_right(logits.argmax(axis=1), targets))
    probabilities = task.probabilities(logits)
    chosen = probabilities >= label_thresholds(probabilities, targets, weights, objective)
    right, both = weights @ (chosen * targets).sum(axis=1), weights @ (chosen + targets).sum(axis=1)
    return float(right / max(both, 1e-30))
