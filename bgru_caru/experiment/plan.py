"""A training run's arguments, checked as far as they can be without TensorFlow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bgru_caru.data.soft_labels import SoftLabels, read_soft_labels
from bgru_caru.data.source import Loaded, Source
from bgru_caru.data.splits import DEFAULT_FOLDS
from bgru_caru.data.store import collect
from bgru_caru.data.tables.table import ReadOptions
from bgru_caru.data.tables.texts import open_texts
from bgru_caru.errors import InputError
from bgru_caru.evaluation.records import check_apart, default_run_dir, record_of
from bgru_caru.experiment.trials import Trial, plan_trials
from bgru_caru.files import AnyPath, check_writable
from bgru_caru.runtime.versions import EXPORTS, find_version, read_manifest, settings_for
from bgru_caru.training.distillation.transfer import Distillation, check_teacher


@dataclass(frozen=True)
class Plan:
    source: Source
    data: Loaded
    trials: list[Trial]
    model: str
    labels: list[str]  # with those of any model to start from
    chosen: dict[str, Any]  # the settings that were given
    folds: int | None
    max_examples: int | None
    init_from: Path | None
    export_dir: Path
    run_dir: Path
    data_dir: AnyPath | None
    soft: SoftLabels | None
    distillation: Distillation | None
    unlabelled: Sequence[str] | None  # for the frozen encoder, if there is no other teacher
    encoder: str


def plan_run(
    source: Source,
    chosen: dict[str, Any],
    *,
    folds: int | None = None,
    max_folds: int | None = None,
    max_examples: int | None = None,
    init_from: Path | None = None,
    assume_unseen: bool = False,
    export_dir: Path | None = None,
    run_dir: Path | None = None,
    data_dir: AnyPath | None = None,
    soft_labels: Path | None = None,
    teacher: str | None = None,
    unlabelled: Path | None = None,
    teacher_epochs: int | None = None,
    encoder: str = "auto",
    say: Callable[[str], None] = lambda _: None,
) -> Plan:
    """Reads and splits the data too."""
    source.check_exists()
    init_from = init_from and find_version(init_from)
    if source.dataset == "sample" and not init_from:
        chosen = {"vectors": "none", **chosen}
    if source.path is None:  # Their figures are compared with the papers'.
        chosen = {"metric": "accuracy", **chosen}
    preset = settings_for(chosen, init_from).preset  # A mistake needn't wait for the data.
    if preset == "paper" and source.dataset in ("mr", "subj") and not source.test_file:
        folds = folds or DEFAULT_FOLDS
    if max_folds and not folds:
        raise InputError("--max_folds goes with --folds, as in --folds=10 --max_folds=3.")
    if teacher_epochs and not teacher:
        raise InputError("--teacher_epochs goes with --teacher=hf:REPO.")
    if encoder != "auto" and (teacher or not unlabelled):
        raise InputError("--encoder goes with --unlabelled, in the place of a --teacher.")
    if soft_labels and (teacher or unlabelled):
        other = "--teacher" if teacher else "--unlabelled"
        raise InputError(f"Give {other} or --soft_labels, not both.")
    teacher = teacher and check_teacher(teacher, source.dataset)
    earlier = read_manifest(init_from).labels if init_from else []
    data = source.load(data_dir, earlier, say)
    settings = settings_for(chosen | {"multi_label": data.dataset.train.multi_label}, init_from)
    export_dir = export_dir or EXPORTS / f"{settings.model}_{source.stem}"
    run_dir = run_dir or default_run_dir(export_dir)
    check_apart(export_dir, run_dir)
    check_writable(export_dir, "--export_dir")
    check_writable(run_dir, "--run_dir")

    trials = plan_trials(
        data.dataset,
        data.notes,
        named=source.path is None,
        taught=bool(teacher),
        folds=folds,
        max_folds=max_folds,
        max_examples=max_examples,
        seed=settings.seed,
    )
    official = source.path is None and not source.test_file and data.dataset.test is not None
    if init_from and not official and (record := record_of(init_from, run_dir, assume_unseen)):
        for number, trial in enumerate(trials):
            if not trial.test:
                continue
            seen = record.has_seen(trial.test)
            if seen.all():
                raise InputError(f"{init_from} has seen every test row. Give a new --test_file.")
            if seen.any():
                data.notes.append(f"Left out {seen.sum():,} test rows that {init_from} has seen.")
            trials[number] = replace(trial, test=trial.test.where(~seen))

    # A training file's layout says nothing about these two. Its text columns are only a hint.
    asked, usual = () if source.path else source.options.text_columns, data.schema.text_columns
    options = ReadOptions(asked, encoding=source.options.encoding)
    labels = sorted({*trials[0].train.label_counts(), *source.label_map.labels(earlier)})
    soft = distillation = texts = None
    if soft_labels:
        soft, notes = read_soft_labels(soft_labels, options, usual, labels, settings.multi_label)
        data.notes.extend(notes)
    if unlabelled:
        texts = collect(text for _, text in open_texts(unlabelled, options, usual) if text)
    if teacher:
        distillation = Distillation(teacher, texts, teacher_epochs, data_dir)
    return Plan(
        source,
        data,
        trials,
        settings.model,
        labels,
        chosen,
        folds,
        max_examples,
        init_from,
        export_dir,
        run_dir,
        data_dir,
        soft,
        distillation,
        None if teacher else texts,
        encoder,
    )
