"""The recurrence for training on a GPU, where small ops cost more to launch than to run.

The batch is padded to sizes that are powers of two, so that XLA compiles the loop for few shapes.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import tensorflow as tf

from bgru_caru.layers.base import Tensor
from bgru_caru.layers.cell import RecurrentCell
from bgru_caru.layers.layout import Layout

# Set by the train step alone, which keeps XLA out of every export.
COMPILING = ContextVar("compiling", default=False)


@contextmanager
def compiling(on: bool) -> Iterator[None]:
    token = COMPILING.set(on)
    try:
        yield
    finally:
        COMPILING.reset(token)


def run_compiled(cell: RecurrentCell, inputs: Tensor, layout: Layout, reverse: bool) -> Tensor:
    """Returns the hidden state at every token of a packed batch, `[tokens, units]`."""

    def scan(projected: Tensor, kernels: list[Tensor]) -> Tensor:
        products = [functools.partial(tf.matmul, b=kernel) for kernel in kernels]
        rows = tf.shape(projected)[1]
        start = tuple(tf.zeros([rows, size], projected.dtype) for size in cell.state_size)
        return tf.scan(lambda states, x: tuple(cell.step(x, states, products)), projected, start)[0]

    # A loop's trail can't pass from one compiled function to another, so this one runs it again.
    @tf.function(jit_compile=True, autograph=False)
    def backward(projected: Tensor, kernels: list[Tensor], upstream: Tensor) -> list[Tensor]:
        with tf.GradientTape() as tape:
            tape.watch([projected, kernels])
            hidden = scan(projected, kernels)
        return tape.gradient(hidden, [projected, *kernels], upstream)

    @tf.custom_gradient
    def recur(projected: Tensor, *kernels: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        hidden = tf.function(scan, jit_compile=True, autograph=False)(projected, list(kernels))
        return hidden, lambda d: backward(projected, list(kernels), tf.convert_to_tensor(d))

    # Every sequence starts at step 0, so what follows its end changes nothing and needs no mask.
    places = tf.stack([layout.steps(reverse), layout.sequences], axis=1)
    projected = cell.project(inputs)
    shape = [_rounded_up(tf.reduce_max(layout.lengths)), _rounded_up(layout.batch)]
    padded = tf.scatter_nd(places, projected, [*shape, projected.shape[1]])
    kernels = [tf.cast(tf.convert_to_tensor(k), inputs.dtype) for k in cell.recurrent_kernels]
    return tf.gather_nd(recur(padded, *kernels), places)


def _rounded_up(size: Tensor) -> Tensor:
    powers = tf.constant([2**i for i in range(3, 31)])
    return tf.reduce_min(tf.where(powers >= size, powers, tf.int32.max))
