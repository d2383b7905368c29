"""Linear SVMs on hashed n-grams: the TF-IDF baseline, and what the wide path is made of."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import sklearn
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from bgru_caru.runtime.ngrams import NO_HASH, SIZES, WORDS, NgramTable, find_ngrams
from bgru_caru.training.corpus import Corpus
from bgru_caru.training.privacy import Witnesses

# Past this much training text, character n-grams would take more memory than the network does.
MOST_CHARACTERS = 4_000_000
# And past this much, so would any. The SVMs then learn from a sample.
MOST_SAMPLED_CHARACTERS = 16_000_000
MOST_NGRAMS, MOST_WEIGHTS = 500_000, 20_000_000
LEAST_TEXTS = 2
# Of many labels, each is fitted against only the rows that are most like its own, and a few others.
MANY_LABELS, _NEAR_ROWS, _FAR_ROWS = 200, 200, 100
_TOKENS, _LABELS_AT_ONCE = 50_000, 250


class Linear(NamedTuple):
    kernel: np.ndarray
    bias: np.ndarray

    def logits(self, features: Any) -> np.ndarray:
        return features @ self.kernel + self.bias


@dataclass(frozen=True)
class Ngrams(NgramTable):
    """Those that may ship."""

    @classmethod
    def of(cls, corpus: Corpus, seen: Witnesses, labels: int, characters: bool) -> Ngrams:
        """The commonest of those that unrelated texts have."""
        parts = []
        for texts, words in seen.words.chunks(np.arange(len(seen.words)), _TOKENS):
            hashes, own, starts, sizes = find_ngrams(corpus.words, words)
            starts = starts + seen.words.starts[texts[own]] - words.starts[own]
            pasted = [
                seen.pasted[starts + np.minimum(i, sizes - 1)] for i in range(SIZES[WORDS][-1])
            ]
            kept = (hashes % 2 == WORDS) | characters
            parts.append(
                [
                    each[kept]
                    for each in (hashes.astype(np.int32), texts[own], ~np.any(pasted, axis=0))
                ]
            )
        hashes, texts, original = map(np.concatenate, zip(*parts, strict=True))
        distinct, counts = seen.count(hashes[original], texts[original])
        shared = distinct[counts >= LEAST_TEXTS]
        distinct, counts = seen.count(hashes, texts)
        counts = counts[np.searchsorted(distinct, shared)]
        kept = np.sort(
            np.argsort(-counts, kind="stable")[: min(MOST_NGRAMS, MOST_WEIGHTS // labels)]
        )
        everywhere = seen.count(np.zeros(len(seen.rows), int), np.arange(len(seen.rows)))[1].sum()
        idf = 1 + np.log((1 + everywhere) / (1 + counts[kept]))
        return cls(np.r_[shared[kept], NO_HASH].astype(np.int32), np.r_[idf, 1].astype(np.float32))

    def features(self, corpus: Corpus, rows: np.ndarray) -> Iterator[scipy.sparse.csr_matrix]:
        """Some of the rows at a time."""
        for own, _ in corpus.tokens.chunks(rows, _TOKENS):
            found = find_ngrams(corpus.words, corpus.words_of(own))
            columns, known = self.rows_of(found.hashes)
            x = self.tf_idf(columns, found.texts[known], len(own))
            yield scipy.sparse.csr_matrix(
                (x.values, x.rows, x.bounds), (len(own), len(self.hashes))
            )

    def logits(self, corpus: Corpus, rows: np.ndarray, models: list[Linear]) -> np.ndarray:
        """Returns `[models, rows, labels]`."""
        parts = self.features(corpus, rows)
        return np.concatenate([[model.logits(x) for model in models] for x in parts], 1)


def fit_svms(
    x: scipy.sparse.csr_matrix,
    targets: np.ndarray,
    weights: np.ndarray,
    labels: int,
    naive_bayes: bool,
    advance: Callable[[], None] = lambda: None,
) -> list[Linear]:
    """One label against the rest: the plain SVM, and if asked for Wang and Manning's (2012) NBSVM.

    To that one an n-gram counts by how well it tells the label apart.
    """
    models = [
        Linear(np.zeros((x.shape[1], labels), "f"), np.zeros(labels, "f"))
        for _ in range(1 + naive_bayes)
    ]
    mirrored = targets.ndim == 1 and labels == 2
    uses, squares = (np.bincount(x.indices, each, x.shape[1]) for each in (None, x.data**2))
    for label, own, rows in _problems(x, targets, labels):
        advance()
        if mirrored and not label:
            continue
        part = x if rows is None else x[rows]
        picked = slice(None) if rows is None else rows
        for bayes, (kernel, bias) in enumerate(models):
            if own.all() or not own.any() or not x.nnz:
                bias[label] = 2 * own.mean() - 1
                continue
            scaled, scales = part, np.ones(x.shape[1])
            if bayes:
                scales = _log_count_ratios(x[own], uses)
                scales *= np.sqrt(squares.sum() / (squares @ scales**2))  # x keeps its size.
                values = part.data * scales[part.indices]
                scaled = scipy.sparse.csr_matrix((values, part.indices, part.indptr), part.shape)
            svm = LinearSVC(C=0.15 if bayes else 0.5, dual=True, tol=1e-2, random_state=0)
            with (
                warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
                sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
            ):
                svm.fit(scaled, own[picked], weights[picked])
            kernel[:, label], bias[label] = svm.coef_[0] * scales, svm.intercept_[0]
    if mirrored:
        for kernel, bias in models:
            kernel[:, 0], bias[0] = -kernel[:, 1], -bias[1]
    return models


def _problems(
    x: scipy.sparse.csr_matrix, targets: np.ndarray, labels: int
) -> Iterator[tuple[int, np.ndarray, np.ndarray | None]]:
    """Each label, which rows have it, and the rows to fit it on, if those aren't all."""
    random = np.random.default_rng(0)
    for first in range(0, labels, _LABELS_AT_ONCE):
        block = np.arange(first, min(first + _LABELS_AT_ONCE, labels))
        ticks = targets == block[:, None] if targets.ndim == 1 else targets.T[block] > 0
        if labels <= MANY_LABELS:
            yield from (
                (label, own, None) for label, own in zip(block.tolist(), ticks, strict=True)
            )
            continue
        centres = (scipy.sparse.csr_matrix(ticks, dtype="f") @ x).toarray().T.astype("f")
        likenesses = (x.astype("f") @ centres).T
        for label, own, likeness in zip(block.tolist(), ticks, likenesses, strict=True):
            count = min(_NEAR_ROWS + 10 * own.sum(), len(own))
            near, far = np.argpartition(-likeness, count - 1), random.choice(len(own), _FAR_ROWS)
            yield label, own, np.unique(np.r_[np.flatnonzero(own), near[:count], far])


def _log_count_ratios(own: scipy.sparse.csr_matrix, total: np.ndarray) -> np.ndarray:
    """Their sizes, from a label's rows. `total` is each n-gram's rows of any label."""
    inside = np.bincount(own.indices, minlength=own.shape[1])
    share = (inside.sum() + 1) / (total.sum() + 2)
    # Smoothed as if an n-gram were in two more rows, which tell nothing.
    return np.abs(np.log((inside / share + 2) / ((total - inside) / (1 - share) + 2))) + 1e-9
