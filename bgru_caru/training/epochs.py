"""The loop over epochs, which stops early and restores the best one."""

import math
import time
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from bgru_caru.config import Settings
from bgru_caru.errors import InputError
from bgru_caru.models import Network
from bgru_caru.training.averaging import EpochMean
from bgru_caru.training.batches import epoch_batches
from bgru_caru.training.progress import Progress
from bgru_caru.training.stopping import History, best_epoch, loss_stalled_epochs, stalled_epochs

TEXTS_PER_CALL = 200


def run_epochs(
    network: Network,
    ids: tf.RaggedTensor,
    targets: np.ndarray,
    validate: Callable[[], tuple[float, float]] | None,
    settings: Settings,
    progress: Progress,
) -> History:
    """Trains the network, and leaves it with the weights of its best epoch.

    Args:
        validate: Returns the validation accuracy and loss. With None, the last epoch is kept.
    """
    # Several steps to a call spare Python's overhead, and are traced once for all batch shapes.
    network.steps_per_execution = max(TEXTS_PER_CALL // settings.batch_size, 2)
    history: History = []
    for epoch in range(settings.epochs):
        started = time.perf_counter()
        figures, weights = _train_epoch(network, ids, targets, epoch, settings, progress)
        if validate is not None:
            latest = network.get_weights()
            network.set_weights(weights)
            figures["validation_accuracy"], figures["validation_loss"] = validate()
            network.set_weights(latest)
        history.append(figures)
        if best_epoch(history) == len(history):
            best_weights = weights
        progress.record(epoch, figures, time.perf_counter() - started)
        if validate is None:
            continue
        if stalled_epochs(history, targets) >= settings.patience:
            break
        if loss_stalled_epochs(history, targets):
            network.optimizer.learning_rate = figures["learning_rate"] * settings.rate_drop
    network.set_weights(best_weights)
    progress.say(f"Kept epoch {best_epoch(history)}.")
    return history


def _train_epoch(
    network: Network,
    ids: tf.RaggedTensor,
    targets: np.ndarray,
    epoch: int,
    settings: Settings,
    progress: Progress,
) -> tuple[dict[str, float], list[np.ndarray]]:
    """Returns the epoch's figures, and the weights that stand for it."""
    batches = epoch_batches(ids, targets, settings.batch_size, settings.seed, epoch)
    mean = EpochMean(len(batches), settings.snapshots)
    with progress.bar(epoch, settings.epochs, len(batches)) as bar:
        fitted = network.fit(batches, shuffle=False, verbose=0, callbacks=[bar, mean])
    figures = {name: values[-1] for name, values in fitted.history.items()}
    if not math.isfinite(figures["loss"]):
        raise InputError(
            f"The loss stopped being finite in epoch {epoch + 1}. Lower the learning rate."
        )
    return figures | {"learning_rate": float(network.optimizer.learning_rate)}, mean.weights
