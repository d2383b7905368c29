"""Adversarial training on word vectors (Miyato, Dai and Goodfellow, 2017)."""

import keras
import tensorflow as tf

from bgru_caru.config import SENTENCE_END
from bgru_caru.layers.base import Tensor
from bgru_caru.layers.layout import Layout


def worst_push(network: keras.Model, x: Tensor, vectors: Tensor, gradient: Tensor) -> Tensor:
    """The move that raises each text's loss most, of a set share of a vector's length."""
    ids, lengths = network.get_layer("pack")(x)
    texts = Layout.packed(lengths)
    if any(layer.name == "sentences" for layer in network.layers):  # Their ends have no vectors.
        texts = Layout.packed(texts.sum(tf.cast(ids != SENTENCE_END, tf.int32)))
    gradient = tf.convert_to_tensor(gradient)
    slopes, sizes = (texts.sum(tf.reduce_sum(each * each, axis=1)) for each in (gradient, vectors))
    sizes /= tf.cast(tf.maximum(texts.lengths, 1), sizes.dtype)
    strength = network.get_layer("embedding").adversarial
    scales = strength * tf.sqrt(sizes) * tf.math.rsqrt(slopes + 1e-30)
    return gradient * tf.gather(scales, texts.sequences)[:, None]
