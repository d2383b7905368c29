"""A trained network as a Keras model on raw strings."""

from dataclasses import replace

from bgru_caru.config import Settings
from bgru_caru.models import Network, build_network
from bgru_caru.text.reader import ReadText
from bgru_caru.text.vocabulary import Vocabulary


def on_strings(
    network: Network, settings: Settings, vocabulary: Vocabulary, temperature: float
) -> Network:
    reader = ReadText(vocabulary.words, vocabulary.sentences, name="pack")
    copy = build_network(
        replace(settings, precision="float32"), len(vocabulary), network.output_shape[-1], reader
    )
    copy.set_weights(network.get_weights())
    # All that follows the output layer is linear, so it can take the temperature in.
    output = copy.get_layer("logits")
    output.set_weights([weights / temperature for weights in output.get_weights()])
    copy.optimizer.build(copy.trainable_weights)  # Or Keras warns when it loads the saved copy.
    return copy
