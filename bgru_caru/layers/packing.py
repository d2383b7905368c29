"""The layers that turn padded token ids into a packed batch. They need TensorFlow."""

from typing import Any

import keras
import tensorflow as tf

from bgru_caru.layers.base import Tensor, serializable
from bgru_caru.runtime.vocabulary import PADDING


def pack(padded: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the real tokens of `[batch, time, ...]`, and each sequence's number of them."""
    return tf.gather_nd(padded, tf.where(mask)), tf.math.count_nonzero(mask, 1, dtype=tf.int32)


@serializable
class Pack(keras.layers.Layer):
    """Drops the zeros of `[batch, time]` ids, and returns `[ids, lengths]`."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # The number of tokens differs from batch to batch, and XLA would compile for each.
        self.supports_jit = False

    def call(self, inputs: Tensor) -> list[Tensor]:
        return list(pack(inputs, tf.not_equal(inputs, PADDING)))

    def compute_output_spec(self, inputs: Tensor) -> list[Tensor]:
        return token_specs(2)


@serializable
class DistinctWords(keras.layers.Layer):
    """Returns `[words, indices]` with `words[indices] == ids`, so that a word is projected once.

    In training each token keeps a row of its own, because each gets its own dropout.
    """

    def call(self, ids: Tensor, training: bool = False) -> list[Tensor]:
        return [ids, tf.range(tf.size(ids))] if training else list(tf.unique(ids))

    def compute_output_spec(self, ids: Tensor, training: bool = False) -> list[Tensor]:
        return token_specs(2)


@serializable
class TokenVectors(keras.layers.Layer):
    """Undoes `DistinctWords`: from `[vectors, indices]` to a vector for each token."""

    def call(self, inputs: list[Tensor]) -> Tensor:
        return tf.gather(*inputs)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape[0]


def token_specs(count: int) -> list[Tensor]:
    return [keras.KerasTensor((None,), "int32") for _ in range(count)]
