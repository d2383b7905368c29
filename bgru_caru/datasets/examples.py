"""Labelled texts in memory."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Examples:
    texts: list[str]
    labels: list[str]

    @classmethod
    def of(cls, rows: Iterable[tuple[str, str]]) -> "Examples":
        """From `(text, label)` pairs."""
        rows = list(rows)
        return cls([text for text, _ in rows], [label for _, label in rows])

    def __len__(self) -> int:
        return len(self.texts)

    def relabelled(self, names: Mapping[str, str]) -> "Examples":
        """Renames the labels, and drops the rows whose label has no new name."""
        rows = zip(self.texts, self.labels, strict=True)
        return Examples.of((text, names[label]) for text, label in rows if label in names)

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
