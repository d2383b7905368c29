"""What one would get with no neural network, from the same rows."""

import itertools
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from bgru_caru.answers import chosen_labels
from bgru_caru.calibration import label_thresholds
from bgru_caru.datasets.examples import Label
from bgru_caru.datasets.splits import Split, sample
from bgru_caru.metrics import Scores
from bgru_caru.text.word_choice import split_words

# Past this much training text, character n-grams would take more memory than the network does.
MOST_CHARACTERS = 4_000_000
# And past this much, so would any. It then learns from a sample, and says so.
MOST_SAMPLED_CHARACTERS = 16_000_000
MOST_WEIGHTS = 20_000_000


def score_baselines(rows: Split, labels: list[str]) -> dict[str, Scores]:
    [(majority, _)] = Counter(rows.train.labels).most_common(1)
    share = MOST_SAMPLED_CHARACTERS / sum(map(len, rows.train.texts))
    name = "TF-IDF" if share >= 1 else f"TF-IDF on {share:.0%} of the rows"
    if share < 1:
        size = max(int(share * len(rows.train)), len(labels) + 1)
        rows = Split(sample(rows.train, size, seed=0), rows.validation, rows.test)
    predictions: dict[str, Sequence[Label]] = {"majority": [majority] * len(rows.test)}
    if len(rows.train.label_counts()) > 1:  # A model that starts from another may be given one.
        predictions[name] = _tf_idf(rows)
    return {name: Scores(rows.test.labels, each, labels) for name, each in predictions.items()}


def _tf_idf(rows: Split) -> Sequence[Label]:
    """A linear SVM on words, pairs of words, and runs of 2 to 5 characters."""
    train = rows.train
    labels = sorted(train.label_counts())
    analyzers = [_words_and_pairs]
    if sum(map(len, train.texts)) <= MOST_CHARACTERS:
        analyzers.append(_character_runs)
    options = {"sublinear_tf": True, "max_features": min(500_000, MOST_WEIGHTS // len(labels))}
    features = make_union(*(TfidfVectorizer(analyzer=each, **options) for each in analyzers))
    svm = LinearSVC(C=0.5, random_state=0)
    model = make_pipeline(features, OneVsRestClassifier(svm) if train.multi_label else svm)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "Label .* is present in all|The number of unique classes")
        model.fit(split_words(train.texts), train.targets(labels))

    def in_parts(method: Callable[[Any], np.ndarray], texts: Sequence[str]) -> np.ndarray:
        parts = (texts[first : first + 5000] for first in range(0, len(texts), 5000))
        return np.concatenate([method(split_words(part)) for part in parts])

    if not train.multi_label:
        return [labels[i] for i in in_parts(model.predict, rows.test.texts)]
    thresholds = [0.0] * len(labels)
    validation = rows.validation.where(set(labels).issuperset(y) for y in rows.validation.labels)
    if validation:
        scores = in_parts(model.decision_function, validation.texts)
        thresholds = label_thresholds(scores, validation.targets(labels))
    return chosen_labels(in_parts(model.decision_function, rows.test.texts) >= thresholds, labels)


def _words_and_pairs(words: list[str]) -> list[str]:
    return [*words, *map(" ".join, itertools.pairwise(words))]


def _character_runs(words: list[str]) -> list[str]:
    return [
        spaced[start : start + size]
        for spaced in (f" {word} " for word in words)
        for size in range(2, 6)
        for start in range(len(spaced) - size + 1)
    ]
