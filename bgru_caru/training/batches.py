"""An epoch's batches, which depend only on the seed and the epoch."""

import numpy as np
import tensorflow as tf

from bgru_caru.layers.base import Tensor

# A batch takes as many recurrent steps as its longest text has tokens, so texts are sorted by
# length, but only within pools of this many batches, which keeps the batches varied.
POOL_BATCHES = 20


def batch_rows(lengths: np.ndarray, batch_size: int, seed: int, epoch: int) -> list[np.ndarray]:
    """Deals every row into one batch."""
    random = np.random.default_rng([seed, epoch])
    rows = random.permutation(len(lengths))
    pools = np.arange(len(rows)) // (batch_size * POOL_BATCHES)
    rows = rows[np.lexsort((lengths[rows], pools))]
    batches = np.split(rows, range(batch_size, len(rows), batch_size))
    return [batches[i] for i in random.permutation(len(batches))]


def epoch_batches(
    ids: tf.RaggedTensor, targets: np.ndarray, batch_size: int, seed: int, epoch: int
) -> tf.data.Dataset:
    """Batches of padded ids and their targets."""
    batches = batch_rows(ids.row_lengths().numpy(), batch_size, seed, epoch)
    order = tf.constant(np.concatenate(batches))
    ends = np.cumsum([len(batch) for batch in batches])
    all_targets = tf.constant(targets)

    def take(start: Tensor, end: Tensor) -> tuple[Tensor, Tensor]:
        rows = order[start:end]
        return tf.gather(ids, rows).to_tensor(), tf.gather(all_targets, rows)

    return untuned(tf.data.Dataset.from_tensor_slices((np.r_[0, ends[:-1]], ends)).map(take))


def untuned(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Turns off tf.data's tuner. An epoch's end would wait seconds for its thread to wake up."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)
