"""Labelled texts in memory."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

# A row's one label; or in multi-label data all of its labels, sorted.
Label: TypeAlias = str | tuple[str, ...]


def members(label: Label) -> tuple[str, ...]:
    return label if isinstance(label, tuple) else (label,)


@dataclass(frozen=True)
class Examples:
    texts: Sequence[str]
    labels: Sequence[Label]

    @classmethod
    def of(cls, rows: Iterable[tuple[str, Label]]) -> "Examples":
        """From `(text, label)` pairs."""
        rows = list(rows)
        return cls([text for text, _ in rows], [label for _, label in rows])

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Examples") -> "Examples":
        return Examples([*self.texts, *other.texts], [*self.labels, *other.labels])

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
        rows = zip(self.texts, self.labels, keep, strict=True)
        return Examples.of((text, label) for text, label, kept in rows if kept)


@dataclass(frozen=True)
class Dataset:
    """A data set as its makers split it. What they didn't set aside is None."""

    train: Examples
    validation: Examples | None = None
    test: Examples | None = None

    def relabelled(self, names: Mapping[str, str]) -> "Dataset":
        others = (part and part.relabelled(names) for part in (self.validation, self.test))
        return Dataset(self.train.relabelled(names), *others)
