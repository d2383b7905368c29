"""A trained network, with any wide path, as one Keras model on raw strings."""

from dataclasses import replace

from bgru_caru.config import Settings
from bgru_caru.models import Network, build_network
from bgru_caru.models.wide import WidePath
from bgru_caru.text.reader import ReadText
from bgru_caru.text.vocabulary import Vocabulary


def on_strings(
    network: Network,
    wide: WidePath | None,
    settings: Settings,
    vocabulary: Vocabulary,
    temperature: float,
) -> Network:
    reader = ReadText(vocabulary.words, vocabulary.sentences, name="pack")
    copy = build_network(
        replace(settings, precision="float32"), len(vocabulary), network.output_shape[-1], reader
    )
    for layer in filter(None, [*network.layers, wide]):
        if layer.weights:
            copy.get_layer(layer.name).set_weights(layer.get_weights())
    # All that follows these weights is linear, so they can take the temperature in.
    for name in ["logits", "wide"] if wide else ["logits"]:
        for weight in copy.get_layer(name).kernel, copy.get_layer(name).bias:
            weight.assign(weight / temperature)
    copy.optimizer.build(copy.trainable_weights)  # Or Keras warns when it loads the saved copy.
    return copy
