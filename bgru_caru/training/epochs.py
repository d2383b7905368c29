"""The loop over epochs, which stops early, keeps the best one, and resumes."""

import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bgru_caru.config import Settings
from bgru_caru.datasets.order import batch_rows
from bgru_caru.errors import InputError
from bgru_caru.text.token_ids import TokenIds
from bgru_caru.training.averaging import EpochMean
from bgru_caru.training.checkpoints import State, load_state, save_state
from bgru_caru.training.progress import Progress
from bgru_caru.training.stopping import (
    best_epoch,
    guessing_loss,
    loss_stalled_epochs,
    stalled_epochs,
)
from bgru_caru.training.trainer import Trainer


@dataclass(frozen=True)
class Epochs:
    """One training.

    Attributes:
        validate: Gives some weights' validation figures. With None, the last epoch wins.
        checkpoint: The file to go on from, if it is there, and to write after each epoch.
    """

    trainer: Trainer
    ids: TokenIds
    targets: np.ndarray
    settings: Settings
    progress: Progress
    validate: Callable[[list[np.ndarray]], dict[str, float]] | None = None
    checkpoint: Path | None = None

    def run(self) -> State:
        settings, state = self.settings, self._resume()
        history, guessing = state.history, guessing_loss(self.targets, settings.multi_label)
        while not state.finished:
            started, epoch = time.perf_counter(), len(history)
            figures, weights = self.train_once(epoch)
            if self.validate is not None:
                # Workers must decide alike, though their machines may round otherwise.
                own = self.validate(weights)
                [scores] = self.trainer.from_chief([list(own.values())])
                figures |= zip(own, scores.tolist(), strict=True)
            self._check_finite([*figures.values(), *weights], epoch)
            history.append(figures)
            if best_epoch(history) == len(history):
                state.best_weights = weights
            finished = len(history) == settings.epochs
            if self.validate is not None:
                finished |= stalled_epochs(history, guessing) >= settings.patience
                if loss_stalled_epochs(history, guessing):
                    rate = figures["learning_rate"] * settings.rate_drop
                    self.trainer.network.optimizer.learning_rate = rate
            state.variables = [] if finished else self.trainer.variables
            if self.checkpoint:
                save_state(self.checkpoint, state)
            self.progress.record(epoch, figures, time.perf_counter() - started)
        self.progress.say(f"Kept epoch {best_epoch(history)}.")
        return state

    def train_once(self, epoch: int) -> tuple[dict[str, float], list[np.ndarray]]:
        """Returns the epoch's figures, and the weights that stand for it."""
        settings, network = self.settings, self.trainer.network
        lengths, size = self.ids.lengths, settings.batch_size
        passes = math.ceil(settings.epoch_steps / math.ceil(len(lengths) / size))
        numbers = range(epoch * passes, (epoch + 1) * passes)
        batches = [rows for i in numbers for rows in batch_rows(lengths, size, settings.seed, i)]
        mean = EpochMean(network, len(batches), settings.snapshots)
        with self.progress.bar(epoch, settings.epochs, len(batches)) as advance:
            for done, means in self.trainer.run(self.ids, self.targets, batches):
                self._check_finite([means], epoch)
                mean.after(done)
                advance(done)
        (loss, accuracy), rate = means.tolist(), float(network.optimizer.learning_rate.numpy())
        return {"loss": loss, "accuracy": accuracy, "learning_rate": rate}, mean.weights

    def _resume(self) -> State:
        """Only the chief has a checkpoint, so workers need no folder in common."""
        state = load_state(self.checkpoint) if self.checkpoint else State()
        share, variables = self.trainer.from_chief, self.trainer.variables
        facts = np.frombuffer(json.dumps([state.history, state.finished]).encode(), np.uint8)
        [size] = share([len(facts)])
        history, finished = json.loads(share([np.resize(facts, int(size))])[0].tobytes())
        if not history:
            return State()
        self.progress.say(f"Resuming after epoch {len(history)}, from {self.checkpoint}.")
        best_weights = share(state.best_weights or self.trainer.network.weights)
        if finished:
            return State(history, best_weights)
        for variable, value in zip(variables, share(state.variables or variables), strict=True):
            variable.assign(value)
        return State(history, best_weights, variables)

    def _check_finite(self, values: Sequence[Any], epoch: int) -> None:
        if not all(np.isfinite(value).all() for value in values):
            clipping = "" if self.settings.clip_norm else ", or set a clip_norm"
            raise InputError(
                f"The loss stopped being finite in epoch {epoch + 1}: the weights outgrew float32 "
                f"at learning_rate={self.settings.learning_rate:g}. Lower the rate{clipping}."
            )
