"""The layer that runs a cell along sequences."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from bgru_caru.layers.base import Shape, Tensor, serializable
from bgru_caru.layers.cell import RecurrentCell
from bgru_caru.layers.compiled_recurrence import COMPILING, run_compiled
from bgru_caru.layers.layout import Layout
from bgru_caru.layers.packed_recurrence import run_packed
from bgru_caru.layers.packing import pack
from bgru_caru.layers.sequence import SequenceLayer, full_mask


@serializable
class Recurrence(SequenceLayer):
    """Gives a cell's output at every token. Masked steps are skipped, and give zeros.

    Args:
        cell: Any `RecurrentCell`.
        reverse: Reads each sequence from its end. The outputs stay in the inputs' order.

    Call arguments:
        inputs: `[batch, time, features]`, or `[tokens, features]` with `lengths`.
        mask: `[batch, time]`, false at padding, which may stand anywhere.
        lengths: The length of each sequence of a packed batch.
        indices: With `lengths`: each token's row in `inputs`, which may then hold each word once.
    """

    def __init__(self, cell: RecurrentCell, reverse: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not isinstance(cell, RecurrentCell):
            raise TypeError(f"`cell` must be a bgru_caru.layers.RecurrentCell. Received: {cell!r}")
        self.cell = cell
        self.reverse = reverse

    def build(self, input_shape: Shape) -> None:
        if not self.cell.built:
            self.cell.build((None, input_shape[-1]))

    def call(
        self,
        inputs: Tensor,
        mask: Tensor = None,
        lengths: Tensor = None,
        indices: Tensor = None,
        training: bool = False,
    ) -> Tensor:
        if self.is_packed(inputs, lengths):
            return self._packed(inputs, lengths, indices, training)
        mask = full_mask(inputs, mask)
        if not _shapes_may_vary():
            return self._padded(inputs, mask)
        outputs = self._packed(*pack(inputs, mask), None, training)
        shape = tf.concat([tf.shape(mask, tf.int64), [self.cell.output_size]], axis=0)
        outputs = tf.scatter_nd(tf.where(mask), outputs, shape)
        return tf.ensure_shape(outputs, self.compute_output_shape(tuple(inputs.shape)))

    def _packed(self, inputs: Tensor, lengths: Tensor, indices: Tensor, training: bool) -> Tensor:
        layout = Layout.packed(lengths)
        if COMPILING.get():
            tokens = inputs if indices is None else tf.gather(inputs, indices)
            return self.cell.emit(run_compiled(self.cell, tokens, layout, self.reverse))
        h = run_packed(
            self.cell, inputs, layout, indices=indices, reverse=self.reverse, training=training
        )
        return self.cell.emit(h)

    def _padded(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """The same steps with fixed shapes, for XLA and for Keras's other backends."""
        loop = keras.layers.RNN(
            _Steps(self.cell),
            return_sequences=True,
            go_backwards=self.reverse,
            dtype=self.dtype_policy,
            name="loop",
        )
        loop.supports_masking = True  # Or it warns that it drops the mask, which we carry on.
        h = loop(self.cell.project(inputs), mask=mask)
        h = ops.flip(h, axis=1) if self.reverse else h
        return ops.where(mask[..., None], self.cell.emit(h), 0)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return self.token_shape(input_shape, self.cell.output_size)

    def get_config(self) -> dict[str, Any]:
        cell = keras.saving.serialize_keras_object(self.cell)
        return {**super().get_config(), "cell": cell, "reverse": self.reverse}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Recurrence:
        return cls(**{**config, "cell": keras.saving.deserialize_keras_object(config["cell"])})


class _Steps(keras.layers.Layer):
    """A cell's `step` alone, as a Keras cell on inputs that are already projected."""

    def __init__(self, cell: RecurrentCell) -> None:
        super().__init__(dtype=cell.dtype_policy, name="steps")
        self.state_size = cell.state_size
        self.output_size = cell.state_size[0]
        self.step = lambda projected, states: cell.step(projected, states, cell.products())

    def call(self, projected: Tensor, states: Any) -> tuple[Tensor, list[Tensor]]:
        following = self.step(projected, tuple(keras.tree.flatten(states)))
        return following[0], list(following)


def _shapes_may_vary() -> bool:
    """Whether the code being run, or traced, goes to TensorFlow's own executor."""
    return (
        keras.backend.backend() == "tensorflow"
        and tf.__internal__.get_enclosing_xla_context() is None
    )
