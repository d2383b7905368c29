"""Our contenders. Each function sets one up, and returns one round of its work."""

import dataclasses
import functools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workload import Workload
from bgru_caru.cli.startup import start_tensorflow
from bgru_caru.config import Settings
from bgru_caru.datasets.source import Source

Round = Callable[[], object]


def make_workload(source: Source, model: str, texts: int, batch_size: int) -> Workload:
    """A seeded sample of the rows, with a vocabulary of all rows' words. Weights are untrained."""
    start_tensorflow()
    from bgru_caru.text.vocabulary import RESERVED, Vocabulary
    from bgru_caru.text.word_choice import count_texts, each_text_words

    data, own = source.load(None).dataset.train, Settings.of(model)
    common = count_texts(each_text_words(data.texts)).most_common(own.max_words)
    words, labels = [*RESERVED, *dict(common)], sorted(data.label_counts())
    rows = np.random.default_rng(0).choice(len(data), texts, replace=len(data) < texts)
    chosen = [data.texts[row] for row in rows]
    flat, lengths = Vocabulary(words, own.reads_sentences).encode(chosen)
    longest = min(int(np.max(lengths)), own.max_length)
    settings = Settings.of(model, max_length=longest, batch_size=batch_size)
    ids = np.split(flat.numpy(), np.cumsum(lengths)[:-1])
    return Workload(settings, words, labels, chosen, ids, data.targets(labels)[rows])


def command_epoch(work: Workload) -> Round:
    """The commands set TensorFlow's threads. Everyone else gets its defaults."""
    start_tensorflow(bidirectional=not work.settings.reads_sentences)
    return classifier_epoch(work)


def classifier_epoch(work: Workload) -> Round:
    start_tensorflow()
    from bgru_caru.models import build_network
    from bgru_caru.text.token_ids import TokenIds
    from bgru_caru.text.vocabulary import Vocabulary
    from bgru_caru.training.epochs import Epochs
    from bgru_caru.training.progress import Progress
    from bgru_caru.training.trainer import Trainer

    # A real epoch is ten times as long as a round, and has ten snapshots.
    settings = dataclasses.replace(work.settings, snapshots=1)
    trainer = Trainer(lambda: build_network(settings, len(work.words), len(work.labels)), None)
    ids = TokenIds(Vocabulary(work.words, settings.reads_sentences), work.texts)
    return functools.partial(
        Epochs(trainer, ids, work.targets, settings, Progress(False)).train_once, 0
    )


def model_fit(work: Workload) -> Round:
    network, ids = _predictor(work).network, work.padded(np.arange(len(work.ids)))
    return lambda: network.fit(ids, work.targets, work.settings.batch_size, verbose=0)


def model_predict(work: Workload) -> Round:
    network, ids = _predictor(work).network, work.padded(np.arange(len(work.ids)))
    if work.settings.batch_size == 1:
        return lambda: [network.predict_on_batch(row[None]) for row in work.ids]
    return lambda: network.predict(ids, work.settings.batch_size, verbose=0)


def predict_proba(work: Workload) -> Round:
    predictor = _predictor(work)
    from bgru_caru import TextClassifier

    classifier = TextClassifier()._take(predictor, {"classes": work.labels}, None)
    batches = _in_file_order(work) if work.settings.batch_size == 1 else [work.texts]
    return lambda: [classifier.predict_proba(batch) for batch in batches]


def saved_model(work: Workload) -> Round:
    with tempfile.TemporaryDirectory() as folder:
        export(work, Path(folder))
        import tensorflow as tf

        model, batches = tf.saved_model.load(folder), _in_file_order(work)
    return lambda: [
        model.signatures["serving_default"](tf.constant(batch))["label"].numpy()
        for batch in batches
    ]


def export(work: Workload, folder: Path) -> None:
    predictor = _predictor(work)
    from bgru_caru.export.saved_model import write_export

    write_export(predictor, {"classes": work.labels, "text_columns": []}, folder)


def _predictor(work: Workload) -> Any:
    start_tensorflow()
    from bgru_caru.predictor import new_predictor

    return new_predictor(work.settings, work.words, work.labels)


def _in_file_order(work: Workload) -> list[list[str]]:
    size = work.settings.batch_size
    return [work.texts[start : start + size] for start in range(0, len(work.texts), size)]
