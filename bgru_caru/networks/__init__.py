"""The table of models, and the function that builds any of them."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import keras

from bgru_caru.errors import InputError
from bgru_caru.layers.base import Tensor, positive
from bgru_caru.layers.packing import Pack
from bgru_caru.networks import bgru, caru
from bgru_caru.networks.losses import loss_and_metric
from bgru_caru.networks.network import Network
from bgru_caru.networks.optimizers import Adadelta, LazyAdam
from bgru_caru.networks.parts import Parts
from bgru_caru.networks.vocabulary import ReadText
from bgru_caru.networks.weights import assign
from bgru_caru.networks.wide import WidePath
from bgru_caru.runtime.model import Model
from bgru_caru.runtime.settings import Settings
from bgru_caru.runtime.text_rules import TextRules

__all__ = ["Network", "build_model", "build_network", "on_strings", "untrained_parts"]

# Each maps packed ids and their texts' lengths to logits. Defaults are in `runtime.defaults`.
BUILDERS: dict[str, Callable[[Tensor, Tensor, Parts], Tensor]] = {
    "bgru_att_bag": bgru.bgru_att_bag,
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
        **settings: Those of `TextClassifier` that shape the network or its optimiser.
    """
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
        logits = WidePath(settings.ngrams, num_classes, reader.vocabulary.rules)([inputs, logits])
    loss, accuracy = loss_and_metric(settings.task, soft)
    output = keras.layers.Activation(
        settings.task.activation, dtype="float32", name="probabilities"
    )
    network = Network(inputs, output(logits), name=settings.model)
    network.xla = settings.xla
    network.compile(_optimizer(settings), loss=loss, metrics=[accuracy])
    return network


def untrained_parts(
    settings: Settings, vocabulary_size: int, num_classes: int, rules: TextRules
) -> tuple[Network, WidePath | None]:
    """The layers that have a model's weights, in float32."""
    network = build_network(replace(settings, precision="float32"), vocabulary_size, num_classes)
    return network, WidePath(settings.ngrams, num_classes, rules) if settings.ngrams else None


def on_strings(model: Model) -> Network:
    """A trained network, with any wide path, as one Keras model on raw strings."""
    manifest, settings = model.manifest, replace(model.manifest.settings, precision="float32")
    reader = ReadText(model.words, model.rules, settings.reads_sentences, name="pack")
    copy = build_network(settings, len(model.words), len(manifest.labels), reader)
    # All that follows these weights is linear, so they can take the temperature in.
    last = {"logits-kernel", "logits-bias", "wide-kernel", "wide-bias"} & set(model.weights)
    tempered = {name: model.weights[name] / manifest.calibration.temperature for name in last}
    assign(copy.weights, model.weights | tempered)
    copy.optimizer.build(copy.trainable_weights)  # Or Keras warns when it loads the saved copy.
    return copy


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
