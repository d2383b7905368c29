"""Adam (Kingma and Ba, 2015) that touches only the batch's embedding rows."""

from typing import Any

import keras
import tensorflow as tf

from bgru_caru.layers.base import Tensor, serializable
from bgru_caru.models.optimizers.sparse_updates import SparseUpdates


@serializable
class LazyAdam(SparseUpdates, keras.optimizers.Adam):
    """A row's E[g²] runs over the steps in which it occurs, and it has no momentum.

    Args:
        table_rate: Multiplies the rate for those rows. The other arguments are Keras's.
    """

    def __init__(self, learning_rate: Any = 1e-3, table_rate: float = 1.0, **kwargs: Any) -> None:
        super().__init__(learning_rate=learning_rate, **{"epsilon": 1e-8, **kwargs})
        self.table_rate = table_rate

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        means, squares = self._momentums[index].value, self._velocities[index].value
        step, rate = tf.cast(self.iterations + 1, tf.float32), tf.cast(learning_rate, tf.float32)
        if not isinstance(gradient, tf.IndexedSlices):
            tf.raw_ops.ResourceApplyAdam(
                var=variable.handle,
                m=means.handle,
                v=squares.handle,
                beta1_power=self.beta_1**step,
                beta2_power=self.beta_2**step,
                lr=rate,
                beta1=self.beta_1,
                beta2=self.beta_2,
                epsilon=self.epsilon,
                grad=gradient,
            )
            return
        rows, g = gradient.indices, gradient.values
        before = tf.raw_ops.ResourceGather(resource=squares.handle, indices=rows, dtype=g.dtype)
        after = self.beta_2 * before + (1 - self.beta_2) * g * g
        rate *= self.table_rate * tf.sqrt(1 - self.beta_2**step)
        change = rate * g * tf.math.rsqrt(after + self.epsilon**2)
        tf.raw_ops.ResourceScatterUpdate(resource=squares.handle, indices=rows, updates=after)
        tf.raw_ops.ResourceScatterSub(resource=variable.handle, indices=rows, updates=change)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "table_rate": self.table_rate}
