"""From the arguments of `fit` to the rows that train, and those that validate."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bgru_caru.datasets.examples import Examples
from bgru_caru.datasets.inputs import (
    as_examples,
    as_known_examples,
    as_labels,
    as_soft_labels,
    as_texts,
)
from bgru_caru.datasets.soft_labels import SoftLabels
from bgru_caru.datasets.splits import hash_texts, hold_out_validation
from bgru_caru.datasets.survey import check_labels
from bgru_caru.errors import InputError
from bgru_caru.records import Record


@dataclass(frozen=True)
class Past:
    """What the model to start from was trained on."""

    classes: list[Any]
    multi_label: bool
    record: Record | None

    def classes_with(self, classes: list[Any]) -> list[Any]:
        """Its classes and the new ones. A file's "1" is Python's 1."""
        both = [*self.classes, *classes]
        if isinstance(both[0], str) != isinstance(both[-1], str):
            both = list(map(str, both))
        return classes if set(both) == set(classes) else sorted(set(both))


@dataclass(frozen=True)
class TrainingRows:
    classes: list[Any]
    train: Examples
    validation: Examples
    soft: SoftLabels | None
    past: Past | None

    @property
    def learned_texts(self) -> list[Sequence[str]]:
        return [self.train.texts, self.soft.texts if self.soft else []]

    @property
    def record(self) -> Record:
        """Of all that the new model will have seen."""
        learned = np.concatenate([*map(hash_texts, self.learned_texts)])
        own = Record(learned, hash_texts(self.validation.texts))
        return own + self.past.record if self.past and self.past.record else own


def training_rows(
    texts: Iterable[str],
    labels: Iterable[Any],
    validation_data: tuple[Iterable[str], Iterable[Any]] | None,
    soft_data: Any,
    past: Past | None,
) -> TrainingRows:
    texts = as_texts(texts)
    rows, classes = as_labels(labels, len(texts))
    classes = past.classes_with(classes) if past else classes
    train = as_examples(texts, rows, classes)
    check_labels(train, past.classes if past else ())
    if past and past.multi_label != train.multi_label:
        raise InputError("Of the data and the model to start from, only one is multi-label.")
    if validation_data is None:
        train, validation = hold_out_validation(train)
    else:
        validation = as_known_examples(*validation_data, classes, train.multi_label)
        if unseen := sorted(validation.label_counts().keys() - set(map(str, classes))):
            raise InputError(f"No training text has the validation label {unseen[0]!r}.")
    if past and past.record:
        # Rows that the earlier model has learned would flatter every epoch.
        learned = past.record.was_trained_on(validation.texts)
        train, validation = train + validation.where(learned), validation.where(~learned)
    soft = None
    if soft_data is not None:
        soft = as_soft_labels(soft_data, classes, train.multi_label).without(validation.texts)
    return TrainingRows(classes, train, validation, soft, past)
