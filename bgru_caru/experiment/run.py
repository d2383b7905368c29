"""A whole run: train, score beside the baselines, report, and export."""

import dataclasses
import functools
import gc
import operator
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bgru_caru import limits
from bgru_caru.classifier import TextClassifier
from bgru_caru.data.examples import Examples, Label, members
from bgru_caru.data.families import with_families
from bgru_caru.evaluation.gate import HeldBack
from bgru_caru.evaluation.held_out import HeldOut
from bgru_caru.experiment.plan import Plan
from bgru_caru.experiment.scoring import Result, Scored, run_trial
from bgru_caru.files import whole_file
from bgru_caru.labelling.suspects import Auditor
from bgru_caru.reports.explaining import explain_texts
from bgru_caru.reports.explanation import Explanation
from bgru_caru.reports.findings import Audit
from bgru_caru.reports.run_report import RunFacts, run_report
from bgru_caru.reports.verdicts import relatives_line
from bgru_caru.runtime.manifest import Origin

MISTAKES_SHOWN = 20


@dataclass(frozen=True)
class Outcome:
    version: Path  # of several trials, the first one's model
    held_back: str | None  # why it is in the run's folder, and not published
    sizes: list[str]  # sentences on the splits, which say why if there is no score
    total: Scored | None  # all trials together
    report: Path


def train_and_export(
    plan: Plan, *, force: bool = False, compact: bool = False, strategy: Any = None
) -> Outcome | None:
    """A worker that isn't the chief only trains, and returns None."""
    started = time.strftime("%Y%m%d-%H%M%S")
    results: list[Result] = []
    several = len(plan.trials) > 1
    for number, trial in enumerate(plan.trials, start=1):
        if several:
            print(f"Fold {number} of {plan.folds}.", file=sys.stderr)
        log_dir = plan.run_dir / "logs" / started / (f"fold_{number}" if several else "")
        classifier, result = run_trial(plan, trial, log_dir, compact, strategy)
        results += [result] if result else []
        if number == 1:
            first = classifier
        # A model is full of reference cycles. The first pass frees it, and the second its graphs.
        del classifier
        gc.collect()
        gc.collect()
    if not results:
        return None

    scored = [result.scored for result in results if result.scored]
    total = functools.reduce(operator.add, scored) if scored else None
    _describe(first, plan, results[0])
    sizes = [f"Fold {i}: " * several + result.sizes for i, result in enumerate(results, start=1)]
    if total and total.unrelated is not None:
        sizes.append(relatives_line(total.without_relatives, len(total.rows)))
    report = plan.run_dir / "reports" / f"{started}-{first.manifest.id!s:.6}.html"
    facts = RunFacts(
        title=f"{plan.model} on {plan.source.public_name}",
        sizes=sizes,
        histories=[result.history for result in results],
        scores=total.scores if total else None,
        why_unscored="" if total else sizes[0],
        notes=plan.data.notes,
        baselines=total.baselines if total else {},
        standings=total.standings if total else {},
        mistakes=_mistakes(first, total) if total else (),
        audit=_audit(total) if total else None,
    )
    with whole_file(report) as draft:
        draft.write_text(run_report(facts), "utf-8")

    # Last of all, so that a run that dies has published nothing.
    print("Exporting, and testing the export.", file=sys.stderr)
    try:
        version = first.export(plan.export_dir, force)
    except HeldBack as held:  # The checkpoints stay, so a rerun with --force needn't train.
        assert held.version is not None
        return Outcome(held.version, held.reason, sizes, total, report)
    for checkpoint in filter(None, (each for result in results for each in result.checkpoints)):
        checkpoint.unlink(missing_ok=True)
    return Outcome(version, None, sizes, total, report)


def _describe(classifier: TextClassifier, plan: Plan, result: Result) -> None:
    """Notes what the model was trained on: in its export what is safe, and the rest beside it."""
    schema, scores, test = plan.data.schema, dict(classifier.manifest.scores), plan.trials[0].test
    if result.scored and test:
        # A stray label in the test rows may be anything, a text included.
        own = result.scored.scores
        scores["test"] = own.headline() if own.unseen else own.to_json()
    origin = Origin(
        name=plan.source.public_name,
        from_files=bool(plan.source.path or plan.source.test_file),
        label_columns=list(schema.label_columns),
        label_separator=schema.label_separator,
        folds=plan.folds,
        max_examples=plan.max_examples,
        teacher=result.teacher,
    )
    classifier.predictor.model.note(
        scores=scores, text_columns=list(schema.text_columns), data=origin
    )
    assert classifier.record_ is not None
    tested = test.hashes if plan.source.path and not plan.source.test_file else None
    source = plan.source.to_json()
    classifier.record_ = dataclasses.replace(classifier.record_, source=source, tested=tested)


def _audit(scored: Scored) -> tuple[Examples, Audit] | None:
    """Of the scored rows whose labels the model knows, by the answers that they were scored on."""
    known = set(scored.answers.labels)
    keep = np.array([known.issuperset(members(label)) for label in scored.rows.labels])
    held = HeldOut(scored.rows, scored.answers).where(keep)
    if len(held.rows.label_counts()) < 2:
        return None
    rows = with_families(held.rows)
    return rows, Auditor(held, neighbours=False).audit(rows)


def _mistakes(classifier: TextClassifier, scored: Scored) -> list[tuple[Label, Explanation]]:
    """The most confident ones, one of a family. A label that it never saw is no mistake of its.

    The model that ships explains them, though one of a fold may have made them.
    """
    rows, scores, confidence = scored.rows, scored.scores, scored.answers.confidence
    assert scores.reliability is not None
    wrong = np.flatnonzero(~scores.reliability.right)
    families = rows.hashes if rows.families is None else rows.families
    chosen: dict[int, int] = {}
    for row in wrong[np.argsort(-confidence[wrong])].tolist():
        known = set(members(rows.labels[row])).isdisjoint(scores.unseen)
        short = len(rows.texts[row]) <= limits.EXPLAINED_BYTES / 10
        if known and short and len(chosen) < MISTAKES_SHOWN:
            chosen.setdefault(families[row], row)
    shown = np.array(list(chosen.values()), int)
    texts, given = rows.take(shown).texts, scored.answers.take(shown).names
    return [
        (rows.labels[row], dataclasses.replace(each, confidence=float(confidence[row])))
        for row, each in zip(shown, explain_texts(classifier.predictor, texts, given), strict=True)
    ]
