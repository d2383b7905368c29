"""The loss and the metric of a model whose labels are independent."""

import keras
from keras import ops

from bgru_caru.layers.base import Tensor, serializable


@serializable
def summed_binary_crossentropy(true: Tensor, probabilities: Tensor) -> Tensor:
    """Keras takes the mean over the labels, which with many would leave tiny gradients."""
    return keras.losses.binary_crossentropy(true, probabilities) * probabilities.shape[-1]


@serializable
def likeliest_accuracy(true: Tensor, probabilities: Tensor) -> Tensor:
    """Whether the likeliest label is one of the true ones."""
    return ops.take_along_axis(true, ops.argmax(probabilities, axis=1)[:, None], axis=1)[:, 0]
