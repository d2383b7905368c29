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


def by_family(values: np.ndarray, families: np.ndarray | None) -> np.ndarray:
    """Each family's sum. Near-duplicates are right or wrong together, and so are one trial."""
    if families is None:
        return values
    return np.bincount(np.unique(families, return_inverse=True)[1], values)


@dataclass(frozen=True)
class Difference:
    """How much higher one model scores than another on the same rows, with a 95% interval."""

    change: float
    interval: tuple[float, float]
    rows: int

    @classmethod
    def between(
        cls, old: np.ndarray, new: np.ndarray, families: np.ndarray | None = None
    ) -> Difference:
        """Of the accuracy, from whether each row was right.

        The rule is Agresti and Min's: Wald's, with half a family added to each outcome.
        """
        nets, sizes = by_family(1.0 * new - old, families), by_family(np.ones(len(old)), families)
        net, size = nets.sum(), sizes.mean()
        rows = len(old) + 2 * size
        squares = np.square(nets - sizes * net / len(old)).sum() + size**2
        squares += size * net**2 * (1 / len(old) - 1 / rows)
        return cls.around(float(net / len(old)), squares / rows**2, net / rows, len(old))

    @classmethod
    def around(cls, change: float, variance: float, centre: float, rows: int) -> Difference:
        half = Z_95 * math.sqrt(variance)
        return cls(change, (float(max(centre - half, -1)), float(min(centre + half, 1))), rows)

    @property
    def is_regression(self) -> bool:
        return self.interval[1] < 0

    def __str__(self) -> str:
        low, high = (100 * end for end in self.interval)
        return f"{100 * self.change:+.1f} points (95% interval {low:+.1f} to {high:+.1f})"
