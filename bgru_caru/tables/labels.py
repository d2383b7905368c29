"""From cells to labels: one for each row, or a set for each."""

import ast
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from bgru_caru.errors import InputError
from bgru_caru.tables.table import Row, Table, as_text

SEPARATORS = ",;|"
NO_SEPARATOR = "none"
_YES, _NO = {"1", "true", "yes", "y", "x"}, {"0", "false", "no", "n", ""}


def cell_labels(
    table: Table, rows: Sequence[Row], columns: Sequence[int], separator: str | None
) -> tuple[list[list[str] | None], str]:
    """Returns each row's labels, or None if it is unlabelled, and the separator that was used."""
    if len(columns) > 1:
        return [_ticked(table, row, columns) for row in rows], NO_SEPARATOR
    cells = [row.cells[columns[0]] if columns[0] < len(row.cells) else None for row in rows]
    separator = separator or _find_separator({c.strip() for c in cells if isinstance(c, str)})
    return [_split(cell, separator) for cell in cells], separator


def label_key(label: str) -> str:
    """Spellings with one key are one label: "Spam" and "spam.", or "1" and "1.0". "01" isn't."""
    label = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return re.sub(r"^(-?\d+)\.0+$|(?<=[^\W\d]{2})\.$", r"\1", label)


def spellings(labels: Iterable[str], known: Iterable[str] = ()) -> dict[str, str]:
    """Maps each label to a known one with its key, or else to its commonest spelling."""
    counts = Counter(labels)
    known = set(known)
    chosen: dict[str, str] = {}
    for label in [*sorted(known), *sorted(counts, key=lambda label: (-counts[label], label))]:
        chosen.setdefault(label_key(label), label)
    return {label: label if label in known else chosen[label_key(label)] for label in counts}


def _split(cell: Any, separator: str) -> list[str] | None:
    if not isinstance(cell, list):
        text = as_text(cell).strip()
        if not text:
            return None
        cell = _as_list(text)
        if cell is None:
            cell = [text] if separator == NO_SEPARATOR else text.split(separator)
    return [label for part in cell if (label := as_text(part).strip())]


def _as_list(text: str) -> list[Any] | None:
    """Reads ['a', 'b'], which is how pandas writes a list into a cell. It evaluates no code."""
    if not (text.startswith("[") and text.endswith("]") and len(text) < 10_000):
        return None
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None
    return value if isinstance(value, list) else None


def _find_separator(values: set[str]) -> str:
    """A mark separates labels if the parts also occur elsewhere. In "Bags, shoes" they don't."""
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
