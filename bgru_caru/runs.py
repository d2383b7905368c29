"""A whole run on a named data set: split, train, score, export, and find the test rows again."""

import gc
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bgru_caru.config import Settings
from bgru_caru.datasets import find_loader, load_dataset
from bgru_caru.datasets.examples import Examples
from bgru_caru.datasets.splits import split
from bgru_caru.errors import InputError
from bgru_caru.export.versions import METADATA, read_metadata
from bgru_caru.files import AnyPath, check_writable
from bgru_caru.metrics import Scores

EXPORTS = Path("saved_models")
RUNS = Path("runs")


@dataclass(frozen=True)
class Plan:
    dataset: str
    settings: Settings
    folds: int | None
    max_folds: int | None
    max_examples: int | None
    export_dir: Path
    run_dir: Path
    data_dir: AnyPath | None


def plan_run(
    dataset: str,
    chosen: dict[str, Any],
    *,
    folds: int | None = None,
    max_folds: int | None = None,
    max_examples: int | None = None,
    export_dir: Path | None = None,
    run_dir: Path | None = None,
    data_dir: AnyPath | None = None,
) -> Plan:
    """Checks all that can be checked without TensorFlow."""
    find_loader(dataset)
    settings = Settings.of(**{"vectors": "none" if dataset == "sample" else None, **chosen})
    if max_folds and not folds:
        raise InputError("--max_folds goes with --folds, as in --folds=10 --max_folds=3.")
    export_dir = (export_dir or EXPORTS / f"{settings.model}_{_as_name(dataset)}").expanduser()
    run_dir = (run_dir or RUNS / export_dir.resolve().name).expanduser()
    if run_dir.resolve().is_relative_to(export_dir.resolve()):
        raise InputError(
            f"The run folder {run_dir} is inside the export folder, which must hold only what is "
            "safe to ship. Choose another --run_dir or --export_dir."
        )
    check_writable(export_dir, "--export_dir")
    check_writable(run_dir, "--run_dir")
    return Plan(dataset, settings, folds, max_folds, max_examples, export_dir, run_dir, data_dir)


def train_and_export(plan: Plan) -> tuple[Path, list[Scores]]:
    """Returns the exported version, which is the first fold's model, and each fold's scores."""
    from bgru_caru.classifier import TextClassifier

    data = load_dataset(plan.dataset, plan.data_dir)
    splits = [
        split(data, plan.folds, fold, plan.max_examples, plan.settings.seed)
        for fold in range(plan.folds or 1)[: plan.max_folds]
    ]
    del data
    log_dir = plan.run_dir / "logs" / time.strftime("%Y%m%d-%H%M%S")
    scores = []
    for fold, rows in enumerate(splits, start=1):
        if plan.folds:
            print(f"Fold {fold} of {plan.folds}.", file=sys.stderr)
        classifier = TextClassifier(
            data_dir=plan.data_dir,
            log_dir=log_dir / f"fold_{fold}" if plan.folds else log_dir,
            **vars(plan.settings),
        )
        validation = (rows.validation.texts, rows.validation.labels) if rows.validation else None
        classifier.fit(rows.train.texts, rows.train.labels, validation)
        scores.append(classifier.evaluate(rows.test.texts, rows.test.labels))
        if fold == 1:
            classifier.metadata_["scores"]["test"] = scores[0].to_json()
            classifier.metadata_["data"] = {
                "name": plan.dataset,
                "folds": plan.folds,
                "max_examples": plan.max_examples,
            }
            version = classifier.export(plan.export_dir)
        # A model is full of reference cycles. The first pass frees it, and the second its graphs.
        del classifier
        gc.collect()
        gc.collect()
    return version, scores


def latest_export(model: str | None, dataset: str | None) -> Path:
    """The version written last, among the default export folders of that model and data set."""
    pattern = f"{model or '*'}_{_as_name(dataset) if dataset else '*'}"
    written = sorted(EXPORTS.glob(f"{pattern}/[0-9]*/{METADATA}"), key=lambda p: p.stat().st_mtime)
    for version in (path.parents[1] for path in reversed(written)):
        # The pattern for bgru_att also fits bgru_att_pool.
        if model in (None, read_metadata(version)["settings"]["model"]):
            return version
    raise InputError(f"There is no export in {EXPORTS / pattern}. Train one, or pass --model_dir.")


def held_out_rows(
    metadata: dict[str, Any], dataset: str | None, data_dir: AnyPath | None
) -> tuple[str, Examples]:
    """The data set's name and test rows: for a model's own data set, those that it held out."""
    trained_on = metadata.get("data", {})
    dataset = dataset or trained_on.get("name")
    if dataset is None:
        raise InputError("This model wasn't trained on a named data set. Name one with --dataset.")
    if {dataset[:3], trained_on.get("name", "")[:3]} == {"mr", "sst"}:
        raise InputError(
            f"This model was trained on {trained_on['name']}, which shares its sentences with "
            f"{dataset}. Choose another --dataset."
        )
    folds = trained_on["folds"] if dataset == trained_on.get("name") else None
    test = split(load_dataset(dataset, data_dir), folds).test
    if unseen := sorted(set(test.labels) - set(metadata["labels"])):
        raise InputError(
            f"{dataset} has the label {unseen[0]!r}, and the model only knows "
            f"{', '.join(metadata['labels'])}. Choose a --dataset with those labels."
        )
    return dataset, test


def _as_name(dataset: str) -> str:
    """Makes "tfds:glue/sst2" fit for a folder's name."""
    return re.sub(r"[^\w.-]", "_", dataset)
