"""Which epoch was best, and when training has stopped paying."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bgru_caru.runtime.settings import Settings
from bgru_caru.runtime.task import Task

# Each epoch's `loss` and `accuracy`, and its `validation_loss` and `validation_accuracy` if any.
# `auto` has a `tempered_loss` too: the validation loss without what overconfidence adds to it.
type History = list[dict[str, float]]
# On rows that are all right, the loss would fall for ever. Below this, that is no gain.
LEAST_LOSS = 1e-3
# An epoch of a cross-fit costs five, and must lower the loss by this share to be worth another.
LEAST_GAIN = 0.015
_TEMPERATURES = np.geomspace(1, 4, 9)


def tally(task: Task, logits: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sums over held-out rows, which add up across folds: all, the right ones, and their losses."""
    right = task.is_right(logits.argmax(axis=1), targets)
    losses = (task.cross_entropies(logits / each, targets) for each in _TEMPERATURES)
    return np.array([weights.sum(), *(weights @ each for each in (right, *losses))])


@dataclass(frozen=True)
class Judge:
    """Chooses the rate and the last epoch of some networks, from the tallies of some.

    Its methods take, for each epoch, each network's training figures and its tally.

    Attributes:
        like: A history to follow up to its best epoch, in the place of any tally.
    """

    trained: list[int]
    held_out: list[int]
    settings: Settings
    guessing: float
    cross_fit: bool
    like: History | None = None

    @property
    def epochs(self) -> int:
        return best_epoch(self.like) if self.like else self.settings.epochs

    def figures(self, epoch: list[Any]) -> dict[str, float]:
        own = [epoch[i][0] for i in self.trained]
        figures = {name: float(np.mean([each[name] for each in own])) for name in own[0]}
        rows, right, *losses = np.sum([epoch[i][1] for i in self.held_out], axis=0).tolist()
        if rows:
            figures |= {"validation_accuracy": right / rows, "validation_loss": losses[0] / rows}
            if self.settings.is_stacked:
                figures["tempered_loss"] = min(losses) / rows
        return figures

    def history(self, epochs: list[list[Any]]) -> History:
        """Up to where it would have stopped. A fold goes on while the others need its tallies."""
        history: History = []
        for epoch in epochs:
            if self._ends(history):
                break
            history.append(self.figures(epoch))
        return history

    def has_stopped(self, epochs: list[list[Any]]) -> bool:
        return self._ends(self.history(epochs))

    def rate(self, epochs: list[list[Any]]) -> float:
        """That of the next epoch."""
        history = (self.like or list(map(self.figures, epochs)))[: len(epochs)]
        drops = sum(
            loss_stalled_epochs(history[: i + 1], self.guessing) > 0
            for i, figures in enumerate(history)
            if "validation_loss" in figures
        )
        return self.settings.learning_rate * self.settings.rate_drop**drops

    def _ends(self, history: History) -> bool:
        if len(history) == self.epochs:
            return True
        if not history or "validation_loss" not in history[0]:
            return False
        patience = self.settings.patience
        if self.cross_fit and "tempered_loss" in history[0]:
            begun = _begun(history, self.guessing) + patience < len(history)
            return begun and not is_improving(history, patience)
        return stalled_epochs(history, self.guessing) >= patience


def is_improving(history: History, epochs: int = 1) -> bool:
    """Whether the last so many epochs have lowered the validation loss enough to matter."""
    losses = _losses(
        history, "tempered_loss" if "tempered_loss" in history[0] else "validation_loss"
    )
    return bool(losses[-epochs:].min() < (1 - LEAST_GAIN) * losses[:-epochs].min(initial=np.inf))


def best_epoch(history: History) -> int:
    """Counted from 1: the best on the validation rows, or else the last."""
    if "tempered_loss" in history[0]:  # It is far less noisy than the accuracy.
        return int(_losses(history, "tempered_loss").argmin()) + 1
    if "validation_loss" not in history[0]:
        return len(history)
    accuracies = [epoch["validation_accuracy"] for epoch in history]
    ranks = list(zip(accuracies, -_losses(history), strict=True))
    return ranks.index(max(ranks)) + 1


def stalled_epochs(history: History, guessing: float) -> int:
    """The epochs since validation accuracy or loss last improved."""
    return min(len(history) - best_epoch(history), loss_stalled_epochs(history, guessing))


def loss_stalled_epochs(history: History, guessing: float) -> int:
    """The epochs since the validation loss last improved."""
    return len(history) - max(int(_losses(history).argmin()) + 1, _begun(history, guessing))


def _begun(history: History, guessing: float) -> int:
    """The epochs before learning began.

    From random vectors, a network first spends hundreds of steps near the `guessing` loss. A lucky
    epoch there must not end the run, so those first epochs don't count. Later ones do, however high
    the loss is, since the L2 penalty alone can lift it again.
    """
    return next(
        (i for i, each in enumerate(history) if each["loss"] <= 0.9 * guessing), len(history)
    )


def _losses(history: History, name: str = "validation_loss") -> np.ndarray:
    return np.maximum([epoch[name] for epoch in history], LEAST_LOSS)
