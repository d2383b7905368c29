"""Texts with a teacher's probabilities in the place of labels."""

import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bgru_caru.data.store import collect, take
from bgru_caru.data.tables import open_table
from bgru_caru.data.tables.cells import as_text, is_filled
from bgru_caru.data.tables.columns import Key, row_text, text_columns
from bgru_caru.data.tables.names import plain
from bgru_caru.data.tables.table import ReadOptions, Row, Table
from bgru_caru.errors import InputError

# What is wrong with a row, for single-label and for multi-label data.
IMPROPER = (
    "doesn't have numbers from 0 to 1 that add up to 1. Give probabilities, not logits or percent.",
    "doesn't have numbers from 0 to 1. Give probabilities, not logits or percent.",
)


@dataclass(frozen=True)
class SoftLabels:
    texts: Sequence[str]
    probabilities: np.ndarray  # [texts, labels]
    # Whether the texts were made from the training texts. Their words then don't count towards the
    # vocabulary, where they would pass a rare one off as common.
    derived: bool = False
    # For a cross-fit, if the teacher learned from its rows: the texts are dealt out to the folds in
    # turn, and each has here the answer of a teacher that saw only its fold's training rows.
    by_fold: np.ndarray | None = None
    teacher: str | None = None  # its public name, if it is known

    def __len__(self) -> int:
        return len(self.texts)

    def where(self, keep: np.ndarray) -> SoftLabels:
        rows = np.flatnonzero(keep)
        return SoftLabels(take(self.texts, rows), self.probabilities[rows], self.derived)


def first_improper(probabilities: np.ndarray, multi_label: bool) -> int | None:
    """A teacher that rounds may be a tenth off in the sum."""
    proper = ((probabilities >= 0) & (probabilities <= 1)).all(axis=1)
    if not multi_label:
        proper &= np.abs(probabilities.sum(axis=1) - 1) <= 0.101
    return None if proper.all() else int(proper.argmin())


def read_soft_labels(
    path: Path, options: ReadOptions, usual: Sequence[Key], labels: Sequence[str], multi_label: bool
) -> tuple[SoftLabels, list[str]]:
    """Returns notes too. `usual` are the training file's text columns."""
    table = open_table(path, options, [*usual, *labels, "probabilities"])
    texts_at = text_columns(table, table.head, options.text_columns, usual)
    places = {plain(label): i for i, label in enumerate(labels)} | {
        label: i for i, label in enumerate(labels)
    }
    rows, kept = [], []

    def texts() -> Iterator[str]:
        for row in table:
            if row.fault:
                table.skip(row.place, row.fault)
            elif not (text := row_text(table, row, texts_at)):
                table.skip(row.place, "no text")
            elif not (named := _named(table, row, texts_at, labels)):
                table.skip(row.place, "no probabilities")
            else:
                rows.append(_row(named, places, len(labels), multi_label, table.where(row)))
                kept.append(row.place)
                yield text

    soft = SoftLabels(collect(texts()), np.array(rows, np.float32))
    if not rows:
        raise InputError(
            f"{table.name} has no soft labels. Beside its texts it needs a column for each label "
            f"({', '.join(labels)[:200]}), or `probabilities`, or `label` and `confidence`."
        )
    if (row := first_improper(soft.probabilities, multi_label)) is not None:
        raise InputError(f"{table.where(Row(kept[row], []))} {IMPROPER[multi_label]}")
    return soft, [f"Read {len(soft):,} texts with soft labels from {table.name}.", *table.notes()]


def _named(table: Table, row: Row, texts_at: list[int], labels: Sequence[str]) -> dict[str, Any]:
    """The labels that a row names, each with its cell."""
    cells = {
        key: row.cells[i]
        for i, name in enumerate(table.columns)
        for key in (plain(name), name)
        if i not in texts_at
    }
    own = {label: cells.get(label, cells.get(plain(label))) for label in labels}
    if any(map(is_filled, own.values())):
        return {label: cell for label, cell in own.items() if is_filled(cell)}
    if text := as_text(cells.get("probabilities")).strip():
        try:
            return dict(json.loads(text).items())
        except ValueError, AttributeError, RecursionError:
            raise InputError(
                f"{table.where(row)} has the probabilities {text!r:.40}. Name each one's label, as "
                'in {"good": 0.8, "bad": 0.2}.'
            ) from None
    named = {}
    for suffix in itertools.chain([""], (f" {rank}" for rank in itertools.count(2))):
        # These are the columns that `predict` writes.
        label, confidence = (
            cells.get(f"predicted {name}{suffix}", cells.get(name + suffix))
            for name in ("label", "confidence")
        )
        if not is_filled(label):
            break
        named[as_text(label).strip()] = confidence if is_filled(confidence) else 1
    return named


def _row(
    named: dict[str, Any], places: dict[str, int], size: int, multi_label: bool, where: str
) -> np.ndarray:
    """The labels that aren't named share what is left, unless labels are independent."""
    row, unnamed = np.zeros(size, np.float32), np.ones(size, bool)
    for label, cell in named.items():
        if (place := places.get(label, places.get(plain(label)))) is None:
            raise InputError(f"{where} has the label {label!r:.40}, which no training row has.")
        try:
            row[place], unnamed[place] = float(as_text(cell).replace(",", ".")), False
        except ValueError:
            raise InputError(f"{where} has {cell!r:.40} where a probability belongs.") from None
    if unnamed.any() and not multi_label:
        row[unnamed] = max(1 - row.sum(), 0) / unnamed.sum()
    return row
