"""Changes some labels of four sets, and measures how well they are found. It skips what is done."""

import functools
import itertools
import json
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from absl import app, flags
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_union
from sklearn.preprocessing import normalize

from bgru_caru import TextClassifier
from bgru_caru.data.examples import Examples, as_ticks
from bgru_caru.data.source import Source
from bgru_caru.files import data_folder, whole_file
from bgru_caru.labelling.auditing import audit
from bgru_caru.pretrained.encoder import ENGLISH, Encoder

SEEDS = flags.DEFINE_list("seeds", "0,2", "Each draws other rows. The method was developed on 1.")
PERCENTS = flags.DEFINE_list("percents", "5,15", "How many of the labels are changed.")
CONTENDERS = flags.DEFINE_list("contenders", "TF-IDF,MiniLM,audit", "Who is run.")
RESULTS = flags.DEFINE_string("results", "runs/audit", "Where the scores are kept.")

ROWS, MOST_CLINC_LABELS = 1_200, 60
SETS = {
    "banking77": "banking77/train.csv",
    "clinc150": "clinc150/train.csv",
    "mr": None,
    "subj": None,
}


class Case(NamedTuple):
    name: str
    percent: int
    kind: str
    seed: int


@functools.cache
def load_set(name: str) -> Examples:
    folder = data_folder(None)
    return Source(str(folder / file) if (file := SETS[name]) else name).load(folder).dataset.train


def corrupted(case: Case) -> tuple[Examples, np.ndarray]:
    """A sample of a set with some labels changed, and which those are."""
    random, whole = np.random.default_rng(case.seed), load_set(case.name)
    names = sorted(whole.label_counts())
    if case.name == "clinc150":
        names = sorted(random.choice(names, MOST_CLINC_LABELS, replace=False).tolist())
        whole = whole.where(label in names for label in whole.labels)
    rows = whole.take(random.choice(len(whole), ROWS, replace=False))
    targets = rows.targets(names)
    changed = random.permutation(ROWS) < ROWS * case.percent // 100
    others = (targets + random.integers(1, len(names), ROWS)) % len(names)
    if case.kind == "confusable":
        others = _nearest_labels(whole, names)[targets]
    labels = [names[number] for number in np.where(changed, others, targets)]
    return Examples(list(rows.texts), labels), changed


def _nearest_labels(whole: Examples, names: list[str]) -> np.ndarray:
    """For each label, the one whose texts have the most similar words."""
    features = TfidfVectorizer(sublinear_tf=True).fit_transform(whole.texts)
    centres = normalize(as_ticks(whole.targets(names), len(names)).T @ features)
    return np.argmax(centres @ centres.T - np.eye(len(names)), axis=1)


def tf_idf(texts: Sequence[str]) -> np.ndarray:
    """With their products kept, in a column for each row. A linear model does the same, sooner."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    features = make_union(words, characters).fit_transform(texts)
    return np.linalg.cholesky((features @ features.T).toarray() / 2 + 1e-8 * np.eye(len(texts)))


@functools.lru_cache(1)
def minilm(texts: tuple[str, ...]) -> np.ndarray:
    return Encoder(ENGLISH.removeprefix("hf:")).vectors(texts)


def by_cleanlab(features: np.ndarray, rows: Examples) -> dict[str, np.ndarray]:
    """Its default score and its margin, from the regression whose held-out loss is the lowest."""
    from cleanlab.rank import get_label_quality_scores

    targets = rows.targets(sorted(rows.label_counts()))
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    models = (LogisticRegression(C=C, max_iter=200, tol=1e-3) for C in (1, 3, 10, 30, 100))
    with warnings.catch_warnings(action="ignore"):  # A few labels have under five rows.
        tried = [
            cross_val_predict(
                model, features.astype("f"), targets, cv=folds, method="predict_proba"
            )
            for model in models
        ]
        best = min(tried, key=lambda probabilities: log_loss(targets, probabilities))
    methods = {"": "self_confidence", ", by margin": "normalized_margin"}
    return {key: -get_label_quality_scores(targets, best, method=methods[key]) for key in methods}


def by_audit(rows: Examples, trained: bool = False, encoder: str = "auto") -> dict[str, np.ndarray]:
    model = TextClassifier(verbose=False).fit(rows.texts, rows.labels) if trained else None
    found = audit(rows.texts, rows.labels, model, encoder=encoder)
    return {"": np.array([each.suspicion for each in sorted(found.rows)])}


RANKERS: dict[str, Callable[[Examples], dict[str, np.ndarray]]] = {
    "TF-IDF": lambda rows: by_cleanlab(tf_idf(rows.texts), rows),
    "MiniLM": lambda rows: by_cleanlab(minilm(tuple(rows.texts)), rows),
    "audit": by_audit,
    "no_encoder": functools.partial(by_audit, encoder="none"),
    "with_model": functools.partial(by_audit, trained=True),
}


def average_precisions(case: Case, contender: str) -> dict[str, float]:
    path = Path(RESULTS.value, "-".join(map(str, [*case, contender])) + ".json")
    if not path.exists():
        rows, changed = corrupted(case)
        ranked = RANKERS[contender](rows).items()
        scores = {contender + key: average_precision_score(changed, own) for key, own in ranked}
        with whole_file(path) as draft:
            draft.write_text(json.dumps(scores))
    return dict(json.loads(path.read_text()))


def main(_: Sequence[str]) -> None:
    results: dict[str, dict[str, list[float]]] = {}
    for seed, name, percent in itertools.product(SEEDS.value, SETS, PERCENTS.value):
        # Of two labels, the other one is all that there is.
        for kind in ("random", "confusable")[: len(load_set(name).label_counts()) - 1]:
            row = results.setdefault(f"{name}, {percent}% {kind}", {})
            for contender in CONTENDERS.value:
                case = Case(name, int(percent), kind, int(seed))
                for key, score in average_precisions(case, contender).items():
                    row.setdefault(key, []).append(score)
    for title, row in results.items():
        print(f"{title:28}", *(f"{key} {np.mean(own):.3f};" for key, own in row.items()))


if __name__ == "__main__":
    app.run(main)
