"""The GRU with a text unit, of Zhang et al. (2019). Numbers in brackets are its equations'."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from bgru_caru.layers.base import Shape, Tensor, affine, serializable
from bgru_caru.layers.cell import Products, RecurrentCell, States


class TextUnit(keras.layers.Layer):
    """u = tanh(W_w h + b_w)    (6)"""

    def __init__(self, units: int, dtype: Any) -> None:
        super().__init__(dtype=dtype, name="text_unit")
        self.supports_masking = True
        self.build((None, units))

    def build(self, input_shape: Shape) -> None:
        units = input_shape[-1]
        self.kernel = self.add_weight((units, units), "glorot_uniform", name="kernel")
        self.bias = self.add_weight((units,), "zeros", name="bias")

    def call(self, h: Tensor) -> Tensor:
        return ops.tanh(affine(h, self.kernel, self.bias))


@serializable
class TextUnitGRUCell(RecurrentCell):
    """A GRU cell whose state is `h` and whose output is the text unit `u`.

        z  = σ(W_z c + U_z h + b_z)              (2)
        r  = σ(W_r c + U_r h + b_r)              (4)
        h̃  = tanh(W_h c + U_h (r ⊙ h) + b_h)     (3)
        h' = (1 − z) ⊙ h + z ⊙ h̃                 (1)
        u  = tanh(W_w h' + b_w)                  (6)

    Unlike in `keras.layers.GRUCell`, `z` weighs the new state, and the reset gate acts before
    the product.

    Args:
        units: The size of `h` and of `u`.
        use_text_unit: If false, the output is `h` itself.
    """

    def __init__(self, units: int, use_text_unit: bool = True, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.use_text_unit = use_text_unit

    def build(self, input_shape: Shape) -> None:
        units = self.units
        # [W_z W_r W_h], [b_z b_r b_h], [U_z U_r] and U_h.
        self.kernel = self.add_weight((input_shape[-1], 3 * units), "orthogonal", name="kernel")
        self.bias = self.add_weight((3 * units,), "zeros", name="bias")
        self.gate_kernel = self.add_weight((units, 2 * units), "orthogonal", name="gate_kernel")
        self.candidate_kernel = self.add_weight(
            (units, units), "orthogonal", name="candidate_kernel"
        )
        if self.use_text_unit:
            self.text_unit = TextUnit(units, self.dtype_policy)

    @property
    def recurrent_kernels(self) -> Sequence[keras.Variable]:
        return self.gate_kernel, self.candidate_kernel

    def project(self, inputs: Tensor) -> Tensor:
        return affine(inputs, self.kernel, self.bias)

    def step(self, projected: Tensor, states: States, products: Products) -> States:
        (h,) = states
        U_zr, U_h = products
        Wc_zr, Wc_h = ops.split(projected, [2 * self.units], axis=-1)
        z, r = ops.split(ops.sigmoid(Wc_zr + U_zr(h)), 2, axis=-1)  # (2), (4)
        candidate = ops.tanh(Wc_h + U_h(r * h))  # (3)
        return (h + z * (candidate - h),)  # (1)

    def emit(self, h: Tensor) -> Tensor:
        return self.text_unit(h) if self.use_text_unit else h

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "use_text_unit": self.use_text_unit}
