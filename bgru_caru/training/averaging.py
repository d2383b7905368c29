"""An epoch's weights, as the mean of snapshots taken during it.

At a small batch and a fixed rate, accuracy moves by a point or two from one step to the next. The
mean has less of that noise, and leaves the steps themselves as they are.
"""

from typing import Any

import keras
import numpy as np


class EpochMean(keras.callbacks.Callback):
    """Averages up to so many evenly spaced snapshots. The last is at the epoch's end."""

    def __init__(self, steps: int, snapshots: int) -> None:
        super().__init__()
        self.weights: list[np.ndarray] = []
        self._steps, self._snapshots = steps, snapshots
        self._passed = self._taken = 0

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        due = min(batch + 1, self._steps) * self._snapshots // self._steps
        if due == self._passed:
            return
        self._passed, self._taken = due, self._taken + 1
        if self._taken == 1:
            self.weights = self.model.get_weights()
            return
        for mean, change in zip(self.weights, self.model.get_weights(), strict=True):
            change -= mean
            change /= self._taken
            mean += change
