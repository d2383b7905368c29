"""From labelled texts to a trained predictor."""

import dataclasses
import functools
import itertools
from collections import Counter
from pathlib import Path

import numpy as np

from bgru_caru.config import UNKNOWN, Settings
from bgru_caru.datasets.examples import Examples
from bgru_caru.errors import InputError
from bgru_caru.models import build_network
from bgru_caru.predictor import Predictor
from bgru_caru.seeds import derive_seed
from bgru_caru.text.vocabulary import RESERVED, Vocabulary
from bgru_caru.text.word_choice import choose_vocabulary, split_words
from bgru_caru.training.epochs import run_epochs
from bgru_caru.training.progress import Progress
from bgru_caru.training.stopping import History
from bgru_caru.vectors import load_vectors, public_name
from bgru_caru.vectors.source import canonical


def fit_predictor(
    train: Examples,
    validation: Examples,
    labels: list[str],
    settings: Settings,
    data_dir: Path,
    progress: Progress,
) -> tuple[Predictor, History]:
    vocabulary, table = _starting_words(train, settings, data_dir, progress)
    ids = vocabulary.encode_all(train.texts)
    settings = dataclasses.replace(
        settings,
        vectors=public_name(settings.vectors),
        embedding_size=table.shape[1],
        # Windows of the output layer past the longest text would never be trained.
        max_length=min(settings.max_length, int(ids.bounding_shape(axis=1))),
    )
    unknown = np.mean(ids.flat_values.numpy() == UNKNOWN)
    progress.say(f"Vocabulary: {len(vocabulary):,} words. {unknown:.1%} of the tokens are unknown.")
    network = build_network(settings, len(vocabulary), len(labels))
    network.get_layer("embedding").set_weights([table])
    del table
    predictor = Predictor(settings, vocabulary, network, labels)

    validate = functools.partial(_validate, predictor, validation) if validation else None
    if validate is None:
        progress.say("There are no validation rows, so the last epoch will be kept.")
    targets = _targets(train, labels)
    return predictor, run_epochs(network, ids, targets, validate, settings, progress)


def _starting_words(
    train: Examples, settings: Settings, data_dir: Path, progress: Progress
) -> tuple[Vocabulary, np.ndarray]:
    """Returns the vocabulary and its vectors."""
    texts = split_words(train.texts)
    counts = Counter(itertools.chain.from_iterable(texts))
    if not counts:
        raise InputError("Every training text is empty. Check that texts and labels are in order.")
    if settings.vectors != "none":
        progress.say(f"Getting the vectors {settings.vectors}. The first time is the slowest.")
    vectors = load_vectors(settings, texts, data_dir)
    if settings.vectors != "none":
        covered = [count for word, count in counts.items() if canonical(word) in vectors.rows]
        progress.say(
            f"Coverage: they have {len(covered) / len(counts):.1%} of the {len(counts):,} training "
            f"words whole, and those are {sum(covered) / counts.total():.1%} of the tokens."
        )
    vocabulary = choose_vocabulary(texts, vectors, settings)
    words = [""] * len(RESERVED) + vocabulary.words[len(RESERVED) :]
    return vocabulary, vectors.embed(words, derive_seed(settings.seed, "embedding"))


def _targets(examples: Examples, labels: list[str]) -> np.ndarray:
    index = {label: i for i, label in enumerate(labels)}
    return np.array([index[label] for label in examples.labels], np.int32)


def _validate(predictor: Predictor, validation: Examples) -> tuple[float, float]:
    probabilities = predictor.probabilities(validation.texts)
    right = probabilities[np.arange(len(validation)), _targets(validation, predictor.labels)]
    loss = -np.log(np.maximum(right, 1e-7)).mean()
    return predictor.score(validation, probabilities).accuracy, float(loss)
