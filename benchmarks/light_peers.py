"""The light classifiers that one would use otherwise.

Each chooses one setting on the validation rows, and then learns from those rows too.
"""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

from bgru_caru.data.splits import Split
from bgru_caru.runtime.tokenizer import split_words

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def ngram_features() -> Any:
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\S+", sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    return make_union(words, characters)


def tf_idf(rows: Split) -> np.ndarray:
    texts = _spaced(rows)
    features = ngram_features().fit(texts[: -len(rows.test)]).transform(texts).tocsr()
    svm = _tuned(rows, features, lambda C: LinearSVC(C=C, tol=1e-2), [0.1, 0.3, 1])
    return svm.predict(features[-len(rows.test) :])


def fasttext(rows: Split) -> np.ndarray:
    texts = _spaced(rows)
    return fit_fasttext(rows, texts).predict(texts[-len(rows.test) :])


def minilm(rows: Split) -> np.ndarray:
    import torch
    from transformers import AutoModel, AutoTokenizer

    splitter, model = AutoTokenizer.from_pretrained(MINILM), AutoModel.from_pretrained(MINILM)
    texts = np.array([*rows.train.texts, *rows.validation.texts, *rows.test.texts], object)
    features = np.zeros((len(texts), model.config.hidden_size), np.float32)
    by_length = np.argsort([len(text) for text in texts])
    for part in np.array_split(by_length, len(texts) // 64 + 1):
        batch = splitter(
            list(texts[part]), padding=True, truncation=True, max_length=256, return_tensors="pt"
        )
        with torch.inference_mode():
            sums = (model(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(1)
        features[part] = torch.nn.functional.normalize(sums).numpy()
    return fit_logistic(rows, features).predict(features[-len(rows.test) :])


def fit_fasttext(rows: Split, texts: np.ndarray) -> Any:
    return _tuned(rows, texts, _FastText, [5, 25, 100])


def fit_logistic(rows: Split, features: np.ndarray) -> Any:
    return _tuned(rows, features, lambda C: LogisticRegression(C=C, max_iter=1000), [1, 10, 100])


PEERS: dict[str, Callable[[Split], np.ndarray]] = {
    "TF-IDF": tf_idf,
    "fastText": fasttext,
    "MiniLM": minilm,
}


class _FastText:
    def __init__(self, epochs: int) -> None:
        self._epochs = epochs

    def fit(self, texts: Sequence[str], labels: Sequence[str]) -> _FastText:
        import fasttext

        self._names, numbers = np.unique(labels, return_inverse=True)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "rows.txt")
            # It reads in order, so the rows mustn't be sorted by label.
            order = np.random.default_rng(0).permutation(len(texts))
            path.write_text("".join(f"__label__{numbers[i]} {texts[i]}\n" for i in order), "utf-8")
            self._model = fasttext.train_supervised(
                str(path), epoch=self._epochs, lr=0.5, wordNgrams=2, thread=1, verbose=0
            )
        return self

    def predict(self, texts: Sequence[str]) -> np.ndarray:
        found, _ = self._model.predict(list(texts))
        return self._names[[int(each[0].removeprefix("__label__")) for each in found]]


def spaced(texts: Sequence[str]) -> np.ndarray:
    """In our tokens, without which these peers would read a Chinese text as one word."""
    return np.array([" ".join(words) for words in split_words(texts)], object)


def _spaced(rows: Split) -> np.ndarray:
    return spaced([*rows.train.texts, *rows.validation.texts, *rows.test.texts])


def _tuned(rows: Split, features: Any, make: Callable[[Any], Any], values: list[Any]) -> Any:
    """The fitted model. `features` starts with the training and then the validation rows."""
    labels = np.array([*rows.train.labels, *rows.validation.labels])
    train, known = len(rows.train), len(labels)

    def accuracy(value: Any) -> float:
        model = make(value).fit(features[:train], labels[:train])
        return float(np.mean(model.predict(features[train:known]) == labels[train:]))

    return make(max(values, key=accuracy)).fit(features[:known], labels)
