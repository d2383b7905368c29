"""How far a share of the rows, or the gap between two models, can be trusted."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

Z_95 = 1.959964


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
