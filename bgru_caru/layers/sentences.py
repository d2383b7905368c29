"""The layers that see a packed batch of documents as sentences."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from bgru_caru.layers.base import Shape, Tensor, affine, positive, serializable
from bgru_caru.layers.layout import Layout
from bgru_caru.layers.packing import token_specs


@serializable
class SplitSentences(keras.layers.Layer):
    """Takes `[ids, lengths]` of documents, in which `end_id` ends a sentence.

    It returns the other ids, each sentence's length, and each document's number of sentences. No
    sentence is empty: one with more than `max_length` tokens goes on as the next.
    """

    def __init__(self, end_id: int, max_length: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.end_id = end_id
        self.max_length = positive("max_length", max_length)

    def call(self, inputs: list[Tensor]) -> list[Tensor]:
        ids, lengths = inputs
        documents = Layout.packed(lengths)
        is_word = tf.not_equal(ids, self.end_id)
        # This goes up at each end mark and each new document, so a sentence is a run of one value.
        runs = tf.cumsum(tf.cast(~is_word, tf.int32)) + documents.sequences
        words = tf.where(is_word)[:, 0]
        sentences = Layout.packed(tf.unique_with_counts(tf.gather(runs, words)).count)
        starts = tf.cast(sentences.positions % self.max_length == 0, tf.int32)
        owners = tf.gather(documents.sequences, words)
        return [
            tf.gather(ids, words),
            tf.unique_with_counts(tf.cumsum(starts)).count,
            tf.math.unsorted_segment_sum(starts, owners, documents.batch),
        ]

    def compute_output_spec(self, inputs: list[Tensor]) -> list[Tensor]:
        return token_specs(3)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "end_id": self.end_id, "max_length": self.max_length}


@serializable
class LastStates(keras.layers.Layer):
    """Takes `[states, lengths]` of packed sequences, none empty, and returns each one's last."""

    def call(self, inputs: list[Tensor]) -> Tensor:
        states, lengths = inputs
        return ops.take(states, ops.cumsum(lengths) - 1, axis=0)

    def compute_output_shape(self, input_shape: list[Shape]) -> Shape:
        return None, input_shape[0][-1]


@serializable
class SentenceConvolution(keras.layers.Layer):
    """A convolution over `span` sentences × all their features. Takes `[sentences, counts]`.

    It is centred on each sentence, and sees zeros beyond its own document.
    """

    def __init__(self, filters: int, span: int, activation: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters = positive("filters", filters)
        self.span = positive("span", span)
        self.activation = keras.activations.get(activation)

    def build(self, input_shape: Any) -> None:
        shape = (self.span * input_shape[0][-1], self.filters)
        self.kernel = self.add_weight(shape, "he_uniform", name="kernel")
        self.bias = self.add_weight((self.filters,), "zeros", name="bias")

    def call(self, inputs: list[Tensor]) -> Tensor:
        sentences, counts = inputs
        documents = Layout.packed(counts)
        own_count = ops.take(counts, documents.sequences)
        neighbours = []
        for offset in range(-((self.span - 1) // 2), self.span // 2 + 1):
            place = documents.positions + offset
            inside = ops.logical_and(place >= 0, place < own_count)[:, None]
            shifted = ops.roll(sentences, -offset, axis=0)
            neighbours.append(ops.where(inside, shifted, 0) if offset else sentences)
        return self.activation(affine(ops.concatenate(neighbours, axis=1), self.kernel, self.bias))

    def compute_output_shape(self, input_shape: list[Shape]) -> Shape:
        return None, self.filters

    def get_config(self) -> dict[str, Any]:
        activation = keras.activations.serialize(self.activation)
        own = {"filters": self.filters, "span": self.span, "activation": activation}
        return {**super().get_config(), **own}
