"""One trial: train on its rows, and score the model beside the others."""

import dataclasses
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bgru_caru.classifier import TextClassifier
from bgru_caru.data.examples import Examples
from bgru_caru.data.families import related_to
from bgru_caru.data.soft_labels import SoftLabels
from bgru_caru.data.splits import Split
from bgru_caru.evaluation.held_out import HeldOut, score
from bgru_caru.evaluation.intervals import Difference
from bgru_caru.evaluation.scores import Scores, Standing
from bgru_caru.experiment.plan import Plan
from bgru_caru.experiment.trials import Trial
from bgru_caru.runtime.answers import Answers
from bgru_caru.training.distillation.transfer import speed_of, unrelated
from bgru_caru.training.pipeline import Fitted
from bgru_caru.training.progress import Progress
from bgru_caru.training.stopping import History
from bgru_caru.training.trainer import is_chief


@dataclass(frozen=True)
class Scored:
    """What a trial's test rows, or else its cross-fit, showed. Trials add up.

    Attributes:
        folds: The scores of each.
        unrounded: Of a compact model, before it was made so.
        unrelated: Which rows of a --test_file have no relative in training.
        standings: With a teacher: its own, the student's and the plain model's.
    """

    rows: Examples
    answers: Answers
    scores: Scores
    folds: list[Scores]
    baselines: dict[str, Scores]
    unrounded: Scores | None = None
    unrelated: np.ndarray | None = None
    standings: dict[str, Standing] = field(default_factory=dict)

    def __add__(self, other: Scored) -> Scored:
        return Scored(
            self.rows + other.rows,
            self.answers + other.answers,
            self.scores + other.scores,
            self.folds + other.folds,
            _added(self.baselines, other.baselines),
            self.unrounded and other.unrounded and self.unrounded + other.unrounded,
            None,
            _added(self.standings, other.standings),
        )

    @property
    def rounding(self) -> Difference | None:
        return self.scores.gain_over(self.unrounded) if self.unrounded else None

    @property
    def without_relatives(self) -> Scores | None:
        if self.unrelated is None or not self.unrelated.any():
            return None
        return self.scores.where(self.unrelated)


@dataclass(frozen=True)
class Result:
    sizes: str  # in words
    history: History
    scored: Scored | None
    checkpoints: list[Path | None]
    teacher: str | None


def run_trial(
    plan: Plan, trial: Trial, log_dir: Path, compact: bool, strategy: Any
) -> tuple[TextClassifier, Result | None]:
    """A worker that isn't the chief scores nothing."""
    say, test = Progress().say, trial.test

    def fit(soft: SoftLabels | None, log_dir: Path) -> tuple[TextClassifier, Fitted]:
        folders = {"data_dir": plan.data_dir, "log_dir": log_dir, "run_dir": plan.run_dir}
        options: dict[str, Any] = {"init_from": plan.init_from, "strategy": strategy, **folders}
        options |= {"label_map": plan.source.label_map.names, "encoder": plan.encoder}
        classifier = TextClassifier(**options, **plan.chosen)
        folds = {"folds": trial.folds, "max_folds": trial.max_folds}
        baseline = is_chief(strategy) and (soft is not None or not plan.distillation)
        return classifier, classifier.fit_examples(
            trial.train, trial.validation, soft, baseline, unlabelled, **folds
        )

    soft, unlabelled, standings, plain = plan.soft, plan.unlabelled, {}, None
    if soft and test and (related := related_to(soft.texts, test)).any():
        say(f"Left out {related.sum():,} texts with soft labels that are like test rows.")
        soft = soft.where(~related)
    if unlabelled is not None and test:
        unlabelled = unrelated(unlabelled, test, "test rows", say)
    if plan.distillation:
        # First, because a fault in the settings or the data shows here in seconds, not minutes.
        say("Training the plain model, to compare the student with.")
        plain, _ = fit(None, log_dir / "plain")
        assert trial.validation is not None
        soft, standings["teacher"] = plan.distillation.transfer(
            Split(trial.train, trial.validation, test),
            plan.labels,
            plain.manifest.calibration.metric,
            plan.run_dir / "teacher",
            plain.settings.seed,
            say,
        )
        say("Training the student.")
    classifier, fitted = fit(soft, log_dir)
    if not is_chief(strategy):
        return classifier, None

    scored = _score(classifier, fitted, trial, compact)
    checkpoints = [each.checkpoint_ for each in (classifier, plain) if each]
    if scored and plan.source.test_file:
        assert classifier.record_ is not None
        scored = dataclasses.replace(scored, unrelated=~classifier.record_.was_trained_on(test))
    if scored and plain is not None:
        for name, each in [("student", classifier), ("plain model", plain)]:
            speed = speed_of(each.predict_proba, test.texts)
            standings[name] = Standing(score(each.predictor, test), speed)
        scored = dataclasses.replace(scored, standings=standings)
    sizes = trial.describe(fitted.splits)
    return classifier, Result(sizes, fitted.history, scored, checkpoints, fitted.teacher)


def _score(
    classifier: TextClassifier, fitted: Fitted, trial: Trial, compact: bool
) -> Scored | None:
    """It rounds a compact model's weights on the way."""
    held, baseline = fitted.held_out, fitted.baseline
    assert baseline is not None
    rows, share, folds = trial.test, 1.0, np.zeros(len(trial.test))
    answers = [classifier.predictor.answer(rows.texts)] if rows else []
    if compact:
        classifier.compact()
    if rows:
        answers += [classifier.predictor.answer(rows.texts)] if compact else []
        theirs = baseline.answer(rows.texts)
    elif held and held.rounded and held.folds is not None and baseline.cross_fit:
        rows, share, folds, theirs = held.rows, held.trained_share, held.folds, baseline.cross_fit
        answers = [held.answers, *[held.rounded] * compact]
    else:
        return None
    *unrounded, scores, linear = (
        HeldOut(rows, each, share).score(classifier.manifest.calibration.metric)
        for each in [*answers, theirs]
    )
    [(majority, _)] = Counter(trial.train.labels).most_common(1)
    guesses = dataclasses.replace(scores, predicted=[majority] * len(rows), reliability=None)
    baselines = {"majority": guesses}
    if len(trial.train.label_counts()) > 1:  # A model that starts from another may be given one.
        sampled = f" on {baseline.svms.share:.0%} of the rows" * (baseline.svms.share < 1)
        baselines[f"TF-IDF{sampled}"] = linear
    each_fold = [scores.where(folds == number) for number in np.unique(folds)]
    return Scored(rows, answers[-1], scores, each_fold, baselines, next(iter(unrounded), None))


def _added(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    # By place, because a baseline that learns from a sample has its fold's share in its name.
    return {name: a + b for (name, a), b in zip(first.items(), second.values(), strict=True)}
