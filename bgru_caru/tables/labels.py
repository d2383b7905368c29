"""From cells to labels: one for each row, or a set for each."""

import ast
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from bgru_caru.errors import InputError
from bgru_caru.tables.table import Row, Table, as_text

# A cell of text, or one that was a list.
Cell: TypeAlias = str | tuple[str, ...]

SEPARATORS = ",;|"
NO_SEPARATOR = "none"
_YES, _NO = {"1", "true", "yes", "y", "x"}, {"0", "false", "no", "n", ""}


def label_cell(table: Table, row: Row, columns: Sequence[int]) -> Cell:
    if len(columns) > 1:
        return tuple(_ticked(table, row, columns))
    cell = row.cells[columns[0]] if columns[0] < len(row.cells) else None
    return tuple(map(as_text, cell)) if isinstance(cell, list) else as_text(cell).strip()


def read_labels(
    cells: Sequence[Cell], separator: str, multi_label: bool | None, known: Sequence[str]
) -> tuple[dict[Cell, Cell], dict[Cell, str], dict[str, str]]:
    """Returns each cell's label or labels; why the others have none; and each label's spelling."""
    parts = {cell: _split(cell, separator) for cell in dict.fromkeys(cells)}
    spelled = _spellings((name for cell in cells for name in parts[cell]), known)
    names = {cell: tuple(sorted({spelled[name] for name in parts[cell]})) for cell in parts}
    if multi_label is None:
        multi_label = any(len(each) > 1 for each in names.values())
    labels: dict[Cell, Cell] = {}
    reasons = {}
    for cell, each in names.items():
        # An empty cell may not have been looked at. An empty list says that no label applies.
        if cell == "" or not (each or multi_label):
            reasons[cell] = "no label"
        elif len(each) > 1 and not multi_label:
            reasons[cell] = "several labels, where the training rows have one"
        else:
            labels[cell] = each if multi_label else each[0]
    return labels, reasons, spelled


def label_key(label: str) -> str:
    """Spellings with one key are one label: "Spam" and "spam.", or "1" and "1.0". "01" isn't."""
    label = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return re.sub(r"^(-?\d+)\.0+$|(?<=[^\W\d]{2})\.$", r"\1", label)


def _spellings(labels: Iterable[str], known: Iterable[str] = ()) -> dict[str, str]:
    """Maps each label to a known one with its key, or else to its commonest spelling."""
    counts = Counter(labels)
    known = set(known)
    chosen: dict[str, str] = {}
    for label in [*sorted(known), *sorted(counts, key=lambda label: (-counts[label], label))]:
        chosen.setdefault(label_key(label), label)
    return {label: label if label in known else chosen[label_key(label)] for label in counts}


def _split(cell: Cell, separator: str) -> list[str]:
    parts = cell if isinstance(cell, tuple) else _as_list(cell)
    if parts is None:
        parts = [cell] if separator == NO_SEPARATOR else str(cell).split(separator)
    labels = (as_text(part).strip().encode(errors="replace").decode() for part in parts)
    return list(filter(None, labels))


def _as_list(text: str) -> list[Any] | None:
    """Reads ['a', 'b'], which is how pandas writes a list into a cell. It evaluates no code."""
    if not (text.startswith("[") and text.endswith("]") and len(text) < 10_000):
        return None
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None
    return value if isinstance(value, list) else None


def find_separator(cells: set[Cell]) -> str:
    """A mark separates labels if the parts also occur elsewhere. In "Bags, shoes" they don't."""
    values = {cell for cell in cells if isinstance(cell, str) and cell}
    for mark in SEPARATORS:
        joined = {value for value in values if mark in value and _as_list(value) is None}
        if all(re.fullmatch(r"-?\d+,[05]", value) for value in joined):
            continue  # None has the mark, or they are ratings with a decimal comma.
        parts = {value: {label_key(part) for part in value.split(mark)} - {""} for value in values}
        uses = Counter(part for each in set(map(frozenset, parts.values())) for part in each)
        inside = set().union(*(parts[value] for value in joined))
        alone = any(parts[value] & inside for value in values - joined)
        firsts = {label_key(value.split(mark)[0]) for value in joined}
        lasts = {label_key(value.split(mark)[-1]) for value in joined}
        reused = sum(uses[part] > 1 for part in inside) > 0.7 * len(inside)
        if reused and (alone or firsts & lasts):
            return mark
    return NO_SEPARATOR


def _ticked(table: Table, row: Row, columns: Sequence[int]) -> list[str]:
    """The names of the columns that say yes."""
    labels = []
    for column in columns:
        value = label_key(as_text(row.cells[column])) if column < len(row.cells) else ""
        if value in _YES:
            labels.append(table.columns[column] or str(column + 1))
        elif value not in _NO:
            raise InputError(
                f"{table.where(row)} has {value!r:.40} in column {table.title(column)}. Several "
                "label columns must each hold 0 or 1. Name only one with --label_column."
            )
    return labels
