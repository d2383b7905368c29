"""Scores of predicted labels against true ones."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bgru_caru.data.examples import Label, members
from bgru_caru.evaluation.class_means import Estimate, Ticks
from bgru_caru.evaluation.intervals import Difference, by_family, wilson
from bgru_caru.evaluation.reliability import Reliability
from bgru_caru.runtime.defaults import METRICS

# A confusion matrix grows with the square of the labels.
MOST_MATRIX_LABELS = 200
_MOST_MIX_UPS = 10
# The folds' models learn from much the same rows, so they are lucky or unlucky together.
_CROSS_FIT_WORTH = 2 / 3


def f1(right: int, true: int, predicted: int) -> float:
    return 2 * right / max(true + predicted, 1)


@dataclass(frozen=True)
class Scores:
    """Rows' true and predicted labels, and all that follows. Scores of separate rows add up.

    A multi-label row is right only if all of its labels are. A true label that the model doesn't
    know counts as wrong.

    Attributes:
        families: Each row's, for the intervals. Without them, each row stands alone.
        metric: The one to lead with, and to compare by.
        trained_share: Below 1, the answers are those of stand-ins for the model, which learned from
            only this share of its rows.
    """

    true: Sequence[Label]
    predicted: Sequence[Label]
    known: Sequence[str]
    reliability: Reliability | None = None
    families: np.ndarray | None = None
    metric: str = "accuracy"
    trained_share: float = 1

    def __add__(self, other: Scores) -> Scores:
        families = self.families
        if families is not None:
            families = np.r_[families, other.families]
        return Scores(
            [*self.true, *other.true],
            [*self.predicted, *other.predicted],
            list(dict.fromkeys([*self.known, *other.known])),
            self.reliability and other.reliability and self.reliability + other.reliability,
            families,
            self.metric,
            self.trained_share,
        )

    def where(self, keep: np.ndarray) -> Scores:
        rows = np.flatnonzero(keep)
        return dataclasses.replace(
            self,
            true=[self.true[i] for i in rows.tolist()],
            predicted=[self.predicted[i] for i in rows.tolist()],
            reliability=self.reliability and self.reliability.take(rows),
            families=None if self.families is None else self.families[rows],
        )

    @property
    def examples(self) -> int:
        return len(self.true)

    @property
    def multi_label(self) -> bool:
        return isinstance(self.true[0], tuple)

    @cached_property
    def unseen(self) -> list[str]:
        return sorted({name for label in self.true for name in members(label)} - set(self.known))

    @property
    def labels(self) -> list[str]:
        return [*self.known, *self.unseen]

    @cached_property
    def right(self) -> np.ndarray:
        return np.array([a == b for a, b in zip(self.true, self.predicted, strict=True)])

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        return self.interval("accuracy")

    @property
    def macro_f1(self) -> float:
        """The mean over the labels that are true of, or predicted for, at least one row."""
        return self._estimates["macro_f1"].value

    @property
    def balanced_accuracy(self) -> float:
        """The labels' mean recall. An independent label's rows and its other rows count alike."""
        return self._estimates["balanced_accuracy"].value

    @property
    def micro_f1(self) -> float:
        """With one label to a row, this is the accuracy."""
        return f1(*(int(counts.sum()) for counts in self._ticks.counts))

    @cached_property
    def classes(self) -> dict[str, dict[str, Any]]:
        """A share of no rows is None."""
        counts = (each.tolist() for each in self._ticks.counts)
        return {
            name: {
                "precision": right / predicted if predicted else None,
                "recall": right / true if true else None,
                "f1": f1(right, true, predicted) if true + predicted else None,
                "examples": true,
            }
            for name, right, true, predicted in zip(self.labels, *counts, strict=True)
        }

    def interval(self, metric: str) -> tuple[float, float]:
        """At 95%. It is Wilson's, for as many independent rows as would vary as much."""
        value, sizes = getattr(self, metric), self._family_sizes
        rows = sizes.sum() ** 2 / np.square(sizes).sum()  # Kish's effective number
        if estimate := self._estimates.get(metric):
            variance = self._variance(estimate.influence) + estimate.unseen_variance(sizes.mean())
            # Near 0 or 1 a variance says little, and the rows to a label set a floor.
            least = self._ticks.balanced_rows / sizes.mean()
            rows = min(rows, max(value * (1 - value) / max(variance, 1e-30), least))
        rows *= _CROSS_FIT_WORTH if self.trained_share < 1 else 1
        low, high = map(float, wilson(value, rows))
        return low, high + self._headroom(high)

    @cached_property
    def mix_ups(self) -> Counter[tuple[str, str]]:
        """How often a label was missed, and another was given in its place."""
        pairs: Counter[tuple[str, str]] = Counter()
        for true, predicted in self._sets():
            pairs.update(itertools.product(sorted(true - predicted), sorted(predicted - true)))
        return pairs

    @property
    def confusion(self) -> np.ndarray:
        """`[true, predicted]`: the labels that were found on the diagonal, and the mix-ups."""
        index = {name: i for i, name in enumerate(self.labels)}
        matrix = np.diag([*self._ticks.counts[0]])
        for (true, predicted), rows in self.mix_ups.items():
            matrix[index[true], index[predicted]] = rows
        return matrix

    def gain_over(self, other: Scores, metric: str | None = None) -> Difference:
        """The other scores must be of the same rows. The metric is by default the leading one."""
        metric = metric or self.metric
        if metric == "accuracy":
            found = Difference.between(other.right, self.right, self.families)
        else:
            new, old = self._estimates[metric], other._estimates[metric]
            variance = self._variance(new.influence - old.influence)
            variance += new.unseen_variance(self._family_sizes.mean())
            change = new.value - old.value
            found = Difference.around(change, variance, change, self.examples)
        value, (low, high) = getattr(self, metric), found.interval
        handicap = self._headroom(value) - other._headroom(value)
        return dataclasses.replace(
            found, interval=(low + min(handicap, 0), high + max(handicap, 0))
        )

    def without_unseen(self) -> Scores | None:
        """The rows whose labels the model knows, if they are some of the rows but not all."""
        known = set(self.known)
        keep = np.array([known.issuperset(members(label)) for label in self.true])
        return self.where(keep) if keep.any() and not keep.all() else None

    def headline(self) -> dict[str, Any]:
        names = (*METRICS, "micro_f1", "examples")
        return {name: getattr(self, name) for name in names}

    def to_json(self) -> dict[str, Any]:
        result = self.headline() | {
            "metric": self.metric,
            **{f"{name}_interval": list(self.interval(name)) for name in METRICS},
            "families": len(self._family_sizes),
            "cross_fitted": bool(self.trained_share < 1),
            "multi_label": self.multi_label,
            "labels": self.labels,
            "classes": self.classes,
            "mix_ups": [[*pair, rows] for pair, rows in self.mix_ups.most_common(_MOST_MIX_UPS)],
        }
        if len(self.labels) <= MOST_MATRIX_LABELS:
            result["confusion"] = self.confusion.tolist()
        if self.unseen:
            result["unseen_labels"] = self.unseen
        if seen := self.without_unseen():
            result["without_unseen"] = seen.headline()
        if self.reliability:
            result["calibration_error"] = self.reliability.expected_error
            if abstention := self.reliability.abstention:
                result["abstention"] = abstention
            if self.reliability.off_topic is not None:
                result["off_topic_share"] = float(self.reliability.off_topic.mean())
        return result

    @cached_property
    def _ticks(self) -> Ticks:
        return Ticks(self.true, self.predicted, self.labels)

    @cached_property
    def _estimates(self) -> dict[str, Estimate]:
        recalls = self._ticks.mean_of_both_recalls if self.multi_label else self._ticks.mean_recall
        return {"macro_f1": self._ticks.mean_f1(), "balanced_accuracy": recalls()}

    @cached_property
    def _family_sizes(self) -> np.ndarray:
        return by_family(np.ones(self.examples), self.families)

    def _variance(self, influence: np.ndarray) -> float:
        return float(np.square(by_family(influence, self.families)).sum())

    def _headroom(self, score: float) -> float:
        """The most that the model gains on its stand-ins, if errors fall as 1/√rows."""
        return (1 - score) * (1 - self.trained_share**0.5)

    def _sets(self) -> Any:
        pairs = zip(self.true, self.predicted, strict=True)
        return ((set(members(true)), set(members(predicted))) for true, predicted in pairs)


@dataclass(frozen=True)
class Standing:
    """How one model did on the test rows. Of several folds, the first one's speed stands."""

    scores: Scores
    speed: float  # texts a second

    def __add__(self, other: Standing) -> Standing:
        return Standing(self.scores + other.scores, self.speed)
