"""The table of models, and the function that builds any of them."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import keras

from bgru_caru.config import Settings
from bgru_caru.errors import InputError
from bgru_caru.layers.base import Tensor, positive
from bgru_caru.layers.packing import Pack
from bgru_caru.models import bgru, caru
from bgru_caru.models.multi_label import likeliest_accuracy, summed_binary_crossentropy
from bgru_caru.models.network import Network
from bgru_caru.models.optimizers.adadelta import Adadelta
from bgru_caru.models.optimizers.adam import LazyAdam
from bgru_caru.models.parts import Parts
from bgru_caru.models.threads import share_cores
from bgru_caru.models.wide import WidePath
from bgru_caru.text.reader import ReadText

__all__ = ["Adadelta", "LazyAdam", "Network", "build_model", "build_network"]

# Each maps packed ids and their texts' lengths to logits. Defaults are in `config.defaults`.
BUILDERS: dict[str, Callable[[Tensor, Tensor, Parts], Tensor]] = {
    "bgru_att_max": bgru.bgru_att_max,
    "bgru_att_pool": bgru.bgru_att_pool,
    "bgru_att": bgru.bgru_att,
    "caru": caru.document_model,
    "caru_cheb": caru.document_model,
}


def build_model(
    model: str = "bgru_att_pool", *, vocabulary_size: int, num_classes: int, **settings: Any
) -> Network:
    """Returns a compiled functional `keras.Model`, from token ids to probabilities.

    It takes `[batch, tokens]` ids below `vocabulary_size`. 0 is padding, wherever it stands. To the
    caru models, 2 is the end of a sentence. Of `auto` this is the recurrent path alone, because
    the wide one reads characters; `TextClassifier.to_keras` gives both.

    Args:
        **settings: Fields of `bgru_caru.config.Settings` that shape the network or its optimiser.
    """
    share_cores()
    return build_network(Settings.of(model, **settings), vocabulary_size, num_classes)


def build_network(
    settings: Settings,
    vocabulary_size: int,
    num_classes: int,
    reader: ReadText | None = None,
    soft: bool = False,
) -> Network:
    """With a `reader` it takes raw strings, and has any wide path. `soft` targets are rows."""
    if keras.backend.backend() != "tensorflow":
        raise InputError("These models need TensorFlow. Set KERAS_BACKEND=tensorflow.")
    parts = Parts(
        settings, positive("vocabulary_size", vocabulary_size), positive("num_classes", num_classes)
    )
    if reader is None:
        inputs = keras.Input((None,), dtype="int32", name="ids")
    else:
        inputs = keras.Input((), dtype="string", name="text")
    with _seeded_initializers(settings.seed), _precision(settings.precision):
        tokens, lengths = (reader or Pack(name="pack"))(inputs)
        logits = BUILDERS[settings.architecture](tokens, lengths, parts)
    if reader is not None and settings.ngrams:
        logits = WidePath(settings.ngrams, num_classes)([inputs, logits])
    activation, loss, accuracy = (
        ("sigmoid", summed_binary_crossentropy, likeliest_accuracy)
        if settings.multi_label
        else ("softmax", f"{'' if soft else 'sparse_'}categorical_crossentropy", "accuracy")
    )
    output = keras.layers.Activation(activation, dtype="float32", name="probabilities")
    network = Network(inputs, output(logits), name=settings.model)
    network.xla = settings.xla
    network.compile(_optimizer(settings), loss=loss, metrics=[accuracy])
    return network


def _optimizer(settings: Settings) -> keras.optimizers.Optimizer:
    clip_norm = settings.clip_norm or None
    if settings.optimizer == "adam":
        return LazyAdam(settings.learning_rate, settings.vector_rate, global_clipnorm=clip_norm)
    return Adadelta(settings.learning_rate, global_clipnorm=clip_norm)


@contextmanager
def _precision(name: str) -> Iterator[None]:
    """Layers take Keras's policy as they are made. Ours goes by the settings alone."""
    policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name if name == "float32" else f"mixed_{name}")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(policy)


@contextmanager
def _seeded_initializers(seed: int) -> Iterator[None]:
    """Keras draws each initialiser's seed from `random`, whose state we borrow and give back."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)
