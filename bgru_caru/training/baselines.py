"""What one would get with no neural network, from the same rows."""

import itertools
import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
import scipy.sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from bgru_caru.answers import chosen_labels
from bgru_caru.calibration import label_thresholds
from bgru_caru.datasets.examples import Examples, Label
from bgru_caru.datasets.splits import Split
from bgru_caru.metrics import Scores
from bgru_caru.text.word_choice import split_words

# Past this much training text, character n-grams would take more memory than the network does.
MOST_CHARACTERS = 4_000_000
MOST_WEIGHTS = 20_000_000


def score_baselines(rows: Split, labels: list[str]) -> dict[str, Scores]:
    [(majority, _)] = Counter(rows.train.labels).most_common(1)
    predictions = {"majority": [majority] * len(rows.test), "TF-IDF": _tf_idf(rows)}
    return {name: Scores(rows.test.labels, each, labels) for name, each in predictions.items()}


def _tf_idf(rows: Split) -> Sequence[Label]:
    """A linear SVM on words, pairs of words, and runs of 2 to 5 characters."""
    labels = sorted(rows.train.label_counts())
    train, validation, test = _features(rows.train, [rows.validation, rows.test], len(labels))
    svm = LinearSVC(C=0.5, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "Label .* is present in all|The number of unique classes")
        if not rows.train.multi_label:
            return [labels[i] for i in svm.fit(train, rows.train.targets(labels)).predict(test)]
        model = OneVsRestClassifier(svm).fit(train, rows.train.targets(labels))
    thresholds = [0.0] * len(labels)
    if rows.validation:
        scores = model.decision_function(validation)
        thresholds = label_thresholds(scores, rows.validation.targets(labels))
    return chosen_labels(model.decision_function(test) >= thresholds, labels)


def _features(train: Examples, others: list[Examples], labels: int) -> list[scipy.sparse.spmatrix]:
    texts = split_words([text for part in (train, *others) for text in part.texts])
    analyzers = [_words_and_pairs]
    if sum(map(len, train.texts)) <= MOST_CHARACTERS:
        analyzers.append(_character_runs)
    blocks = []
    for analyzer in analyzers:
        vectorizer = TfidfVectorizer(
            analyzer=analyzer,
            sublinear_tf=True,
            max_features=min(500_000, MOST_WEIGHTS // labels),
            dtype=np.float32,
        )
        known = vectorizer.fit_transform(texts[: len(train)])
        blocks.append(scipy.sparse.vstack([known, vectorizer.transform(texts[len(train) :])]))
    matrix = scipy.sparse.hstack(blocks, "csr")
    ends = np.cumsum([0, len(train), *map(len, others)])
    return [matrix[start:end] for start, end in itertools.pairwise(ends)]


def _words_and_pairs(words: list[str]) -> list[str]:
    return [*words, *map(" ".join, itertools.pairwise(words))]


def _character_runs(words: list[str]) -> list[str]:
    return [
        spaced[start : start + size]
        for spaced in (f" {word} " for word in words)
        for size in range(2, 6)
        for start in range(len(spaced) - size + 1)
    ]
