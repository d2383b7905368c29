"""Rows, and what was said of them by models that hadn't learned them."""

from dataclasses import dataclass, replace

import numpy as np

from bgru_caru.data.examples import Examples, members
from bgru_caru.data.families import units_of
from bgru_caru.data.label_map import LabelMap
from bgru_caru.evaluation.reliability import Reliability
from bgru_caru.evaluation.scores import Scores
from bgru_caru.runtime.answers import Answers
from bgru_caru.runtime.predictor import Predictor


@dataclass(frozen=True)
class HeldOut:
    """The answers may be those of a model, or of the folds of its cross-fit.

    Attributes:
        trained_share: As in `Scores`.
        rounded: For a cross-fit, the answers with `--compact`'s rounding.
        folds: For a cross-fit, each row's.
        weights: In a fit, how much each row counts in a choice.
    """

    rows: Examples
    answers: Answers
    trained_share: float = 1
    rounded: Answers | None = None
    folds: np.ndarray | None = None
    weights: np.ndarray | None = None

    def where(self, keep: np.ndarray) -> HeldOut:
        rows = np.flatnonzero(keep)
        return HeldOut(self.rows.take(rows), self.answers.take(rows), self.trained_share)

    def relabelled(self, label_map: LabelMap) -> HeldOut:
        """With the answers in the map's names. A dropped label gives way to the next likeliest."""
        old = self.answers
        sources = label_map.sources(old.labels)
        if list(sources) == list(old.labels) or not sources:
            return self
        order = np.concatenate(list(sources.values()))
        counts = np.array(list(map(len, sources.values())))

        def merged(table: np.ndarray, operation: np.ufunc) -> np.ndarray:
            return operation.reduceat(table[:, order], np.cumsum(counts) - counts, axis=1)

        chosen = None if old.chosen is None else merged(old.chosen, np.logical_or)
        probabilities = merged(old.probabilities, np.add if chosen is None else np.maximum)
        places = np.full(len(old.labels), -1)
        places[order] = np.arange(len(counts)).repeat(counts)
        decided = np.where(places[old.decided] < 0, probabilities.argmax(1), places[old.decided])
        new = replace(
            old, labels=list(sources), decided=decided, probabilities=probabilities, chosen=chosen
        )
        return HeldOut(self.rows, new, self.trained_share)

    def score(self, metric: str) -> Scores:
        rows, answers = self.rows, self.answers
        right = [
            name in members(true) for name, true in zip(answers.names, rows.labels, strict=True)
        ]
        reliability = Reliability(
            answers.confidence, np.array(right), answers.confident, answers.off_topic
        )
        families = None if rows.families is None else units_of(rows)
        return Scores(
            rows.labels,
            answers.predicted,
            answers.labels,
            reliability,
            families,
            metric,
            self.trained_share,
        )


def score(predictor: Predictor, rows: Examples) -> Scores:
    """By its own metric, on rows that the caller knows to be new to it."""
    metric = predictor.model.manifest.calibration.metric
    return HeldOut(rows, predictor.answer(rows.texts)).score(metric)
