"""Scores of predicted labels against true ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Z_95 = 1.959964


@dataclass(frozen=True)
class Scores:
    """A confusion matrix, and all that follows from it. Scores of separate rows add up."""

    labels: list[str]
    confusion: np.ndarray  # [true, predicted]

    @classmethod
    def of(cls, true: Sequence[str], predicted: Sequence[str], labels: Sequence[str]) -> "Scores":
        """A true label that the model doesn't know gets a row of its own, and counts as wrong."""
        labels = [*labels, *sorted(set(true) - set(labels))]
        index = {label: i for i, label in enumerate(labels)}
        confusion = np.zeros((len(labels), len(labels)), np.int64)
        for truth, answer in zip(true, predicted, strict=True):
            confusion[index[truth], index[answer]] += 1
        return cls(labels, confusion)

    def __add__(self, other: "Scores") -> "Scores":
        if self.labels != other.labels:
            raise ValueError(f"Can't add scores over {self.labels} and over {other.labels}.")
        return Scores(self.labels, self.confusion + other.confusion)

    @property
    def examples(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.examples)

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which holds up for few rows and near 0 or 1."""
        p, spread = self.accuracy, Z_95**2 / self.examples
        centre = (p + spread / 2) / (1 + spread)
        half = math.sqrt(spread * p * (1 - p) + spread**2 / 4) / (1 + spread)
        return max(centre - half, 0.0), min(centre + half, 1.0)

    @property
    def macro_f1(self) -> float:
        """The mean over the labels that are true of, or predicted for, at least one row."""
        present = self.confusion.sum(0) + self.confusion.sum(1) > 0
        return float(np.mean([row["f1"] for row in self.classes.values()], where=present))

    @property
    def classes(self) -> dict[str, dict[str, float]]:
        right, true, predicted = (
            counts.tolist()
            for counts in (self.confusion.diagonal(), self.confusion.sum(1), self.confusion.sum(0))
        )
        return {
            label: {
                "precision": right[i] / max(predicted[i], 1),
                "recall": right[i] / max(true[i], 1),
                "f1": 2 * right[i] / max(true[i] + predicted[i], 1),
                "examples": true[i],
            }
            for i, label in enumerate(self.labels)
        }

    def to_json(self) -> dict[str, Any]:
        return {
            "accuracy": self.accuracy,
            "accuracy_interval": list(self.accuracy_interval),
            "macro_f1": self.macro_f1,
            "examples": self.examples,
            "labels": self.labels,
            "classes": self.classes,
            "confusion": self.confusion.tolist(),
        }
