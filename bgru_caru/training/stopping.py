"""Which epoch was best, and when training has stopped paying."""

from typing import TypeAlias

import numpy as np

# Each epoch's `loss` and `accuracy`, and its `validation_loss` and `validation_accuracy` if any.
# `auto` has a `tempered_loss` too: the validation loss without what overconfidence adds to it.
History: TypeAlias = list[dict[str, float]]
# On rows that are all right, the loss would fall for ever. Below this, that is no gain.
LEAST_LOSS = 1e-3


def best_epoch(history: History) -> int:
    """Counted from 1: the best on the validation rows, or else the last."""
    if "tempered_loss" in history[0]:  # It is far less noisy than the accuracy.
        return int(_losses(history, "tempered_loss").argmin()) + 1
    if "validation_loss" not in history[0]:
        return len(history)
    accuracies = [epoch["validation_accuracy"] for epoch in history]
    ranks = list(zip(accuracies, -_losses(history), strict=True))
    return ranks.index(max(ranks)) + 1


def guessing_loss(targets: np.ndarray, multi_label: bool) -> float:
    """The loss of a model that knows only the labels' shares."""
    if multi_label:
        shares = np.r_[targets.mean(axis=0), 1 - targets.mean(axis=0)]
    else:  # A soft target counts for its likeliest label.
        shares = np.bincount(targets if targets.ndim == 1 else targets.argmax(1)) / len(targets)
    return float(-(shares * np.log(shares + 1e-30)).sum())


def stalled_epochs(history: History, guessing: float) -> int:
    """The epochs since validation accuracy or loss last improved."""
    return min(len(history) - best_epoch(history), loss_stalled_epochs(history, guessing))


def loss_stalled_epochs(history: History, guessing: float) -> int:
    """The epochs since the validation loss last improved.

    From random vectors, a network first spends hundreds of steps near the `guessing_loss`. A lucky
    epoch there must not end the run, so those first epochs don't count. Later ones do, however high
    the loss is, since the L2 penalty alone can lift it again.
    """
    begun = (i for i, epoch in enumerate(history) if epoch["loss"] <= 0.9 * guessing)
    return len(history) - max(int(_losses(history).argmin()) + 1, next(begun, len(history)))


def _losses(history: History, name: str = "validation_loss") -> np.ndarray:
    return np.maximum([epoch[name] for epoch in history], LEAST_LOSS)
