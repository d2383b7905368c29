"""The content-adaptive recurrent unit of Chan, Ke and Im (2020)."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from bgru_caru.layers.base import Shape, Tensor, affine, serializable
from bgru_caru.layers.cell import Products, RecurrentCell, States


@serializable
class CARUCell(RecurrentCell):
    """A gated cell whose gate also weighs the input's own content.

        x  = A v + a                  v: the input
        n  = tanh(B h + b + x)
        z  = σ(C h + c + D v + d)
        l  = σ(x) ⊙ z
        h' = (1 − l) ⊙ h + l ⊙ n      but at a sequence's first real step, h' = tanh(x)

    The states are `h` and `started`, a `[batch, 1]` flag that is 0 before the first real step. To
    continue from an `h` of your own, pass ones for it.

    Args:
        units: The size of `h`.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.state_size = [self.units, 1]

    def build(self, input_shape: Shape) -> None:
        both = 2 * self.units
        # [A D] and [a d]; and [B C] with [b c] as its last row, so that `step` needs one product.
        self.kernel = self.add_weight((input_shape[-1], both), "glorot_uniform", name="kernel")
        self.bias = self.add_weight((both,), "zeros", name="bias")
        self.recurrent_kernel = self.add_weight(
            (self.units + 1, both), _orthogonal_over_zeros, name="recurrent_kernel"
        )

    @property
    def recurrent_kernels(self) -> Sequence[keras.Variable]:
        return (self.recurrent_kernel,)

    def project(self, inputs: Tensor) -> Tensor:
        return affine(inputs, self.kernel, self.bias)

    def step(self, projected: Tensor, states: States, products: Products) -> States:
        h, started = states
        (BC_bc,) = products
        x, Dv_d = ops.split(projected, 2, axis=-1)
        # At the first step h and `started` are 0. So then is B h + b, which leaves n = tanh(x).
        Bh_b, Ch_c = ops.split(BC_bc(ops.concatenate([h, started], axis=-1)), 2, axis=-1)
        n = ops.tanh(Bh_b + x)
        z = ops.sigmoid(Ch_c + Dv_d)
        gate = ops.where(started > 0, ops.sigmoid(x) * z, 1)  # l
        return h + gate * (n - h), ops.ones_like(started)


def _orthogonal_over_zeros(shape: tuple[int, int], dtype: Any) -> Tensor:
    matrix = keras.initializers.Orthogonal()((shape[0] - 1, shape[1]), dtype)
    return ops.pad(matrix, [(0, 1), (0, 0)])
