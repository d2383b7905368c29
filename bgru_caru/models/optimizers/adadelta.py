"""Adadelta (Zeiler, 2012) that is right, and fast, on an embedding table."""

from typing import Any

import keras
import tensorflow as tf

from bgru_caru.layers.base import Tensor, serializable
from bgru_caru.models.optimizers.sparse_updates import SparseUpdates


@serializable
class Adadelta(SparseUpdates, keras.optimizers.Adadelta):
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
