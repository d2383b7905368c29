"""What a model says about a batch of texts, and how it gets there from their logits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bgru_caru.data.examples import Label
from bgru_caru.runtime.novelty import Novelty
from bgru_caru.runtime.task import Task


@dataclass(frozen=True)
class Answers:
    labels: Sequence[str]
    decided: np.ndarray  # each text's label by number, which need not be its likeliest
    probabilities: np.ndarray  # [texts, labels]
    confident: np.ndarray | None = None  # [texts], for a model that abstains
    chosen: np.ndarray | None = None  # [texts, labels], for a multi-label model
    novelty: np.ndarray | None = None  # [texts]: how unlike the training texts each is
    off_topic: np.ndarray | None = None  # [texts]

    def __add__(self, other: Answers) -> Answers:
        theirs = other.arrays()
        both: Any = {name: np.r_[own, theirs[name]] for name, own in self.arrays().items()}
        return Answers(self.labels, **both)

    def take(self, rows: np.ndarray) -> Answers:
        taken: Any = {name: own[rows] for name, own in self.arrays().items()}
        return Answers(self.labels, **taken)

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: own for name, own in vars(self).items() if isinstance(own, np.ndarray)}

    @property
    def names(self) -> list[str]:
        return [self.labels[i] for i in self.decided]

    @property
    def confidence(self) -> np.ndarray:
        return self.probabilities[np.arange(len(self.decided)), self.decided]

    @property
    def predicted(self) -> Sequence[Label]:
        return self.names if self.chosen is None else chosen_labels(self.chosen, self.labels)


@dataclass(frozen=True)
class Calibration:
    """A temperature, a decision and thresholds, all chosen on held-out rows."""

    temperature: float = 1.0
    abstain_below: float | None = None
    thresholds: list[float] | None = None  # one for each label of a multi-label model
    offsets: list[float] | None = None  # added to the log-probabilities to choose the label
    metric: str = "accuracy"  # what those two are fitted for
    novelty: Novelty | None = None
    off_topic_from: float | None = None  # a novelty. With None, no text is off topic.

    def answers(
        self,
        logits: np.ndarray,
        labels: Sequence[str],
        task: Task,
        strangeness: np.ndarray | None = None,
    ) -> Answers:
        """Only a model that has a measure of novelty needs each text's `strangeness`."""
        logits, novelty = logits / self.temperature, None
        if self.novelty and strangeness is not None:
            novelty = self.novelty.of(logits, strangeness, task)
        return self.abstaining(self.decide(task.log_probabilities(logits), labels, task, novelty))

    def decide(
        self, logs: np.ndarray, labels: Sequence[str], task: Task, novelty: np.ndarray | None
    ) -> Answers:
        """From calibrated log-probabilities, which it overwrites. It doesn't yet abstain."""
        decided = (logs + self.offsets if self.offsets else logs).argmax(axis=1)
        probabilities = np.exp(logs, out=logs).astype(np.float32)
        chosen = probabilities >= (self.thresholds or 0.5) if task.independent else None
        off_topic = None if novelty is None else novelty >= self.off_topic_edge
        return Answers(labels, decided, probabilities, None, chosen, novelty, off_topic)

    def abstaining(self, answers: Answers) -> Answers:
        if self.abstain_below is None:
            return answers
        confident = answers.confidence >= self.abstain_below
        if answers.off_topic is not None:
            confident &= ~answers.off_topic
        return replace(answers, confident=confident)

    @property
    def off_topic_edge(self) -> float:
        return math.inf if self.off_topic_from is None else self.off_topic_from


def chosen_labels(chosen: np.ndarray, labels: Sequence[str]) -> list[tuple[str, ...]]:
    return [tuple(sorted(labels[i] for i in np.flatnonzero(row).tolist())) for row in chosen]
