"""The embedding table of our models."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import keras
import tensorflow as tf

from bgru_caru.layers.base import Tensor, serializable

_CHANGE: ContextVar[Callable[[Tensor], Tensor] | None] = ContextVar("change", default=None)


@contextmanager
def changing_vectors(change: Callable[[Tensor], Tensor]) -> Iterator[None]:
    """Passes what is looked up through `change`. To cut a Keras model here would break its save."""
    token = _CHANGE.set(change)
    try:
        yield
    finally:
        _CHANGE.reset(token)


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
        vectors = tf.gather(tf.gather(self.embeddings.value, words), places)
        return change(vectors) if (change := _CHANGE.get()) else vectors

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "adversarial": self.adversarial}
