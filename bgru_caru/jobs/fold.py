"""One split of the data: train on it, and score the model beside the others."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bgru_caru.classifier import TextClassifier
from bgru_caru.datasets.soft_labels import SoftLabels
from bgru_caru.datasets.splits import Split
from bgru_caru.evaluation.baselines import score_baselines
from bgru_caru.jobs.plan import Plan
from bgru_caru.metrics.intervals import Difference
from bgru_caru.metrics.scores import Scores, Standing
from bgru_caru.teaching.lesson import speed_of
from bgru_caru.training.progress import Progress
from bgru_caru.training.trainer import is_chief


@dataclass(frozen=True)
class Fold:
    """What its test rows showed. Folds add up."""

    scores: Scores
    unrounded: Scores | None  # of a compact model, before it was made so
    baselines: dict[str, Scores]
    standings: dict[str, Standing]  # with a teacher: its own, the student's and the plain model's
    checkpoints: list[Path | None]

    def __add__(self, other: "Fold") -> "Fold":
        return Fold(
            self.scores + other.scores,
            self.unrounded and other.unrounded and self.unrounded + other.unrounded,
            _added(self.baselines, other.baselines),
            _added(self.standings, other.standings),
            self.checkpoints + other.checkpoints,
        )

    @property
    def rounding(self) -> Difference | None:
        return self.scores.gain_over(self.unrounded) if self.unrounded else None


def run_fold(
    plan: Plan, rows: Split, log_dir: Path, compact: bool, strategy: Any
) -> tuple[TextClassifier, Fold | None]:
    """A worker that isn't the chief scores nothing."""
    say, test = Progress().say, (rows.test.texts, rows.test.labels)

    def fit(soft: SoftLabels | None, log_dir: Path) -> TextClassifier:
        folders = {"data_dir": plan.data_dir, "log_dir": log_dir, "run_dir": plan.run_dir}
        options: dict[str, Any] = {"init_from": plan.init_from, "strategy": strategy, **folders}
        validation = (rows.validation.texts, rows.validation.labels) if rows.validation else None
        classifier = TextClassifier(**options, **plan.chosen)
        return classifier.fit(rows.train.texts, rows.train.labels, validation, soft)

    soft, standings, plain = plan.soft and plan.soft.without(rows.test.texts), {}, None
    if plan.soft and (shared := len(plan.soft) - len(soft or ())):
        say(f"Left out {shared:,} texts with soft labels that are test rows.")
    if plan.teaching:
        # First, because a fault in the settings or the data shows here in seconds, not minutes.
        say("Training the plain model, to compare the student with.")
        plain = fit(None, log_dir / "plain")
        folder, seed = plan.run_dir / "teacher", plain.settings.seed
        soft, standings["teacher"] = plan.teaching.give(rows, plan.labels, folder, seed, say)
        say("Training the student.")
    classifier = fit(soft, log_dir)
    if not is_chief(strategy):
        return classifier, None

    say("Scoring the test rows, and the baselines.")
    unrounded = classifier.evaluate(*test) if compact else None
    if compact:
        classifier.compact()
    scores, checkpoints = classifier.evaluate(*test), [classifier.checkpoint_]
    if plain is not None:
        standings |= {
            "student": Standing(scores, speed_of(classifier.predict_proba, test[0])),
            "plain model": Standing(plain.evaluate(*test), speed_of(plain.predict_proba, test[0])),
        }
        checkpoints.append(plain.checkpoint_)
    baselines = score_baselines(rows, classifier.predictor.labels)
    return classifier, Fold(scores, unrounded, baselines, standings, checkpoints)


def _added(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    # By place, because a baseline that learns from a sample has its fold's share in its name.
    return {name: a + b for (name, a), b in zip(first.items(), second.values(), strict=True)}
