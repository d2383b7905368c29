"""New decisions for a trained model, from the held-out answers that its run stored."""

import functools
import operator
import uuid
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bgru_caru.data.folds import FOLDS
from bgru_caru.data.ragged import scramble
from bgru_caru.errors import InputError, unknown
from bgru_caru.evaluation.records import Evidence, HeldOutAnswers, Record
from bgru_caru.runtime.answers import Answers, Calibration
from bgru_caru.runtime.defaults import METRICS
from bgru_caru.runtime.manifest import Manifest
from bgru_caru.runtime.settings import Settings
from bgru_caru.training.calibration import NEVER, with_abstention, with_decision
from bgru_caru.training.decision import Objective
from bgru_caru.training.novelty import threshold_for_examples, threshold_for_share


@dataclass(frozen=True)
class Tuning:
    """It refits only what it is asked to, and the abstention, which hangs on all the rest.

    Attributes:
        changed: The names of the settings that were asked for.
        examples: The novelty of texts that are off topic, to choose that threshold by.
    """

    old: Manifest
    stored: HeldOutAnswers
    evidence: Evidence
    settings: Settings
    changed: frozenset[str]
    examples: np.ndarray | None

    @classmethod
    def of(
        cls,
        old: Manifest,
        record: Record | None,
        changes: dict[str, Any],
        examples: np.ndarray | None,
    ) -> Tuning:
        settings, changed = replace(old.settings, **changes), frozenset(changes)
        if "metric" in changed and settings.metric not in METRICS:
            raise unknown("metric", settings.metric, METRICS)
        if examples is not None:
            if "off_topic_share" in changed:
                raise InputError("Off-topic texts and off_topic_share set one threshold. Give one.")
            if not len(examples):
                raise InputError("There are no off-topic texts. Give some, or an off_topic_share.")
            changed |= {"off_topic_share"}
        if not changed:
            raise InputError("Give a target_precision, a metric, an off_topic_share or off_topic.")
        if old.calibration.novelty is None:
            raise InputError(
                "This model is from an earlier release, which kept no held-out answers to tune "
                "it by. Train it again."
            )
        if record is None:
            raise InputError(
                "Can't find this model's held-out answers, which are in its run's folder. Name "
                "that with --run_dir, or train again."
            )
        if record.held_out is None or record.held_out.evidence is None:
            raise InputError(
                "This model had too few rows to hold any out, so there is nothing to tune it by. "
                "Train it on more."
            )
        return cls(old, record.held_out, record.held_out.evidence, settings, changed, examples)

    def manifest(self) -> Manifest:
        """With decisions from all the held-out rows, and with the scores of `held_out`."""
        settings, calibration = self.settings, self._fit(np.ones(len(self._folds), bool))
        if self.examples is not None:
            if calibration.off_topic_from is None:
                raise InputError(
                    "To this model these texts are no stranger than its held-out rows, so no "
                    "threshold parts them. Check them, or train on them with a label of their own."
                )
            # So that a model that starts from this one is as strict.
            reached = self._decided(calibration, self.stored.answers).off_topic
            share = np.average(np.asarray(reached), weights=self.evidence.weights)
            settings = replace(settings, off_topic_share=float(share))
        was_never = self.old.calibration.abstain_below == NEVER
        if calibration.abstain_below == NEVER and (
            "target_precision" in self.changed or not was_never
        ):
            raise InputError(
                f"No threshold shows a precision of {settings.target_precision:.1%} on the "
                f"{len(self._folds):,} held-out rows, so the model would always abstain. Lower "
                "target_precision, or train on more rows."
            )
        scores = self._scores(calibration.metric)
        new_id = uuid.uuid4().hex  # The old one's record keeps the old one's answers.
        return replace(
            self.old, settings=settings, calibration=calibration, id=new_id, scores=scores
        )

    @functools.cached_property
    def held_out(self) -> HeldOutAnswers:
        return replace(self.stored, answers=self.out_of_fold(self.stored.answers))

    def out_of_fold(self, answers: Answers) -> Answers:
        """Decides on each held-out row anew, as the rows of other families would have it."""
        folds = [np.flatnonzero(self._folds == fold) for fold in np.unique(self._folds)]
        parts = map(self._decided, self._fold_calibrations, map(answers.take, folds), strict=True)
        return functools.reduce(operator.add, parts).take(np.concatenate(folds).argsort())

    @functools.cached_property
    def _folds(self) -> np.ndarray:
        return scramble(self.evidence.families) % np.uint64(FOLDS)

    @functools.cached_property
    def _fold_calibrations(self) -> list[Calibration]:
        return [self._fit(self._folds != fold) for fold in np.unique(self._folds)]

    def _scores(self, metric: str) -> dict[str, dict[str, Any]]:
        """The test rows aren't at hand, so of their scores only those stay that still hold."""
        held = self.evidence.with_answers(self.held_out.answers, self.stored.trained_share)
        own, stale = held.score(metric).to_json(), {"abstention", *self.changed}
        scores = {name: own for name in self.old.scores if name != "test"}
        if "test" in self.old.scores:
            test = {} if "metric" in self.changed else self.old.scores["test"]
            scores["test"] = {name: each for name, each in test.items() if name not in stale}
        return scores

    def _fit(self, keep: np.ndarray) -> Calibration:
        evidence, settings, found = self.evidence, self.settings, self.old.calibration
        rows = np.flatnonzero(keep & (evidence.weights > 0))
        answers, task = self.stored.answers.take(rows), settings.task
        targets, weights = evidence.targets[rows], evidence.weights[rows]
        if "metric" in self.changed:
            objective = Objective(task, settings.metric, evidence.shares, evidence.class_weights)
            found = with_decision(found, _logs(answers), targets, weights, objective)
        if "off_topic_share" in self.changed:
            assert answers.novelty is not None
            if self.examples is None or not len(rows):
                edge = threshold_for_share(answers.novelty, weights, settings.off_topic_share)
            else:
                edge = threshold_for_examples(answers.novelty, weights, self.examples)
            found = replace(found, off_topic_from=edge)
        answers = self._decided(found, answers)
        return with_abstention(found, answers, targets, weights, task, settings.target_precision)

    def _decided(self, calibration: Calibration, old: Answers) -> Answers:
        """What isn't refitted stays, because the model's own was chosen on these very rows."""
        new = calibration.decide(_logs(old), old.labels, self.settings.task, old.novelty)
        if "metric" not in self.changed:
            new = replace(new, decided=old.decided, chosen=old.chosen)
        if "off_topic_share" not in self.changed:
            new = replace(new, off_topic=old.off_topic)
        return calibration.abstaining(replace(new, probabilities=old.probabilities))


def _logs(answers: Answers) -> np.ndarray:
    return np.log(np.maximum(answers.probabilities, np.finfo(np.float32).tiny), dtype=np.float64)
