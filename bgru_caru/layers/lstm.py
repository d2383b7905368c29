"""The LSTM, which CARU is compared with."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from bgru_caru.layers.base import Shape, Tensor, affine, serializable
from bgru_caru.layers.cell import Products, RecurrentCell, States


@serializable
class LSTMCell(RecurrentCell):
    """Keras's LSTM cell, weight for weight, in the form that `Recurrence` runs.

        i, f, g, o = W x + U h + b
        c' = σ(f) ⊙ c + σ(i) ⊙ tanh(g)
        h' = σ(o) ⊙ tanh(c')

    Args:
        units: The size of `h` and of `c`.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.state_size = [self.units, self.units]

    def build(self, input_shape: Shape) -> None:
        gates = 4 * self.units
        self.kernel = self.add_weight((input_shape[-1], gates), "glorot_uniform", name="kernel")
        self.recurrent_kernel = self.add_weight(
            (self.units, gates), "orthogonal", name="recurrent_kernel"
        )
        self.bias = self.add_weight((gates,), self._remembering_bias, name="bias")

    def _remembering_bias(self, shape: Shape, dtype: Any) -> Tensor:
        """The forget gate starts open."""
        return ops.repeat(ops.convert_to_tensor([0.0, 1.0, 0.0, 0.0], dtype), self.units)

    @property
    def recurrent_kernels(self) -> Sequence[keras.Variable]:
        return (self.recurrent_kernel,)

    def project(self, inputs: Tensor) -> Tensor:
        return affine(inputs, self.kernel, self.bias)

    def step(self, projected: Tensor, states: States, products: Products) -> States:
        h, c = states
        (U,) = products
        i, f, g, o = ops.split(projected + U(h), 4, axis=-1)
        c = ops.sigmoid(f) * c + ops.sigmoid(i) * ops.tanh(g)
        return ops.sigmoid(o) * ops.tanh(c), c
