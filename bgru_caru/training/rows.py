"""The rows of one fit: which of them train and which are held out, and how much each counts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bgru_caru.data.examples import NO_GROUP, Examples, as_ticks, hash_texts
from bgru_caru.data.families import find_families, fingerprints_of, units_of, with_families
from bgru_caru.data.fingerprints import fingerprints
from bgru_caru.data.folds import Fold, Splits, choose_splits
from bgru_caru.data.ragged import Ragged
from bgru_caru.data.soft_labels import SoftLabels
from bgru_caru.data.survey import check_labels
from bgru_caru.errors import InputError, unknown
from bgru_caru.evaluation.intervals import by_family
from bgru_caru.evaluation.records import Record
from bgru_caru.runtime.task import Task
from bgru_caru.training.decision import Objective, default_metric, label_shares


@dataclass(frozen=True)
class Past:
    """What the model to start from was trained on."""

    classes: list[Any]
    multi_label: bool
    record: Record | None
    families: int

    def classes_with(self, classes: list[Any]) -> list[Any]:
        """Its classes and the new ones. A file's "1" is Python's 1."""
        both = [*self.classes, *classes]
        if isinstance(both[0], str) != isinstance(both[-1], str):
            both = list(map(str, both))
        return classes if set(both) == set(classes) else sorted(set(both))


@dataclass(frozen=True)
class TrainingRows:
    """A row's number is its place among the examples, then the soft labels, then the `names`."""

    classes: list[Any]
    examples: Examples
    splits: Splits
    soft: SoftLabels | None
    past: Past | None
    known: np.ndarray  # which examples the model to start from has learned
    metric: str  # the default one

    @classmethod
    def of(
        cls,
        classes: list[Any],
        train: Examples,
        validation: Examples | None,
        soft: SoftLabels | None,
        past: Past | None,
        folds: int | None = None,
        max_folds: int | None = None,
    ) -> TrainingRows:
        check_labels(train, classes if past and len(classes) > 1 else ())
        if past and past.multi_label != train.multi_label:
            raise InputError("Of the data and the model to start from, only one is multi-label.")
        examples, given, counts = train, None, [train.label_counts()]
        if validation is not None:
            if unseen := sorted(validation.label_counts().keys() - set(map(str, classes))):
                raise InputError(f"No training text has the validation label {unseen[0]!r}.")
            examples = train + validation
            given = np.arange(len(examples)) >= len(train)
            counts += [validation.label_counts()] * (len(validation) >= 100 * len(classes))
        examples, known = with_families(examples), np.zeros(len(examples), bool)
        if past and past.record:
            known = past.record.was_trained_on(examples)
        splits = choose_splits(examples, given, known, folds, max_folds)
        metric = default_metric(Task.of(train.multi_label), *counts)
        return cls(classes, examples, splits, soft, past, known, metric)

    @property
    def labels(self) -> list[str]:
        return list(map(str, self.classes))

    @property
    def task(self) -> Task:
        return Task.of(self.examples.multi_label)

    @property
    def texts(self) -> list[Sequence[str]]:
        return [self.examples.texts, self.soft.texts if self.soft else []]

    @property
    def names(self) -> list[str]:
        """The labels as texts: "card arrival" for "card_arrival" or "CardArrival"."""
        return [re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", each).lower() for each in self.labels]

    @property
    def name_rows(self) -> np.ndarray:
        return sum(map(len, self.texts)) + np.arange(len(self.classes))

    @cached_property
    def targets(self) -> np.ndarray:
        return self.examples.targets(self.labels)

    @cached_property
    def weights(self) -> np.ndarray:
        """Their mean is 1."""
        own = self.examples.weights
        return np.ones(len(self.examples)) if own is None else own / own.mean()

    @cached_property
    def kinships(self) -> list[np.ndarray]:
        """Each row's family, and in a second array its group if there are any."""
        assert self.examples.families is not None
        own = [
            self.examples.families,
            *[units_of(self.examples)] * (self.examples.groups is not None),
        ]
        if not self.soft:
            return own
        # A text with soft labels takes the family and the group of a labelled relative.
        _, firsts, numbers = np.unique(self._joint_families, return_index=True, return_inverse=True)
        count = len(self.examples)
        return [
            np.r_[each, np.r_[each, self._joint_families[count:]][firsts[numbers[count:]]]]
            for each in own
        ]

    def learned(self, fold: Fold) -> np.ndarray:
        """The fold's training rows, and the soft ones that have no relative among its held-out."""
        if not self.soft:
            return fold.train
        held = np.r_[fold.held_out, self.splits.final.held_out]
        families, count = self._joint_families, len(self.examples)
        soft = np.flatnonzero(~np.isin(families[count:], families[held]))
        if self.soft.by_fold is not None and fold is not self.splits.final:
            is_own = np.array([fold is each for each in self.splits.folds])
            soft = soft[is_own[soft % len(is_own)]]
        return np.r_[fold.train, count + soft]

    def targets_for(self, fold: Fold) -> np.ndarray:
        """Of the examples and the soft rows, as the network of this fold learns them."""
        if not self.soft:
            return self.targets
        soft = self.soft.probabilities
        if self.soft.by_fold is not None and fold is not self.splits.final:
            soft = self.soft.by_fold
        return np.concatenate([as_ticks(self.targets, len(self.classes)), soft], dtype=np.float32)

    def counted(self, fold: Fold) -> np.ndarray:
        """The rows whose words count. A text's variants would pass a rare one off as common."""
        return fold.train if self.soft and self.soft.derived else self.learned(fold)

    def say_of(self, fold: Fold) -> np.ndarray:
        """How much each held-out row counts in a choice: not at all, if its label is new."""
        weights, families = self.weights[fold.held_out], self.kinships[0][fold.held_out]
        # Near-duplicates aren't further evidence, so the weights add up to the families.
        weights = weights * len(by_family(weights, families)) / max(weights.sum(), 1e-30)
        if self.task.independent or self.past:
            return weights
        return weights * np.isin(self.targets[fold.held_out], self.targets[fold.train])

    def shares(self, fold: Fold) -> np.ndarray:
        """Of the fold's own training rows. Those of all rows would hint at its held-out labels."""
        return label_shares(self.targets[fold.train], self.weights[fold.train], len(self.classes))

    def objective(self, metric: str, class_weight: Mapping[Any, float] | str | None) -> Objective:
        shares, costs = self.shares(self.splits.final), np.ones(len(self.classes))
        if class_weight == "balanced":
            costs = 1 / self.task.odds(shares)
        elif isinstance(class_weight, Mapping):
            for label, weight in class_weight.items():
                if label not in self.classes and str(label) not in self.labels:
                    raise unknown("label in class_weight:", label, self.labels)
                if not 0 <= weight < np.inf:
                    raise InputError(f"class_weight must have numbers from 0 up, not {weight!r}.")
                among = self.classes if label in self.classes else self.labels
                costs[among.index(label if label in among else str(label))] = max(weight, 1e-12)
        elif class_weight is not None:
            raise InputError(
                f'class_weight must be a dict or "balanced", not {class_weight!r:.50}.'
            )
        return Objective(self.task, self.metric if metric == "auto" else metric, shares, costs)

    @property
    def families(self) -> int:
        """How many the model will have learned from, with those of any that it started from."""
        rows = self.splits.final.train
        new = np.unique(self.kinships[0][rows[~self.known[rows]]])
        return len(new) + (self.past.families if self.past else 0)

    @property
    def record(self) -> Record:
        """Of all that the new model will have seen."""
        final, groups = self.splits.final, self.examples.groups
        trained, (words, hashes) = self.learned(final), self._fingerprints
        own = Record(
            hashes[trained],
            hashes[final.held_out],
            words=words.take_many(np.r_[trained, final.held_out]),
            groups=None if groups is None else np.setdiff1d(groups[final.train], [NO_GROUP]),
        )
        return own.after(self.past.record) if self.past and self.past.record else own

    @cached_property
    def _fingerprints(self) -> tuple[Ragged, np.ndarray]:
        words = Ragged.joined(fingerprints_of(self.examples), fingerprints(self.texts[1]))
        return words, np.r_[self.examples.hashes, hash_texts(self.texts[1])]

    @cached_property
    def _joint_families(self) -> np.ndarray:
        return find_families(*self._fingerprints)
