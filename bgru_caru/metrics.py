"""Scores of predicted labels against true ones."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bgru_caru.datasets.examples import Label, members

Z_95 = 1.959964
CONFIDENCE_BINS = 10
# A confusion matrix grows with the square of the labels.
MOST_MATRIX_LABELS = 200


def wilson(share: Any, rows: Any, z: float = Z_95) -> tuple[Any, Any]:
    """Wilson's interval, which holds up for few rows and near 0 or 1."""
    spread = z**2 / rows
    centre = (share + spread / 2) / (1 + spread)
    half = np.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return np.maximum(centre - half, 0), np.minimum(centre + half, 1)


@dataclass(frozen=True)
class Difference:
    """How much more often one model is right than another, on the same rows."""

    gained: int
    lost: int
    rows: int

    @classmethod
    def of(cls, old: "Scores", new: "Scores") -> "Difference":
        return cls.between(old.right, new.right)

    @classmethod
    def between(cls, old: np.ndarray, new: np.ndarray) -> "Difference":
        """From whether each row was right."""
        return cls(int(sum(new & ~old)), int(sum(old & ~new)), len(old))

    @property
    def accuracy(self) -> float:
        return (self.gained - self.lost) / self.rows

    @property
    def interval(self) -> tuple[float, float]:
        """At 95%, by Agresti and Min's rule: Wald's, with half a row added to each outcome."""
        rows, net = self.rows + 2, self.gained - self.lost
        half = Z_95 * math.sqrt(self.gained + self.lost + 1 - net**2 / rows) / rows
        return max(net / rows - half, -1), min(net / rows + half, 1)

    @property
    def is_regression(self) -> bool:
        return self.interval[1] < 0

    def __str__(self) -> str:
        low, high = (100 * end for end in self.interval)
        return f"{100 * self.accuracy:+.1f} points (95% interval {low:+.1f} to {high:+.1f})"


@dataclass(frozen=True)
class Reliability:
    """Each row's confidence, and whether its likeliest label was right."""

    confidence: np.ndarray
    right: np.ndarray
    answered: np.ndarray | None  # None if the model never abstains

    def __add__(self, other: "Reliability") -> "Reliability":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        joined: list[Any] = [None if a is None else np.concatenate([a, b]) for a, b in pairs]
        return Reliability(*joined)

    @property
    def bins(self) -> list[dict[str, float]]:
        """The tenths of confidence that have rows."""
        numbers = np.minimum(self.confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
        return [
            {
                "confidence": float(self.confidence[numbers == number].mean()),
                "accuracy": float(self.right[numbers == number].mean()),
                "examples": int(rows),
            }
            for number, rows in zip(*np.unique(numbers, return_counts=True), strict=True)
        ]

    @property
    def expected_error(self) -> float:
        gaps = (each["examples"] * abs(each["confidence"] - each["accuracy"]) for each in self.bins)
        return sum(gaps) / len(self.right)

    @property
    def abstention(self) -> dict[str, float | None] | None:
        if self.answered is None:
            return None
        precision = float(self.right[self.answered].mean()) if self.answered.any() else None
        return {"answered": float(self.answered.mean()), "precision": precision}


@dataclass(frozen=True)
class Scores:
    """Rows' true and predicted labels, and all that follows. Scores of separate rows add up.

    A multi-label row is right only if all of its labels are. A true label that the model doesn't
    know counts as wrong.
    """

    true: Sequence[Label]
    predicted: Sequence[Label]
    known: Sequence[str]
    reliability: Reliability | None = None

    def __add__(self, other: "Scores") -> "Scores":
        return Scores(
            [*self.true, *other.true],
            [*self.predicted, *other.predicted],
            list(dict.fromkeys([*self.known, *other.known])),
            self.reliability and other.reliability and self.reliability + other.reliability,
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
        low, high = wilson(self.accuracy, self.examples)
        return float(low), float(high)

    @property
    def macro_f1(self) -> float:
        """The mean over the labels that are true of, or predicted for, at least one row."""
        _, true, predicted = self._counts
        present = [row["f1"] for name, row in self.classes.items() if true[name] + predicted[name]]
        return sum(present) / max(len(present), 1)

    @property
    def micro_f1(self) -> float:
        """With one label to a row, this is the accuracy."""
        right, true, predicted = (counts.total() for counts in self._counts)
        return 2 * right / max(true + predicted, 1)

    @cached_property
    def classes(self) -> dict[str, dict[str, float]]:
        right, true, predicted = self._counts
        return {
            name: {
                "precision": right[name] / max(predicted[name], 1),
                "recall": right[name] / max(true[name], 1),
                "f1": 2 * right[name] / max(true[name] + predicted[name], 1),
                "examples": true[name],
            }
            for name in self.labels
        }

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
        matrix = np.diag([self._counts[0][name] for name in index])
        for (true, predicted), rows in self.mix_ups.items():
            matrix[index[true], index[predicted]] = rows
        return matrix

    def without_unseen(self) -> "Scores | None":
        """The rows whose labels the model knows, if they are some of the rows but not all."""
        known = set(self.known)
        rows = [i for i, label in enumerate(self.true) if known.issuperset(members(label))]
        if len(rows) in (0, self.examples):
            return None
        return Scores([self.true[i] for i in rows], [self.predicted[i] for i in rows], self.known)

    def headline(self) -> dict[str, Any]:
        names = ("accuracy", "macro_f1", "micro_f1", "examples")
        return {name: getattr(self, name) for name in names}

    def to_json(self) -> dict[str, Any]:
        result = self.headline() | {
            "accuracy_interval": list(self.accuracy_interval),
            "labels": self.labels,
            "classes": self.classes,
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
        return result

    @cached_property
    def _counts(self) -> tuple[Counter[str], Counter[str], Counter[str]]:
        """For each label, the rows in which it is found, true, and predicted."""
        counts: tuple[Counter[str], ...] = Counter(), Counter(), Counter()
        for true, predicted in self._sets():
            for counter, names in zip(counts, (true & predicted, true, predicted), strict=True):
                counter.update(names)
        return counts[0], counts[1], counts[2]

    def _sets(self) -> Any:
        pairs = zip(self.true, self.predicted, strict=True)
        return ((set(members(true)), set(members(predicted))) for true, predicted in pairs)


@dataclass(frozen=True)
class Standing:
    """How one model did on the test rows. Of several folds, the first one's speed stands."""

    scores: Scores
    speed: float  # texts a second

    def __add__(self, other: "Standing") -> "Standing":
        return Standing(self.scores + other.scores, self.speed)
