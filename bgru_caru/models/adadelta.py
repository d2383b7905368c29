"""Adadelta (Zeiler, 2012) that is right, and fast, on an embedding table."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from bgru_caru.layers.base import Tensor, serializable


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


@serializable
class Adadelta(keras.optimizers.Adadelta):
    """Adadelta with the rate and ε of its paper, that touches only the batch's embedding rows.

        E[g²]  = ρ E[g²] + (1 − ρ) g²
        Δ      = −√(E[Δ²] + ε) / √(E[g²] + ε) · g
        E[Δ²]  = ρ E[Δ²] + (1 − ρ) Δ²

    A row's averages run over the steps in which it occurs. The arguments are Keras's.
    """

    def __init__(
        self, learning_rate: Any = 1.0, rho: float = 0.95, epsilon: float = 1e-6, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, rho=rho, epsilon=epsilon, **kwargs)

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

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        # TensorFlow's fused kernels update the weights and both averages in place.
        arguments = {
            "var": variable.handle,
            "accum": self._accumulated_grads[index].value.handle,
            "accum_update": self._accumulated_delta_vars[index].value.handle,
            "lr": tf.cast(learning_rate, variable.dtype),
            "rho": tf.constant(self.rho, variable.dtype),
            "epsilon": tf.constant(self.epsilon, variable.dtype),
        }
        if isinstance(gradient, tf.IndexedSlices):
            tf.raw_ops.ResourceSparseApplyAdadelta(
                grad=gradient.values, indices=gradient.indices, **arguments
            )
        else:
            tf.raw_ops.ResourceApplyAdadelta(grad=gradient, **arguments)
