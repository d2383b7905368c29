"""The layer with which a Keras model takes raw strings."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from bgru_caru.layers.base import Tensor, serializable
from bgru_caru.layers.packing import token_specs
from bgru_caru.text.vocabulary import Vocabulary


@serializable
class ReadText(keras.layers.Layer):
    """Turns `[batch]` strings into a packed batch, `[ids, lengths]`. Arguments as `Vocabulary`."""

    def __init__(self, words: Sequence[str], sentences: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False
        self._convert_input_args = False  # Keras has no tensor of strings but TensorFlow's.
        self._allow_non_tensor_positional_args = True
        self.vocabulary = Vocabulary(words, sentences)
        self.table = self.vocabulary.table  # An export finds it here.

    def call(self, inputs: Tensor) -> list[Tensor]:
        return list(self.vocabulary.encode(tf.reshape(inputs, [-1])))

    def compute_output_spec(self, inputs: Tensor) -> list[Tensor]:
        return token_specs(2)

    def get_config(self) -> dict[str, Any]:
        own = {"words": self.vocabulary.words, "sentences": self.vocabulary.sentences}
        return {**super().get_config(), **own}
