"""The contract between a recurrent cell and the recurrence that runs it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import keras
from keras import ops

from bgru_caru.layers.base import Tensor, positive

type States = tuple[Tensor, ...]
type Products = Sequence[Callable[[Tensor], Tensor]]


class RecurrentCell(keras.layers.Layer):
    """A cell whose equations are split by what they depend on.

    `project` sees only the input and `emit` only the finished state, so a recurrence runs each
    once for all tokens. Only `step` runs in the loop. `call` chains the three, which makes every
    subclass a normal cell for `keras.layers.RNN`.

    States start at zero, and the first one is the hidden state `h`.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = positive("units", units)
        self.state_size = [self.units]
        self.output_size = self.units

    @property
    def recurrent_kernels(self) -> Sequence[keras.Variable]:
        """The matrices that `step` multiplies by."""
        raise NotImplementedError

    def project(self, inputs: Tensor) -> Tensor:
        """Maps `[rows, features]` to all that `step` needs from the input, side by side."""
        raise NotImplementedError

    def step(self, projected: Tensor, states: States, products: Products) -> States:
        """Returns the next states.

        `products[i](x)` is `x @ recurrent_kernels[i]`. Call each once, and use no other weight:
        that lets the recurrence find a kernel's gradient in one matmul after its loop.
        """
        raise NotImplementedError

    def emit(self, h: Tensor) -> Tensor:
        """Maps the hidden state to the cell's output."""
        return h

    def call(self, inputs: Tensor, states: Any) -> tuple[Tensor, list[Tensor]]:
        states = self.step(self.project(inputs), tuple(keras.tree.flatten(states)), self.products())
        return self.emit(states[0]), list(states)

    def products(self) -> Products:
        return [partial(ops.matmul, x2=kernel) for kernel in self.recurrent_kernels]

    def get_initial_state(self, batch_size: Any) -> list[Tensor]:
        return [ops.zeros((batch_size, size), self.compute_dtype) for size in self.state_size]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}
