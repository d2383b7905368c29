"""The one path from raw strings to answers. Validation, `predict` and the export all run it."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from bgru_caru.config import Settings
from bgru_caru.datasets.examples import Examples
from bgru_caru.layers.base import Tensor
from bgru_caru.metrics import Scores
from bgru_caru.models import Network
from bgru_caru.models.gradient_registry import gradients_owned_by
from bgru_caru.text.chunks import chunks
from bgru_caru.text.vocabulary import Vocabulary


class Predictor:
    """A network with its vocabulary and labels."""

    def __init__(
        self, settings: Settings, vocabulary: Vocabulary, network: Network, labels: list[str]
    ) -> None:
        self.settings = settings
        self.vocabulary = vocabulary
        self.network = network
        self.labels = labels
        packed = network.packed()

        @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "text")], autograph=False)
        def serve(text: Tensor) -> dict[str, Tensor]:
            with gradients_owned_by(packed):
                probabilities = packed(list(vocabulary.encode(text)), training=False)
            # Serving's row format needs the batch as every output's first dimension.
            return {
                "label": tf.gather(labels, tf.argmax(probabilities, axis=1)),
                "confidence": tf.reduce_max(probabilities, axis=1),
                "probabilities": probabilities,
                "labels": tf.tile([labels], [tf.size(text), 1]),
            }

        self.serve = serve

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        return np.concatenate([self.serve(chunk)["probabilities"] for chunk in chunks(texts)])

    def score(self, examples: Examples, probabilities: np.ndarray | None = None) -> Scores:
        if probabilities is None:
            probabilities = self.probabilities(examples.texts)
        predicted = [self.labels[i] for i in probabilities.argmax(axis=1)]
        return Scores.of(examples.labels, predicted, self.labels)
