"""Labelled texts in memory."""

from collections.abc import Iterable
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

    def where(self, keep: Iterable[bool]) -> "Examples":
        rows = zip(self.texts, self.labels, keep, strict=True)
        return Examples.of((text, label) for text, label, kept in rows if kept)


@dataclass(frozen=True)
class Dataset:
    """A data set as its makers split it. What they didn't set aside is None."""

    train: Examples
    validation: Examples | None = None
    test: Examples | None = None
