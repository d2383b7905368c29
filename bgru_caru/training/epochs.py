"""The loop over epochs, which stops early, restores the best one, and resumes."""

import time
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from bgru_caru.config import Settings
from bgru_caru.errors import InputError
from bgru_caru.models import Network
from bgru_caru.training.averaging import EpochMean
from bgru_caru.training.batches import epoch_batches
from bgru_caru.training.checkpoints import State, load_state, save_state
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
    checkpoint: Path | None = None,
) -> History:
    """Trains the network, and leaves it with the weights of its best epoch.

    Args:
        validate: Returns the validation accuracy and loss. With None, the last epoch is kept.
        checkpoint: The file to go on from, if it is there, and to write after each epoch.
    """
    # Several steps to a call spare Python's overhead, and are traced once for all batch shapes.
    network.steps_per_execution = max(TEXTS_PER_CALL // settings.batch_size, 2)
    if not network.optimizer.built:
        network.optimizer.build(network.trainable_weights)
    variables = [*network.weights, *network.optimizer.variables]
    state = load_state(checkpoint) if checkpoint else State()
    if state.history:
        progress.say(f"Resuming after epoch {len(state.history)}, from {checkpoint}.")
    for variable, value in zip(variables, state.variables, strict=False):
        variable.assign(value)

    history, best_weights, finished = state.history, state.best_weights, state.finished
    del state
    while not finished:
        started, epoch = time.perf_counter(), len(history)
        figures, weights = _train_epoch(network, ids, targets, epoch, settings, progress)
        if validate is not None:
            latest = network.get_weights()
            network.set_weights(weights)
            figures["validation_accuracy"], figures["validation_loss"] = validate()
            network.set_weights(latest)
            del latest
        _check_finite([*figures.values(), *weights], epoch, settings)
        history.append(figures)
        if best_epoch(history) == len(history):
            best_weights = weights
        finished = len(history) == settings.epochs
        if validate is not None:
            finished |= stalled_epochs(history, targets) >= settings.patience
            if loss_stalled_epochs(history, targets):
                network.optimizer.learning_rate = figures["learning_rate"] * settings.rate_drop
        if checkpoint:
            save_state(checkpoint, State(history, best_weights, [] if finished else variables))
        progress.record(epoch, figures, time.perf_counter() - started)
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
    watch = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda _, logs: _check_finite([logs["loss"]], epoch, settings)
    )
    with progress.bar(epoch, settings.epochs, len(batches)) as bar:
        fitted = network.fit(batches, shuffle=False, verbose=0, callbacks=[bar, mean, watch])
    loss = fitted.history.pop("loss")
    [accuracy] = fitted.history.values()
    rate = float(network.optimizer.learning_rate)
    return {"loss": loss[-1], "accuracy": accuracy[-1], "learning_rate": rate}, mean.weights


def _check_finite(values: list[float | np.ndarray], epoch: int, settings: Settings) -> None:
    if not all(np.isfinite(value).all() for value in values):
        clipping = "" if settings.clip_norm else ", or set a clip_norm"
        raise InputError(
            f"The loss stopped being finite in epoch {epoch + 1}: the weights outgrew float32 at "
            f"learning_rate={settings.learning_rate:g}. Lower the rate{clipping}."
        )
