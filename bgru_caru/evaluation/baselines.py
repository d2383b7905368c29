"""What one would get with no neural network, from the same rows."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from bgru_caru.calibration import label_thresholds
from bgru_caru.datasets.examples import Label
from bgru_caru.datasets.splits import Split
from bgru_caru.metrics.answers import chosen_labels
from bgru_caru.metrics.scores import Scores
from bgru_caru.training.linear import LinearModels


def score_baselines(rows: Split, labels: list[str]) -> dict[str, Scores]:
    [(majority, _)] = Counter(rows.train.labels).most_common(1)
    predictions: dict[str, Sequence[Label]] = {"majority": [majority] * len(rows.test)}
    if len(rows.train.label_counts()) > 1:  # A model that starts from another may be given one.
        models = LinearModels(rows.train, labels)
        name = "TF-IDF" if models.share == 1 else f"TF-IDF on {models.share:.0%} of the rows"
        predictions[name] = _tf_idf(models, rows, labels)
    return {name: Scores(rows.test.labels, each, labels) for name, each in predictions.items()}


def _tf_idf(models: LinearModels, rows: Split, labels: list[str]) -> Sequence[Label]:
    svm = models.plain()
    [scores] = models.scores(rows.test.texts, svm)
    if not rows.train.multi_label:
        return [labels[i] for i in scores.argmax(axis=1)]
    thresholds = np.zeros(len(labels)).tolist()
    if rows.validation:
        [known] = models.scores(rows.validation.texts, svm)
        thresholds = label_thresholds(known, rows.validation.targets(labels))
    return chosen_labels(scores >= thresholds, labels)
