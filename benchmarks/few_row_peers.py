"""What one would otherwise train on a few rows. Each cross-validates one setting."""

import functools
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import LinearSVC

from benchmarks.light_peers import MINILM, ngram_features, spaced
from benchmarks.string_peers import Embed, open_minilm, open_model2vec
from bgru_caru.data.examples import Examples

Predict = Callable[[list[str]], Any]
# Its default is every pair of rows, which for 1,000 rows takes a CPU hours.
SETFIT_STEPS = 100


class Draw(NamedTuple):
    rows: Examples
    others: list[str]  # the rest of the training texts, without their labels
    cache: Path


class Trained(NamedTuple):
    predict: Predict
    again: Predict | None = None  # gives the same answers from vectors that are remembered
    likeliest: Predict | None = None  # if `predict` may decide on another label
    interval: list[float] | None = None  # what it reports of its own accuracy


def tf_idf(draw: Draw) -> Trained:
    features = ngram_features()
    svm = _tuned(
        LinearSVC(tol=1e-2), [0.1, 0.3, 1], features.fit_transform(spaced(draw.rows.texts)), draw
    )
    return Trained(lambda texts: svm.predict(features.transform(spaced(texts))))


def minilm(draw: Draw) -> Trained:
    return _on_vectors(_minilm(), draw)


def model2vec(draw: Draw) -> Trained:
    return _on_vectors(_model2vec(draw.cache), draw)


def setfit(draw: Draw) -> Trained:
    import datasets
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(MINILM)
    numbers = np.unique(draw.rows.labels, return_inverse=True)[1]
    rows = datasets.Dataset.from_dict({"text": list(draw.rows.texts), "label": numbers})
    with tempfile.TemporaryDirectory() as folder:
        quiet = {"report_to": "none", "save_strategy": "no", "show_progress_bar": False}
        options = TrainingArguments(
            folder, max_steps=SETFIT_STEPS, num_iterations=20, max_length=64, **quiet
        )
        Trainer(model, options, rows).train()
    # Its own head has C=1, which with a few rows to a label is tens of points worse.
    return _on_vectors(lambda texts: np.asarray(model.encode(texts, show_progress_bar=False)), draw)


_minilm = functools.cache(lambda: open_minilm("model.onnx"))
_model2vec = functools.cache(lambda folder: open_model2vec(None, folder / "cache"))


def _on_vectors(embed: Embed, draw: Draw) -> Trained:
    vectors = embed(list(draw.rows.texts))
    head = _tuned(LogisticRegression(max_iter=1000), [1, 10, 100], vectors, draw)
    return Trained(
        lambda texts: head.predict(embed(texts)),
        lambda texts: head.predict(_remembered(embed, tuple(texts))),
    )


@functools.cache
def _remembered(embed: Embed, texts: tuple[str, ...]) -> np.ndarray:
    return embed(list(texts))


def _tuned(model: Any, values: list[float], features: Any, draw: Draw) -> Any:
    with warnings.catch_warnings(action="ignore"):  # That there are nearly as many labels as rows.
        return GridSearchCV(model, {"C": values}, cv=KFold(5)).fit(features, draw.rows.labels)
