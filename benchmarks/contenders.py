"""The work that is timed: ours through each interface, and stock Keras's.

Both sides have the same texts, a vocabulary of the data set's words, and untrained weights.
"""

import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks.stock_models import padded_batch, stock_model
from bgru_caru.config import Settings
from bgru_caru.datasets import load_dataset
from bgru_caru.export.saved_model import write_export
from bgru_caru.models import build_network
from bgru_caru.predictor import Predictor
from bgru_caru.text.vocabulary import RESERVED, Vocabulary
from bgru_caru.text.word_choice import split_words
from bgru_caru.training.batches import untuned
from bgru_caru.training.epochs import run_epochs
from bgru_caru.training.progress import Progress


class Contenders:
    """Each public method sets one contender up, and returns one round of its work."""

    def __init__(self, model: str, dataset: str, texts: int, batch_size: int) -> None:
        data = load_dataset(dataset).train
        words = split_words(data.texts)
        own = Settings.of(model)
        longest = min(max(map(len, words)), own.max_length)
        self.settings = Settings.of(model, max_length=longest, batch_size=batch_size, epochs=1)
        common = Counter(word for text in words for word in text).most_common(own.max_words)
        vocabulary = Vocabulary([*RESERVED, *dict(common)], own.reads_sentences)
        labels, targets = np.unique(data.labels, return_inverse=True)
        network = build_network(self.settings, len(vocabulary), len(labels))
        self.ours = Predictor(self.settings, vocabulary, network, labels.tolist())

        rows = np.random.default_rng(0).choice(len(data), texts, replace=len(data) < texts)
        self.texts, self.targets = [data.texts[row] for row in rows], targets[rows]
        self.ids = vocabulary.encode_all(self.texts)

    def stock_fit(self) -> Callable[[], object]:
        return self._fit(stock_model(self.ours), self._stock_batches())

    def model_fit(self) -> Callable[[], object]:
        return self._fit(self.ours.network, self._batches(self.ids.to_tensor().numpy()))

    def epoch(self) -> Callable[[], object]:
        network, quiet = self.ours.network, Progress(verbose=False)
        return lambda: run_epochs(network, self.ids, self.targets, None, self.settings, quiet)

    def stock_predict(self) -> Callable[[], object]:
        return _each(stock_model(self.ours).predict_on_batch, self._stock_batches())

    def predict_proba(self) -> Callable[[], object]:
        return _each(self.ours.answer, self._batches(self.texts))

    def saved_model(self) -> Callable[[], object]:
        with tempfile.TemporaryDirectory() as folder:
            write_export(self.ours, {}, Path(folder))
            model = tf.saved_model.load(folder)
        return _each(
            lambda batch: model.signatures["serving_default"](tf.constant(batch)),
            self._batches(self.texts),
        )

    def _batches(self, rows: Any) -> list[Any]:
        size = self.settings.batch_size
        return [rows[start : start + size] for start in range(0, len(self.texts), size)]

    def _stock_batches(self) -> list[np.ndarray]:
        return [padded_batch(batch, self.settings) for batch in self._batches(self.ids)]

    def _fit(self, model: Any, batches: list[np.ndarray]) -> Callable[[], object]:
        pairs = list(zip(batches, self._batches(self.targets), strict=True))
        signature = (
            tf.TensorSpec([None] * batches[0].ndim, tf.int32),
            tf.TensorSpec([None], tf.int64),
        )
        dataset = tf.data.Dataset.from_generator(lambda: pairs, output_signature=signature)
        dataset = untuned(dataset.apply(tf.data.experimental.assert_cardinality(len(pairs))))
        return lambda: model.fit(dataset, shuffle=False, verbose=0)


def _each(function: Callable[[Any], object], batches: Sequence[Any]) -> Callable[[], object]:
    return lambda: [function(batch) for batch in batches]
