"""Fitting `runtime.novelty`'s measure, and the threshold from which a text is off topic."""

import math

import numpy as np

from bgru_caru.runtime.novelty import Novelty
from bgru_caru.runtime.task import Task
from bgru_caru.runtime.vocabulary import RESERVED, SENTENCE_END
from bgru_caru.training.decision import cuts

# These were chosen on validation rows, for 2 to 150 labels.
_LEAD_WEIGHT, _MOST_SURPLUS = 0.08, 2.0
_SMOOTHING = 0.3
_USUAL_SHARE = 0.75  # of the texts, whose words then add nothing to their novelty
_PRIOR_ROWS = 8  # A label with few held-out rows has much the lead that all have.
# Zipf's law: of all words in general text, 1 / (7 · (rank + 30)) are the one of this rank.
_ZIPF_FACTOR, _ZIPF_SHIFT = 7, 30
UNRANKED = 30_000
# To lose a text that is on topic is this many times as bad as to miss one that isn't.
_COST_OF_A_FALSE_ALARM = 3


def token_strangeness(texts: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """It is high for a token that the training texts lack, and higher if others often have it.

    Args:
        texts: For each id, how many unrelated texts have it, or 0 if too few do to tell of it.
        ranks: Each one's place in a public list of words, commonest first.
    """
    texts = np.r_[np.zeros(len(RESERVED)), texts[len(RESERVED) :]]
    expected = texts.sum() / (_ZIPF_FACTOR * (ranks + _ZIPF_SHIFT))
    strangeness = np.log1p((expected + _SMOOTHING) / (texts + _SMOOTHING)).astype(np.float32)
    strangeness[SENTENCE_END] = 0
    return strangeness


def fit_novelty(
    logits: np.ndarray, strangeness: np.ndarray, weights: np.ndarray, task: Task
) -> tuple[Novelty, np.ndarray]:
    """From held-out rows' calibrated logits. Also returns their novelty, as if each were new."""
    rows, labels = logits.shape
    # Between two labels, weak evidence may be a mixed opinion. Among many, it tells of a new topic.
    lead_weight = _LEAD_WEIGHT * (1 if task.independent else math.log2(labels) ** 0.5)
    if not rows:
        return Novelty(0.0, [0.0] * labels, lead_weight, _MOST_SURPLUS), strangeness
    top, leads = logits.argmax(axis=1), logits.max(axis=1) - task.level(logits)
    overall = np.average(leads, weights=weights)
    sums = np.bincount(top, weights * leads, labels) + _PRIOR_ROWS * overall
    counts = np.bincount(top, weights, labels) + _PRIOR_ROWS
    usual_strangeness = float(np.quantile(strangeness, _USUAL_SHARE))
    found = Novelty(usual_strangeness, (sums / counts).tolist(), lead_weight, _MOST_SURPLUS)
    # Each row has drawn its label's usual lead towards its own, which a new text hasn't.
    usual = np.tile(np.array(found.usual_leads, np.float32), (rows, 1))
    usual[np.arange(rows), top] = (sums[top] - weights * leads) / (counts[top] - weights)
    return found, found.of(logits, strangeness, task, usual)


def threshold_for_share(novelty: np.ndarray, weights: np.ndarray, share: float) -> float | None:
    """The lowest that at most this share of the rows reach. None if they are too few for one."""
    if not len(novelty):
        return None
    thresholds, taken, _ = cuts(novelty, np.zeros(len(novelty)), weights)
    within = taken <= share * taken[-1] * (1 + 1e-9)
    return float(thresholds[within].min()) if within.any() else None


def threshold_for_examples(
    novelty: np.ndarray, weights: np.ndarray, examples: np.ndarray
) -> float | None:
    """The one that best parts the rows from texts that are off topic. None if none helps."""
    costs = _COST_OF_A_FALSE_ALARM * weights / weights.sum()
    counted = np.r_[costs, np.full(len(examples), 1 / len(examples))]
    off_topic = np.arange(len(counted)) >= len(novelty)
    thresholds, taken, caught = cuts(np.r_[novelty, examples], off_topic, counted)
    gains = caught - (taken - caught)
    return float(thresholds[gains.argmax()]) if gains.max() > 0 else None
