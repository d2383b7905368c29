"""An epoch's batches, which depend only on the seed and the epoch."""

import numpy as np
import tensorflow as tf

from bgru_caru.layers.base import Tensor
from bgru_caru.text.token_ids import TokenIds

# A batch takes as many recurrent steps as its longest text has tokens, so texts are sorted by
# length, but only within pools of this many batches, which keeps the batches varied.
POOL_BATCHES = 20


def batch_rows(lengths: np.ndarray, batch_size: int, seed: int, epoch: int) -> list[np.ndarray]:
    """Deals every row into one batch. All rows are shuffled, however the file was sorted."""
    random = np.random.default_rng([seed, epoch])
    rows = random.permutation(len(lengths))
    pools = np.arange(len(rows)) // (batch_size * POOL_BATCHES)
    rows = rows[np.lexsort((lengths[rows], pools))]
    batches = np.split(rows, range(batch_size, len(rows), batch_size))
    return [batches[i] for i in random.permutation(len(batches))]


def stream_batches(
    ids: TokenIds,
    targets: np.ndarray,
    batches: list[np.ndarray],
    context: tf.distribute.InputContext,
) -> tf.data.Dataset:
    """For each batch in turn, the part of each of this worker's replicas: ids, targets, weights.

    The weights make the mean of the replicas' mean losses the whole batch's.
    """
    replicas = context.num_replicas_in_sync
    own = np.arange(replicas).reshape(context.num_input_pipelines, -1)[context.input_pipeline_id]

    def read(number: int) -> tuple[np.ndarray, ...]:
        batch = batches[number // len(own)]
        rows = batch[own[number % len(own)] :: replicas]
        weight = replicas * len(rows) / len(batch)
        rows = rows if len(rows) else batch[:1]  # It takes part, with no weight.
        return ids.padded(rows), targets[rows], np.full(len(rows), weight, np.float32)

    def part(number: Tensor) -> tuple[Tensor, ...]:
        tensors = tf.numpy_function(read, [number], [tf.int32, targets.dtype, tf.float32])
        return tuple(
            map(tf.ensure_shape, tensors, [[None, None], [None, *targets.shape[1:]], [None]])
        )

    # `from_generator` would make the process hand freed memory back at once, which slows each step.
    return untuned(tf.data.Dataset.range(len(batches) * len(own)).map(part).prefetch(8))


def untuned(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Turns off tf.data's tuner. An epoch's end would wait seconds for its thread to wake up."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)
