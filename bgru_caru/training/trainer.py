"""The network's train step, run on one device or by any `tf.distribute` strategy.

Keras's `fit` doesn't work across machines, so this loop drives the step itself.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from bgru_caru.data.batches import batch_rows
from bgru_caru.errors import InputError
from bgru_caru.layers.base import Tensor
from bgru_caru.networks import Network
from bgru_caru.networks.batching import read_in_turn
from bgru_caru.networks.losses import likeliest_accuracy
from bgru_caru.runtime.settings import Settings
from bgru_caru.training.corpus import TokenIds
from bgru_caru.training.progress import Progress

# Several steps to a call spare Python's overhead.
TEXTS_PER_CALL = 200


def is_chief(strategy: Any) -> bool:
    """Whether this process is the one that writes: of several workers, the first."""
    return not _has_workers(strategy) or bool(strategy.extended.should_checkpoint)


def _has_workers(strategy: Any) -> bool:
    return isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)


class TrainingData(NamedTuple):
    """By row number."""

    ids: TokenIds
    targets: np.ndarray
    weights: np.ndarray


class Trainer:
    def __init__(
        self,
        build: Callable[[], Network],
        data: TrainingData,
        settings: Settings,
        strategy: tf.distribute.Strategy | None,
    ) -> None:
        self.data, self.settings = data, settings
        self._strategy = strategy = strategy or tf.distribute.get_strategy()
        with strategy.scope():
            self.network = network = build()
            network.optimizer.build(network.trainable_weights)
        self.variables = [*network.weights, *network.optimizer.variables]

        def step(ids: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
            loss, probabilities = network.learn(ids, targets, weights)
            if targets.shape.rank == 1:
                targets = tf.one_hot(targets, probabilities.shape[1])
            right = tf.cast(likeliest_accuracy(targets, probabilities), tf.float32)
            return tf.stack([loss, tf.reduce_mean(right * weights) / strategy.num_replicas_in_sync])

        @tf.function(autograph=False)
        def run_steps(batches: Any, sizes: Tensor) -> Tensor:
            def body(i: Tensor, sums: Tensor) -> tuple[Tensor, Tensor]:
                means = strategy.reduce("sum", strategy.run(step, next(batches)), None)
                return i + 1, sums + sizes[i] * means

            start = tf.constant(0), tf.zeros(2)
            return tf.while_loop(
                lambda i, _: i < tf.size(sizes), body, start, parallel_iterations=1
            )[1]

        self._run_steps = run_steps
        self._traced: Any = None

    def train_epoch(
        self, rows: np.ndarray, epoch: int, progress: Progress, stage: str = ""
    ) -> tuple[dict[str, float], list[np.ndarray]]:
        """Returns the epoch's figures, and the weights that stand for it."""
        settings, network = self.settings, self.network
        lengths, size = self.data.ids.lengths[rows], settings.batch_size
        passes = math.ceil(settings.epoch_steps / math.ceil(len(rows) / size))
        numbers = range(epoch * passes, (epoch + 1) * passes)
        batches = [
            rows[own] for i in numbers for own in batch_rows(lengths, size, settings.seed, i)
        ]
        mean = EpochMean(network, len(batches), settings.snapshots)
        with progress.bar(stage, len(batches)) as advance:
            for done, means in self._run(batches):
                self.check_finite([means], epoch)
                mean.after(done)
                advance(done)
        (loss, accuracy), rate = means.tolist(), float(network.optimizer.learning_rate.numpy())
        return {"loss": loss, "accuracy": accuracy, "learning_rate": rate}, mean.weights

    def assign(self, values: list[np.ndarray]) -> None:
        for variable, value in zip(self.variables, values, strict=True):
            variable.assign(value)

    def check_finite(self, values: Sequence[Any], epoch: int) -> None:
        if not all(np.isfinite(value).all() for value in values):
            clipping = "" if self.settings.clip_norm else ", or set a clip_norm"
            raise InputError(
                f"The loss stopped being finite in epoch {epoch + 1}: the weights outgrew float32 "
                f"at learning_rate={self.settings.learning_rate:g}. Lower the rate{clipping}."
            )

    def _run(self, batches: list[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
        """Trains, and yields the steps done with the mean loss and accuracy so far."""
        stream = iter(
            self._strategy.distribute_datasets_from_function(
                lambda context: stream_batches(*self.data, batches, context)
            )
        )
        if self._traced is None:  # Once for any number of steps, and any shape of a batch.
            self._traced = self._run_steps.get_concrete_function(stream, tf.TensorSpec([None]))
        sizes = np.array(list(map(len, batches)), np.float32)
        per_call = max(TEXTS_PER_CALL // int(sizes.max()), 2)
        sums, rows = np.zeros(2), 0.0
        for first in range(0, len(batches), per_call):
            own = sizes[first : first + per_call]
            # Within one call, TensorFlow expects a collective op to keep its shape.
            for part in own[:, None] if self._strategy.num_replicas_in_sync > 1 else [own]:
                with _losing_workers(self._strategy):
                    sums += self._traced(stream, tf.constant(part)).numpy()
            rows += float(own.sum())
            yield first + len(own), sums / rows

    def from_chief(self, arrays: Sequence[Any]) -> list[np.ndarray]:
        """Gives every worker the chief's arrays. The others' only say what shapes to expect."""
        if not _has_workers(self._strategy):
            return [np.asarray(each) for each in arrays]
        shared = []
        for each in map(np.asarray, arrays):
            wide = each.astype(np.float64)  # It holds every float32, and every count.
            parts = self._strategy.experimental_distribute_values_from_function(
                lambda replica, own=wide: tf.constant(
                    np.zeros_like(own) if replica.replica_id_in_sync_group else own
                )
            )
            with _losing_workers(self._strategy):
                shared.append(self._strategy.reduce("sum", parts, None).numpy().astype(each.dtype))
        return shared


@contextmanager
def _losing_workers(strategy: Any) -> Iterator[None]:
    try:
        yield
    except tf.errors.OpError as error:
        own_faults = tf.errors.InvalidArgumentError, tf.errors.ResourceExhaustedError
        if not _has_workers(strategy) or isinstance(error, own_faults):
            raise
        raise InputError(
            "Lost touch with another worker. Start them all again, and they will resume."
        ) from error


def stream_batches(
    ids: TokenIds,
    targets: np.ndarray,
    weights: np.ndarray,
    batches: list[np.ndarray],
    context: tf.distribute.InputContext,
) -> tf.data.Dataset:
    """For each batch in turn, the part of each of this worker's replicas: ids, targets, weights.

    The rows' weights are scaled so that the mean of the replicas' mean losses is the whole batch's.
    """
    replicas = context.num_replicas_in_sync
    own = np.arange(replicas).reshape(context.num_input_pipelines, -1)[context.input_pipeline_id]

    def read(number: int) -> tuple[np.ndarray, ...]:
        batch = batches[number // len(own)]
        rows = batch[own[number % len(own)] :: replicas]
        weight = replicas * len(rows) / len(batch)
        rows = rows if len(rows) else batch[:1]  # It takes part, with no weight.
        return ids.padded(rows), targets[rows], (weight * weights[rows]).astype(np.float32)

    specs = [
        tf.TensorSpec([None, None], tf.int32),
        tf.TensorSpec([None, *targets.shape[1:]], targets.dtype),
        tf.TensorSpec([None], tf.float32),
    ]
    return read_in_turn(read, len(batches) * len(own), specs)


class EpochMean:
    """An epoch's weights: the mean of up to so many evenly spaced snapshots, the last at its end.

    At a small batch and a fixed rate, accuracy moves by a point or two from one step to the next.
    The mean has less of that noise, and leaves the steps themselves as they are.
    """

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
