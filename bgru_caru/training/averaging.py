"""An epoch's weights, as the mean of snapshots taken during it.

At a small batch and a fixed rate, accuracy moves by a point or two from one step to the next. The
mean has less of that noise, and leaves the steps themselves as they are.
"""

import keras
import numpy as np


class EpochMean:
    """Averages up to so many evenly spaced snapshots. The last is at the epoch's end."""

    def __init__(self, model: keras.Model, steps: int, snapshots: int) -> None:
        self.weights: list[np.ndarray] = []
        self._model, self._steps, self._snapshots = model, steps, snapshots
        self._passed = self._taken = 0

    def after(self, steps_done: int) -> None:
        due = steps_done * self._snapshots // self._steps
        if due == self._passed:
            return
        self._passed, self._taken = due, self._taken + 1
        if self._taken == 1:
            self.weights = self._model.get_weights()
            return
        for mean, change in zip(self.weights, self._model.get_weights(), strict=True):
            change -= mean
            change /= self._taken
            mean += change
