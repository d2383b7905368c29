"""What our optimisers share, so that a step is right, and fast, on an embedding table."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from bgru_caru.layers.base import Tensor


def sum_repeated_rows(gradient: Tensor) -> Tensor:
    """Gives a sparse gradient one entry for each row.

    A word that occurs twice in a batch has two entries. Squaring them one by one, as Keras's
    optimisers and its clipping do, is not squaring their sum.
    """
    if not isinstance(gradient, tf.IndexedSlices):
        return gradient
    rows, places = tf.unique(gradient.indices)
    values = tf.math.unsorted_segment_sum(gradient.values, places, tf.size(rows))
    return tf.IndexedSlices(values, rows, gradient.dense_shape)


def add_gradients(first: Tensor, second: Tensor) -> Tensor:
    """Sparse ones must be of the same rows, and stay sparse."""
    if isinstance(first, tf.IndexedSlices):
        return tf.IndexedSlices(first.values + second.values, first.indices, first.dense_shape)
    return None if first is None else first + second


class SparseUpdates(keras.optimizers.Optimizer):
    """Hands `update_step` a table's gradient as one entry for each of the batch's rows."""

    def apply(self, grads: Sequence[Tensor], trainable_variables: Any = None) -> None:
        # Keras adds the replicas' gradients up after clipping, which one device wouldn't match.
        replicas = tf.distribute.get_replica_context()
        if replicas and replicas.num_replicas_in_sync > 1:
            present = [gradient for gradient in grads if gradient is not None]
            sums = iter(replicas.all_reduce("sum", present))
            grads = [None if gradient is None else next(sums) for gradient in grads]
        super().apply([sum_repeated_rows(gradient) for gradient in grads], trainable_variables)

    def _all_reduce_sum_gradients(self, grads_and_vars: Any) -> Any:
        return grads_and_vars  # `apply` has done it.

    def _clip_gradients(self, grads: list[Tensor]) -> list[Tensor]:
        # Keras's own global clipping makes a sparse gradient dense, and so updates the whole table.
        if self.global_clipnorm:
            return list(tf.clip_by_global_norm(grads, self.global_clipnorm)[0])
        return list(super()._clip_gradients(grads))
