"""Matrices stored as small whole numbers, with a scale for each row.

They are turned back into float32 once, as the export loads, so it computes as any other does.
"""

import uuid
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from bgru_caru.layers.base import Tensor

# The word vectors are most of a model, and bear rounding best.
_TABLE_BITS, _OTHER_BITS = 4, 8


def is_compacted(weight: keras.Variable) -> bool:
    return len(weight.shape) == 2 and weight.shape[1] > 1


def encode(weight: keras.Variable) -> dict[str, np.ndarray]:
    """What has been decoded encodes to the same again."""
    bits, rows = _bits(weight), _by_rows(weight, weight.numpy())
    most = 2 ** (bits - 1) - 1
    scales = np.abs(rows).max(axis=1, keepdims=True) / most
    codes = (np.rint(rows / np.maximum(scales, 1e-30)) + most).astype(np.uint8)
    if bits == 4:
        low, high = np.split(np.pad(codes, [(0, 0), (0, codes.shape[1] % 2)]), 2, axis=1)
        codes = low + 16 * high
    return {"codes": codes, "scales": scales}


def decode(weight: keras.Variable, codes: Tensor, scales: Tensor) -> Tensor:
    bits, codes = _bits(weight), tf.cast(codes, tf.int32)
    if bits == 4:
        codes = tf.concat([codes % 16, codes // 16], axis=1)[:, : weight.shape[1]]
    return _by_rows(weight, tf.cast(codes - (2 ** (bits - 1) - 1), tf.float32) * scales)


def round_weights(weights: list[keras.Variable]) -> None:
    for weight in filter(is_compacted, weights):
        weight.assign(decode(weight, **encode(weight)))


class CompactWeight(tf.saved_model.experimental.TrackableResource):
    """Stands in an export for a variable. Like a lookup table, it is filled when it is loaded."""

    def __init__(self, weight: keras.Variable, coded: dict[str, tf.Variable]) -> None:
        super().__init__()
        self._resource_handle = weight.value.handle  # The traced functions know it by this.
        self._weight, self._coded = weight, coded

    def _create_resource(self) -> Tensor:
        weight = self._weight
        # With a name in common, two models in one process would share the variable.
        name = f"{weight.path}/{uuid.uuid4().hex}"
        return tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=weight.shape, shared_name=name)

    def _initialize(self) -> Any:
        value = decode(self._weight, **self._coded)
        return tf.raw_ops.AssignVariableOp(resource=self.resource_handle, value=value)


def _bits(weight: keras.Variable) -> int:
    return _TABLE_BITS if weight.name == "embeddings" else _OTHER_BITS


def _by_rows(weight: keras.Variable, matrix: Any) -> Any:
    """A word's vector has a scale, and so does each output of a kernel."""
    if weight.name == "embeddings":
        return matrix
    return matrix.T if isinstance(matrix, np.ndarray) else tf.transpose(matrix)
