"""The embedding table of our models."""

import keras
import tensorflow as tf

from bgru_caru.layers.base import Tensor, serializable


@serializable
class WordEmbedding(keras.layers.Embedding):
    """Keras's layer, gathering straight from the variable.

    Keras reads the table and then gathers. Once a variable has had a sparse update, TensorFlow
    copies it at every read, which for a large table costs more than the rest of a step.
    """

    def call(self, inputs: Tensor) -> Tensor:
        # A repeated word's gradients are then summed in this stream, and not after all have ended.
        words, places = tf.unique(inputs)
        return tf.gather(tf.gather(self.embeddings.value, words), places)
