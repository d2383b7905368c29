"""Checks on the texts and labels that a Python caller hands over."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from bgru_caru import limits
from bgru_caru.datasets.examples import Examples, Label
from bgru_caru.errors import InputError


def as_texts(texts: Iterable[Any], most_bytes: int = limits.TEXT_BYTES) -> list[str]:
    """Takes a list, an array or a column of strings or of UTF-8 bytes."""
    rows = _rows(texts, "texts")
    for i, text in enumerate(rows):
        if not isinstance(text, str | bytes):
            raise InputError(
                f"texts[{i}] is {text!r:.50}, not a string. Fill in or drop the missing texts."
            )
        rows[i] = text.decode(errors="replace") if isinstance(text, bytes) else text
        limits.check_size(rows[i], f"texts[{i}]", most_bytes)
    return rows


def is_indicator(labels: Any) -> bool:
    """Whether the labels are scikit-learn's multi-label form: `[texts, labels]` of 0 and 1."""
    return getattr(labels, "ndim", 1) == 2 and labels.shape[1] > 1


def as_labels(labels: Iterable[Any], texts: int) -> tuple[list[Any], list[Any]]:
    """Returns each of so many texts' label, or tuple of labels, and the classes.

    They are plain Python strings, or else numbers.
    """
    if is_indicator(labels):
        rows, classes = _ticked(labels)
    else:
        rows, classes = [_plain(row) for row in _rows(labels, "labels")], None
    if len(rows) != texts or not rows:
        raise InputError(f"There are {texts} texts and {len(rows)} labels. Give one for each text.")
    several = isinstance(rows[0], tuple)
    names = [name for row in rows for name in (row if isinstance(row, tuple) else [row])]
    kind = str if names and isinstance(names[0], str) else int | float
    for i, row in enumerate(rows):
        own = row if isinstance(row, tuple) else [row]
        if isinstance(row, tuple) != several or not all(
            isinstance(y, kind) and y == y for y in own
        ):
            raise InputError(
                f"labels[{i}] is {row!r:.50}. Labels must be all strings, all numbers or all lists "
                "of them, with none missing."
            )
    return rows, classes or sorted(set(names))


def as_examples(texts: list[str], labels: list[Any], classes: Sequence[Any]) -> Examples:
    """Names each label as the export does. 1, 1.0 and True are one class, as they are to Python."""
    names = {label: str(label) for label in classes}

    def name(label: Any) -> Label:
        if isinstance(label, tuple):
            return tuple(sorted({names.get(each, str(each)) for each in label}))
        return names.get(label, str(label))

    return Examples(texts, [name(label) for label in labels])


def _plain(label: Any) -> Any:
    if isinstance(label, list | tuple | set | frozenset | np.ndarray):
        return tuple(map(_plain, label))
    return label.item() if isinstance(label, np.generic) else label


def _ticked(labels: Any) -> tuple[list[Any], list[Any]]:
    ticks = np.asarray(labels.toarray() if hasattr(labels, "toarray") else labels)
    if not np.isin(ticks, (0, 1)).all():
        raise InputError("A table of labels must hold only 0 and 1, with a column for each label.")
    classes = list(map(_plain, getattr(labels, "columns", range(ticks.shape[1]))))
    return [tuple(classes[i] for i in np.flatnonzero(row)) for row in ticks], classes


def _rows(values: Any, name: str) -> list[Any]:
    if getattr(values, "ndim", 1) == 2 and values.shape[1] == 1:
        return list(np.asarray(values)[:, 0])
    if isinstance(values, str | bytes) or getattr(values, "ndim", 1) != 1:
        raise InputError(f"{name} must be a list or one column. Put a single one in a list.")
    return list(values)
