"""The rows on which some exports can honestly be scored."""

import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bgru_caru.datasets.examples import Dataset, Examples
from bgru_caru.datasets.labelled_file import Schema, read_labelled
from bgru_caru.datasets.source import Source
from bgru_caru.datasets.splits import DEFAULT_FOLDS, hash_texts, split
from bgru_caru.errors import InputError
from bgru_caru.export.versions import read_metadata
from bgru_caru.jobs.exports import record_of
from bgru_caru.storage.files import AnyPath
from bgru_caru.tables.labels import NO_SEPARATOR
from bgru_caru.tables.table import ReadOptions


@dataclasses.dataclass(frozen=True)
class HeldOut:
    name: str
    examples: Examples
    places: Sequence[int | str]  # in a file, each row's line; else its number among the test rows
    seen: int  # the rows left out because a model has seen them
    notes: list[str]


def held_out_rows(
    versions: Sequence[Path],
    dataset: str | None,
    options: ReadOptions,
    *,
    run_dir: Path | None = None,
    assume_unseen: bool = False,
    data_dir: AnyPath | None = None,
) -> HeldOut:
    """Rows that none of the versions has seen. With no `dataset`, the last one's own test rows."""
    models = [read_metadata(version) for version in versions]
    trained_on = models[-1].get("data", {})
    if dataset is not None:
        source = Source(dataset, None, options)
    elif trained_on.get("from_files") and (record := record_of(versions[-1], run_dir, True)):
        source = Source.from_json(record.source)
    elif trained_on and not trained_on.get("from_files"):
        source = Source(trained_on["name"])
    else:
        raise InputError("This model's test rows can't be found. Name some with --dataset.")
    source.check_exists()

    places: Sequence[int | str]
    if source.path is None and not source.test_file:
        test, official = _named_test_rows(source, models, data_dir)
        places, notes = range(1, len(test) + 1), []
        records = [] if official else [record_of(each, run_dir, may_lack=True) for each in versions]
    else:
        path = Path(source.test_file or source.dataset).expanduser()
        file = read_labelled(path, source.options, _schema(models[-1]))
        test, places, notes = file.examples, file.places, file.notes
        if set(file.schema.labels).isdisjoint(models[-1]["labels"]):
            raise _other_labels(file.name, next(iter(file.schema.labels), ""), models[-1])
        if dataset is None and not source.test_file:  # Only the first fold was tested on.
            first_fold = split(Dataset(test), trained_on["folds"]).test
            keep = np.isin(hash_texts(test.texts), hash_texts(first_fold.texts))
            test, places = test.where(keep), list(itertools.compress(places, keep))
        records = [record_of(version, run_dir, assume_unseen) for version in versions]

    seen = np.zeros(len(test), bool)
    for record in filter(None, records):
        seen |= record.has_seen(test.texts)
    if seen.all():
        raise InputError(
            f"All {len(test):,} rows of {source.public_name} were used in training, so a score on "
            "them would mean nothing. Name other rows with --dataset."
        )
    if seen.any():
        notes = [*notes, f"Left out {seen.sum():,} rows that were trained or validated on."]
    places = list(itertools.compress(places, ~seen))
    name = source.test_file or source.dataset
    return HeldOut(name, test.where(~seen), places, int(seen.sum()), notes)


def _schema(metadata: dict[str, Any]) -> Schema:
    data, multi_label = metadata.get("data", {}), metadata["settings"]["multi_label"]
    separator = data.get("label_separator")
    return Schema(
        metadata["text_columns"],
        data.get("label_columns", ()),
        None if multi_label and separator == NO_SEPARATOR else separator,
        metadata["labels"],
        multi_label,
    )


def _named_test_rows(
    source: Source, models: list[dict[str, Any]], data_dir: AnyPath | None
) -> tuple[Examples, bool]:
    """Returns whether they are an official test set too, which is scored whole."""
    name, folds = source.dataset, []
    for metadata in models:
        trained_on = metadata.get("data", {}).get("name", "")
        if {name[:3], trained_on[:3]} == {"mr", "sst"}:
            raise InputError(
                f"This model was trained on {trained_on}, which shares its sentences with {name}. "
                "Choose another --dataset."
            )
        if metadata["settings"]["multi_label"]:
            raise InputError(f"This model is multi-label, and {name} isn't. Choose another.")
        if trained_on == name:
            folds.append(metadata["data"]["folds"] or DEFAULT_FOLDS)
    data = source.load(data_dir).dataset
    # The first of more folds lies within the first of fewer.
    test = split(data, max(folds, default=None) if data.test is None else None).test
    for metadata in models:
        if unseen := sorted(test.label_counts().keys() - set(metadata["labels"])):
            raise _other_labels(name, unseen[0], metadata)
    return test, data.test is not None


def _other_labels(name: str, label: str, metadata: dict[str, Any]) -> InputError:
    return InputError(
        f"{name} has the label {label!r:.40}, and the model only knows "
        f"{', '.join(metadata['labels']):.200}. Choose a --dataset with those labels."
    )
