"""Labelled texts in memory."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bgru_caru.datasets.store import collect, take

# A row's one label; or in multi-label data all of its labels, sorted.
Label: TypeAlias = str | tuple[str, ...]


def members(label: Label) -> tuple[str, ...]:
    return label if isinstance(label, tuple) else (label,)


def as_ticks(targets: np.ndarray, labels: int) -> np.ndarray:
    """`Examples.targets` as `[rows, labels]` of 0 and 1, also where a row has only one label."""
    return targets if targets.ndim == 2 else targets[:, None] == np.arange(labels)


@dataclass(frozen=True)
class Examples:
    texts: Sequence[str]
    labels: Sequence[Label]

    @classmethod
    def of(cls, rows: Iterable[tuple[str, Label]]) -> "Examples":
        """From `(text, label)` pairs."""
        labels: list[Label] = []
        distinct: dict[Label, Label] = {}  # So that a row's label costs only a pointer.

        def texts() -> Iterator[str]:
            for text, label in rows:
                labels.append(distinct.setdefault(label, label))
                yield text

        return cls(collect(texts()), labels)

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Examples") -> "Examples":
        return Examples(
            collect(itertools.chain(self.texts, other.texts)), [*self.labels, *other.labels]
        )

    @property
    def multi_label(self) -> bool:
        return bool(self.labels) and isinstance(self.labels[0], tuple)

    def label_counts(self) -> Counter[str]:
        return Counter(name for label in self.labels for name in members(label))

    def targets(self, names: Sequence[str]) -> np.ndarray:
        """Each row's place in `names`; or for multi-label data, `[rows, names]` of 0 and 1."""
        index = {name: i for i, name in enumerate(names)}
        if not self.multi_label:
            return np.array([index[str(label)] for label in self.labels], np.int32)
        ticks = np.zeros((len(self), len(names)), np.int8)
        for row, label in enumerate(self.labels):
            ticks[row, [index[name] for name in label]] = 1
        return ticks

    def relabelled(self, names: Mapping[str, str]) -> "Examples":
        """Renames the labels, and drops the rows whose label has no new name."""
        rows = zip(self.texts, self.labels, strict=True)
        return Examples.of((text, names[str(label)]) for text, label in rows if label in names)

    def where(self, keep: Iterable[bool]) -> "Examples":
        rows = np.flatnonzero(np.fromiter(keep, bool, len(self)))
        return Examples(take(self.texts, rows), [self.labels[i] for i in rows.tolist()])


@dataclass(frozen=True)
class Dataset:
    """A data set as its makers split it. What they didn't set aside is None."""

    train: Examples
    validation: Examples | None = None
    test: Examples | None = None

    def relabelled(self, names: Mapping[str, str]) -> "Dataset":
        others = (part and part.relabelled(names) for part in (self.validation, self.test))
        return Dataset(self.train.relabelled(names), *others)
