"""Adversarial training on word vectors (Miyato, Dai and Goodfellow, 2017)."""

import keras
import tensorflow as tf

from bgru_caru.config import SENTENCE_END
from bgru_caru.layers.base import Tensor
from bgru_caru.layers.layout import Layout


class Adversary:
    """A network in two halves, with the word vectors between them."""

    def __init__(self, network: keras.Model) -> None:
        self._strength = network.get_layer("embedding").adversarial
        self._drops_ends = any(layer.name == "sentences" for layer in network.layers)
        packed, vectors = network.get_layer("pack").output, network.get_layer("embedding").output
        self.embed = keras.Model(network.input, [*packed, vectors])
        self.rest = keras.Model([network.input, vectors], network.output)

    def push(self, ids: Tensor, lengths: Tensor, vectors: Tensor, gradient: Tensor) -> Tensor:
        """The move that raises each text's loss most, of a set share of a vector's length."""
        texts = Layout.packed(lengths)
        if self._drops_ends:
            texts = Layout.packed(texts.sum(tf.cast(ids != SENTENCE_END, tf.int32)))
        gradient = tf.convert_to_tensor(gradient)
        slopes, sizes = (texts.sum(tf.reduce_sum(x * x, axis=1)) for x in (gradient, vectors))
        sizes /= tf.cast(tf.maximum(texts.lengths, 1), sizes.dtype)
        scales = self._strength * tf.sqrt(sizes) * tf.math.rsqrt(slopes + 1e-30)
        return gradient * tf.gather(scales, texts.sequences)[:, None]
