"""What a model says about a batch of texts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bgru_caru.datasets.examples import Label, members
from bgru_caru.metrics.reliability import Reliability
from bgru_caru.metrics.scores import Scores


@dataclass(frozen=True)
class Answers:
    labels: Sequence[str]
    probabilities: np.ndarray  # [texts, labels]
    confident: np.ndarray | None  # [texts], for a model that abstains
    chosen: np.ndarray | None  # [texts, labels], for a multi-label model

    @property
    def likeliest(self) -> list[str]:
        return [self.labels[i] for i in self.probabilities.argmax(axis=1)]

    @property
    def predicted(self) -> Sequence[Label]:
        return self.likeliest if self.chosen is None else chosen_labels(self.chosen, self.labels)

    def score(self, true: Sequence[Label]) -> Scores:
        right = [name in members(label) for name, label in zip(self.likeliest, true, strict=True)]
        reliability = Reliability(self.probabilities.max(axis=1), np.array(right), self.confident)
        return Scores(true, self.predicted, self.labels, reliability)


def chosen_labels(chosen: np.ndarray, labels: Sequence[str]) -> list[tuple[str, ...]]:
    return [tuple(sorted(labels[i] for i in np.flatnonzero(row).tolist())) for row in chosen]
