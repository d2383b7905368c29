"""Training and prediction against the same network in stock Keras, side by side.

    ./run -m benchmarks.against_keras --dataset=mr

Both sides have the same vocabulary, every word of the data set, and untrained weights.
"""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

from benchmarks.timing import race
from bgru_caru.cli.startup import start_tensorflow
from bgru_caru.config import Settings
from bgru_caru.datasets import load_dataset


@dataclass(frozen=True)
class Job:
    """Picklable, so that each contender's process can build its own copy of the work."""

    model: str
    dataset: str
    texts: int
    batch_size: int

    def prepare(self, as_command: bool = False) -> tuple[Any, list[str], Any, np.ndarray, int]:
        """Returns our predictor; the texts, their ids and targets; and the longest length."""
        # The commands set TensorFlow's threads. Everyone else gets its defaults.
        if not as_command:
            os.environ["TF_NUM_INTRAOP_THREADS"] = "0"
        start_tensorflow()
        from bgru_caru.models import build_network
        from bgru_caru.predictor import Predictor
        from bgru_caru.text.vocabulary import RESERVED, Vocabulary
        from bgru_caru.text.word_choice import split_words

        data = load_dataset(self.dataset).train
        words = split_words(data.texts)
        vocabulary = Vocabulary([*RESERVED, *sorted({word for text in words for word in text})])
        labels, targets = np.unique(data.labels, return_inverse=True)
        longest = max(map(len, words))
        settings = Settings.of(self.model, max_length=longest)
        network = build_network(settings, len(vocabulary), len(labels))
        predictor = Predictor(settings, vocabulary, network, labels.tolist())
        rows = np.random.default_rng(0).choice(len(data), self.texts, len(data) < self.texts)
        texts = [data.texts[row] for row in rows]
        return predictor, texts, vocabulary.encode_all(texts), targets[rows], longest

    def stock(self) -> tuple[Any, np.ndarray, np.ndarray]:
        """Returns the stock model, and its padded ids and targets."""
        ours, _, ids, targets, longest = self.prepare()
        from benchmarks.stock_models import stock_bgru_att_pool

        model = stock_bgru_att_pool(ours.settings, len(ours.vocabulary), len(ours.labels), longest)
        return model, ids.to_tensor(shape=[None, longest]).numpy(), targets

    def fit(self, model: Any, ids: np.ndarray, targets: np.ndarray) -> Callable[[], int]:
        import tensorflow as tf

        from bgru_caru.training.batches import untuned

        batches = untuned(tf.data.Dataset.from_tensor_slices((ids, targets)).batch(self.batch_size))
        return self.work(lambda: model.fit(batches, shuffle=False, verbose=0))

    def each_batch(self, function: Callable[[Any], object], rows: Any) -> Callable[[], int]:
        starts = range(0, self.texts, self.batch_size)
        return self.work(lambda: [function(rows[i : i + self.batch_size]) for i in starts])

    def work(self, run: Callable[[], object]) -> Callable[[], int]:
        def counted() -> int:
            run()
            return self.texts

        return counted


def stock_fit(job: Job) -> Callable[[], int]:
    return job.fit(*job.stock())


def our_fit(job: Job) -> Callable[[], int]:
    ours, _, ids, targets, _ = job.prepare()
    return job.fit(ours.network, ids.to_tensor().numpy(), targets)


def our_epoch(job: Job, as_command: bool) -> Callable[[], int]:
    ours, _, ids, targets, _ = job.prepare(as_command)
    from bgru_caru.training.epochs import run_epochs
    from bgru_caru.training.progress import Progress

    settings = Settings.of(job.model, epochs=1, batch_size=job.batch_size)
    return job.work(lambda: run_epochs(ours.network, ids, targets, None, settings, Progress(False)))


def stock_predict(job: Job) -> Callable[[], int]:
    model, ids, _ = job.stock()
    return job.each_batch(model.predict_on_batch, ids)


def our_predict(job: Job) -> Callable[[], int]:
    ours, texts, *_ = job.prepare()
    return job.each_batch(ours.probabilities, texts)


def our_saved_model(job: Job) -> Callable[[], int]:
    ours, texts, *_ = job.prepare()
    import tensorflow as tf

    from bgru_caru.export.saved_model import write_export

    with tempfile.TemporaryDirectory() as folder:
        model = tf.saved_model.load(write_export(ours, {}, Path(folder)))
    return job.each_batch(
        lambda batch: model.signatures["serving_default"](tf.constant(batch)), texts
    )


def main(_: list[str]) -> None:
    options = flags.FLAGS
    job = partial(Job, options.model, options.dataset)
    training = job(options.texts, options.batch_size or Settings.of(options.model).batch_size)
    contenders: dict[str, Any] = {
        "stock Keras, padded ids": partial(stock_fit, training),
        "train.py": partial(our_epoch, training, True),
        "TextClassifier.fit": partial(our_epoch, training, False),
        "model.fit, padded ids": partial(our_fit, training),
    }
    race(f"Training at batch {training.batch_size}", contenders, options.rounds)
    for predicting in (job(4 * options.texts, 128), job(options.texts // 5, 1)):
        contenders = {
            "stock Keras, padded ids": partial(stock_predict, predicting),
            "SavedModel, raw strings": partial(our_saved_model, predicting),
            "TextClassifier.predict_proba": partial(our_predict, predicting),
        }
        race(f"Predicting at batch {predicting.batch_size}", contenders, options.rounds)


if __name__ == "__main__":
    flags.DEFINE_enum("model", "bgru_att_pool", ["bgru_att_pool"], "The network.")
    flags.DEFINE_string("dataset", "mr", "A named data set.")
    flags.DEFINE_integer("batch_size", None, "For training. Default: the model's own.")
    flags.DEFINE_integer("texts", 640, "The texts in one round of training.", lower_bound=5)
    flags.DEFINE_integer("rounds", 5, "The timed rounds.", lower_bound=1)
    app.run(main)
