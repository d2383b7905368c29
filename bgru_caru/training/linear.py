"""Linear SVMs on hashed n-grams: the TF-IDF baseline, and what the wide path is made of."""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse
import tensorflow as tf
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from bgru_caru.datasets.examples import Examples
from bgru_caru.datasets.splits import hash_texts, sample
from bgru_caru.layers.base import Tensor
from bgru_caru.models.wide import WidePath
from bgru_caru.text.chunks import chunks
from bgru_caru.text.ngrams import NO_HASH, WORDS, find_ngrams
from bgru_caru.text.privacy import without_private
from bgru_caru.text.requests import TEXTS
from bgru_caru.text.tokenizer import tokenize

# Past this much training text, character n-grams would take more memory than the network does.
MOST_CHARACTERS = 4_000_000
# And past this much, so would any. The SVMs then learn from a sample.
MOST_SAMPLED_CHARACTERS = 16_000_000
MOST_NGRAMS, MOST_WEIGHTS = 500_000, 20_000_000
# With the n-grams that it alone has, a text could be pieced together again from an export.
LEAST_TEXTS = 2


class Linear(NamedTuple):
    kernel: np.ndarray
    bias: np.ndarray


class LinearModels:
    """Chooses the n-grams of some training rows, and fits models on them.

    Attributes:
        share: How much of the rows they learn from.
        wide: A wide path that knows the n-grams. Its kernel is zero.
    """

    def __init__(self, train: Examples, labels: list[str]) -> None:
        self.share = min(MOST_SAMPLED_CHARACTERS / max(sum(map(len, train.texts)), 1), 1)
        if self.share < 1:
            train = sample(train, max(int(self.share * len(train)), len(labels) + 1), seed=0)
        hashes, idf = _choose_ngrams(train.texts, min(MOST_NGRAMS, MOST_WEIGHTS // len(labels)))
        self.wide = wide = WidePath(len(hashes), len(labels))
        wide.hashes.assign(hashes)
        wide.idf.assign(idf)
        self._matrix = _on_texts(lambda *words: wide.features(*words).matrix)
        self._features = scipy.sparse.vstack([*map(self._part, chunks(train.texts))], dtype=float)
        self._targets, self._labels = train.targets(labels), len(labels)

    def plain(self) -> Linear:
        return self._one_against_rest(naive_bayes=False)

    def naive_bayes(self) -> Linear:
        """Wang and Manning's (2012) NBSVM: an n-gram counts by how well it tells a label apart."""
        return self._one_against_rest(naive_bayes=True)

    def scores(self, texts: Sequence[str], *models: Linear) -> np.ndarray:
        """Returns `[models, texts, labels]`."""
        parts = map(self._part, chunks(texts))
        return np.concatenate([[x @ kernel + bias for kernel, bias in models] for x in parts], 1)

    def _part(self, chunk: Tensor) -> scipy.sparse.csr_matrix:
        found = self._matrix(chunk)
        shape = tuple(found.dense_shape.numpy())
        return scipy.sparse.csr_matrix((found.values.numpy(), found.indices.numpy().T), shape)

    def _one_against_rest(self, naive_bayes: bool) -> Linear:
        x, targets = self._features, self._targets
        kernel, bias = np.zeros((x.shape[1], self._labels), "f"), np.zeros(self._labels, "f")
        mirrored = targets.ndim == 1 and self._labels == 2
        everywhere = np.bincount(x.indices, minlength=x.shape[1])
        for label in range(int(mirrored), self._labels):
            own = targets == label if targets.ndim == 1 else targets[:, label] > 0
            if own.all() or not own.any() or not x.nnz:
                bias[label] = 2 * own.mean() - 1
                continue
            scaled, scales = x, np.ones(x.shape[1])
            if naive_bayes:
                scales = _log_count_ratios(x, own, everywhere)
                values = x.data * scales[x.indices]
                scaled = scipy.sparse.csr_matrix((values, x.indices, x.indptr), x.shape)
            svm = LinearSVC(C=0.15 if naive_bayes else 0.5, dual=True, tol=1e-2, random_state=0)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                svm.fit(scaled, own)
            kernel[:, label], bias[label] = svm.coef_[0] * scales, svm.intercept_[0]
        if mirrored:
            kernel[:, 0], bias[0] = -kernel[:, 1], -bias[1]
        return Linear(kernel, bias)


def _log_count_ratios(x: scipy.sparse.csr_matrix, own: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Their sizes, scaled so that the features keep theirs. `total` is each n-gram's rows."""
    inside = np.bincount(x[own].indices, minlength=x.shape[1])
    share = (inside.sum() + 1) / (total.sum() + 2)
    # Smoothed as if an n-gram were in two more rows, which tell nothing.
    ratios = np.abs(np.log((inside / share + 2) / ((total - inside) / (1 - share) + 2))) + 1e-9
    return ratios * np.linalg.norm(x.data) / np.linalg.norm(x.data * ratios[x.indices])


def _choose_ngrams(texts: Sequence[str], most: int) -> tuple[np.ndarray, np.ndarray]:
    """The commonest n-grams' hashes, in order, and their inverse document frequencies."""

    @_on_texts
    def each_texts_hashes(words: Tensor, counts: Tensor) -> Tensor:
        found = find_ngrams(words, counts, number=lambda hashes: hashes)
        cells = tf.cast(found.texts, tf.int64) * NO_HASH + tf.cast(found.numbers, tf.int64)
        return tf.cast(tf.unique(cells).y % NO_HASH, tf.int32)

    _, distinct = np.unique(hash_texts(texts), return_index=True)
    shareable = chunks(without_private(texts[row]) for row in distinct)
    found = (each_texts_hashes(chunk).numpy() for chunk in shareable)
    if sum(map(len, texts)) > MOST_CHARACTERS:
        found = (hashes[hashes % 2 == WORDS] for hashes in found)
    hashes, counts = np.unique(np.concatenate(list(found)), return_counts=True)
    kept = np.sort(np.argsort(-counts, kind="stable")[: min(most, np.sum(counts >= LEAST_TEXTS))])
    idf = 1 + np.log((1 + len(distinct)) / (1 + counts[kept]))
    return np.r_[hashes[kept], NO_HASH], np.r_[idf, 1]


def _on_texts(function: Callable[[Tensor, Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """From a function of a packed batch of words, a graph that takes raw strings."""
    return tf.function(lambda chunk: function(*tokenize(chunk)), [TEXTS], autograph=False)
