"""Which epoch was best, and when training has stopped paying."""

from typing import TypeAlias

import numpy as np

# Each epoch's `loss` and `accuracy`, and its `validation_loss` and `validation_accuracy` if any.
# `auto` has a `tempered_loss` too: the validation loss without what overconfidence adds to it.
History: TypeAlias = list[dict[str, float]]


def best_epoch(history: History) -> int:
    """Counted from 1: the best on the validation rows, or else the last."""
    if "tempered_loss" in history[0]:  # It is far less noisy than the accuracy.
        return int(np.argmin([epoch["tempered_loss"] for epoch in history])) + 1
    if "validation_loss" not in history[0]:
        return len(history)
    ranks = [(epoch["validation_accuracy"], -epoch["validation_loss"]) for epoch in history]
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
    epoch there must not end the run, so those epochs don't count.
    """
    not_begun = [i + 1 for i, epoch in enumerate(history) if epoch["loss"] > 0.9 * guessing]
    least_loss = int(np.argmin([epoch["validation_loss"] for epoch in history])) + 1
    return len(history) - max([least_loss, *not_begun])
