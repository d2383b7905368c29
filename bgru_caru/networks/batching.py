"""NumPy arrays as batches for Keras."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from bgru_caru.data.batches import batch_rows
from bgru_caru.layers.base import Tensor
from bgru_caru.runtime.vocabulary import PADDING


def array_batches(
    arrays: Sequence[np.ndarray], batch_size: int, seed: int, epoch: int
) -> tf.data.Dataset:
    """Batches of padded ids, and of the arrays that go with them. Each pass is the next epoch."""
    lengths = np.count_nonzero(arrays[0] != PADDING, axis=1)
    batches: list[np.ndarray] = []

    def read(number: int) -> list[np.ndarray]:
        nonlocal batches, epoch
        if number == 0:
            batches, epoch = batch_rows(lengths, batch_size, seed, epoch), epoch + 1
        return [array[batches[number]] for array in arrays]

    return _batches_of(arrays, batch_size, read)


def ordered_batches(arrays: Sequence[np.ndarray], batch_size: int) -> tf.data.Dataset:
    def read(number: int) -> list[np.ndarray]:
        return [array[number * batch_size : (number + 1) * batch_size] for array in arrays]

    return _batches_of(arrays, batch_size, read)


def are_arrays(values: Any) -> bool:
    """Whether these are NumPy arrays of numbers, with the same number of rows and at least one."""
    if not isinstance(values, list | tuple):
        return False
    numeric = all(isinstance(each, np.ndarray) and each.dtype.kind in "biuf" for each in values)
    return numeric and len({each.shape[:1] for each in values}) == 1 and values[0].size > 0


def _batches_of(arrays: Sequence[np.ndarray], batch_size: int, read: Any) -> tf.data.Dataset:
    specs = [tf.TensorSpec([None, *array.shape[1:]], array.dtype) for array in arrays]
    return read_in_turn(read, -(-len(arrays[0]) // batch_size), specs)


def read_in_turn(
    read: Callable[[int], Sequence[np.ndarray]], count: int, specs: Sequence[tf.TensorSpec]
) -> tf.data.Dataset:
    """`from_generator` would make the process give up freed memory at once, which is slow."""

    def element(number: Tensor) -> tuple[Tensor, ...]:
        tensors = tf.numpy_function(read, [number], [spec.dtype for spec in specs])
        return tuple(tf.ensure_shape(tensor, specs[i].shape) for i, tensor in enumerate(tensors))

    options = tf.data.Options()
    options.autotune.enabled = False  # An epoch's end would wait seconds for its thread to wake up.
    return tf.data.Dataset.range(count).map(element).prefetch(8).with_options(options)
