"""The embedding table of our models."""

from typing import Any

import keras
import tensorflow as tf

from bgru_caru.layers.base import Tensor, serializable


@serializable
class WordEmbedding(keras.layers.Embedding):
    """Keras's layer, gathering straight from the variable.

    Keras reads the table and then gathers. Once a variable has had a sparse update, TensorFlow
    copies it at every read, which for a large table costs more than the rest of a step.

    Args:
        adversarial: As in `Settings`. The train step reads it here, where saving keeps it.
    """

    def __init__(self, *args: Any, adversarial: float = 0.0, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.adversarial = adversarial

    def call(self, inputs: Tensor) -> Tensor:
        # A repeated word's gradients are then summed in this stream, and not after all have ended.
        words, places = tf.unique(inputs)
        return tf.gather(tf.gather(self.embeddings.value, words), places)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "adversarial": self.adversarial}
