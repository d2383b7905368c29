"""Whether a model is as often right as it is confident."""

from dataclasses import dataclass
from typing import Any

import numpy as np

CONFIDENCE_BINS = 10


@dataclass(frozen=True)
class Reliability:
    """Each row's confidence, and whether its label was right."""

    confidence: np.ndarray
    right: np.ndarray
    answered: np.ndarray | None  # None if the model never abstains
    off_topic: np.ndarray | None = None  # None if it has no measure of novelty

    def __add__(self, other: Reliability) -> Reliability:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        joined: list[Any] = [None if a is None else np.concatenate([a, b]) for a, b in pairs]
        return Reliability(*joined)

    def take(self, rows: np.ndarray) -> Reliability:
        taken: list[Any] = [None if own is None else own[rows] for own in vars(self).values()]
        return Reliability(*taken)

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
