"""The layers that let an output layer of a fixed length read a text of any length."""

from typing import Any

import keras
from keras import ops

from bgru_caru.layers.base import Shape, Tensor, ceil_divide, positive, serializable
from bgru_caru.layers.layout import Layout
from bgru_caru.layers.packing import token_specs


@serializable
class CutPieces(keras.layers.Layer):
    """Cuts each text of a packed batch into pieces of `max_length` tokens, and a last, shorter one.

    The tokens stay where they are. It takes the texts' lengths, and returns the pieces' lengths and
    each text's number of pieces. An empty text is one empty piece.
    """

    def __init__(self, max_length: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.max_length = positive("max_length", max_length)

    def call(self, lengths: Tensor) -> list[Tensor]:
        counts = ops.maximum(ceil_divide(lengths, self.max_length), 1)
        pieces = Layout.packed(counts)
        left = ops.take(lengths, pieces.sequences) - pieces.positions * self.max_length
        return [ops.minimum(left, self.max_length), counts]

    def compute_output_spec(self, lengths: Tensor) -> list[Tensor]:
        return token_specs(2)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "max_length": self.max_length}


@serializable
class FlattenWindows(keras.layers.Layer):
    """Fills `[pieces, up to windows, features]` with zeros to the full length, and flattens it."""

    def __init__(self, windows: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.windows = positive("windows", windows)

    def call(self, inputs: Tensor) -> Tensor:
        filled = ops.pad(inputs, [(0, 0), (0, self.windows - ops.shape(inputs)[1]), (0, 0)])
        return ops.reshape(filled, (-1, self.windows * inputs.shape[-1]))

    def compute_output_shape(self, input_shape: Any) -> Shape:
        return input_shape[0], self.windows * input_shape[-1]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "windows": self.windows}


@serializable
class AveragePieces(keras.layers.Layer):
    """Averages each text's pieces by length. Takes `[values, *what CutPieces returned]`."""

    def call(self, inputs: list[Tensor]) -> Tensor:
        values, lengths, counts = inputs
        pieces = Layout.packed(counts)
        weights = ops.cast(ops.maximum(lengths, 1), values.dtype)[:, None]
        shares = weights / ops.take(pieces.sum(weights), pieces.sequences, axis=0)
        return pieces.sum(shares * values)

    def compute_output_shape(self, input_shape: list[Shape]) -> Shape:
        return None, input_shape[0][-1]
