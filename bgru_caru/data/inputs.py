"""Checks on the texts and labels that a Python caller hands over."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from bgru_caru import limits
from bgru_caru.data.examples import Examples, Label, hash_groups
from bgru_caru.data.soft_labels import IMPROPER, SoftLabels, first_improper
from bgru_caru.data.store import StoredTexts, collect
from bgru_caru.errors import InputError


def as_texts(texts: Iterable[Any], most_bytes: int = limits.TEXT_BYTES) -> Sequence[str]:
    """Takes a list, an array, a column or a generator, of strings or of UTF-8 bytes."""

    def checked(i: int, text: Any) -> str:
        if not isinstance(text, str | bytes):
            raise InputError(
                f"texts[{i}] is {text!r:.50}, not a string. Fill in or drop the missing texts."
            )
        text = text.decode(errors="replace") if isinstance(text, bytes) else text
        limits.check_size(text, f"texts[{i}]", most_bytes)
        return text

    if isinstance(texts, StoredTexts):  # Our readers made it, and needn't be copied.
        return texts
    return collect(itertools.starmap(checked, enumerate(_rows(texts, "texts"))))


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
    if len(rows) != texts:
        raise InputError(f"There are {texts} texts and {len(rows)} labels. Give one for each text.")
    if not rows:
        raise InputError("There are no texts and no labels. Give at least one of each.")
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


def as_examples(texts: Sequence[str], labels: list[Any], classes: Sequence[Any]) -> Examples:
    """Names each label as the export does. 1, 1.0 and True are one class, as they are to Python."""
    names = {label: str(label) for label in classes}

    def name(label: Any) -> Label:
        if isinstance(label, tuple):
            return tuple(sorted({names.get(each, str(each)) for each in label}))
        return names.get(label, str(label))

    return Examples(texts, [name(label) for label in labels])


def with_columns(examples: Examples, weights: Any, groups: Any) -> Examples:
    """Takes scikit-learn's `sample_weight` and `groups`, and drops the rows that have no weight."""

    def column(values: Any, name: str) -> list[Any]:
        own = [_plain(each) for each in _rows(values, name)]
        if len(own) != len(examples):
            raise InputError(
                f"There are {len(examples)} texts, and {name} has {len(own)}. Give one for each."
            )
        return own

    if groups is not None:
        # pandas has several kinds of missing value, and its own can't be compared.
        names = map(str, column(groups, "groups"))
        own = hash_groups("" if name in ("None", "nan", "<NA>", "NaT") else name for name in names)
        examples = dataclasses.replace(examples, groups=own)
    if weights is None:
        return examples
    numbers = column(
        [weights] * len(examples) if np.isscalar(weights) else weights, "sample_weight"
    )
    if not all(isinstance(w, int | float) and 0 <= w < np.inf for w in numbers) or not any(numbers):
        raise InputError("sample_weight must be numbers from 0 up, and not all zero.")
    return dataclasses.replace(examples, weights=np.array(numbers, float)).where(map(bool, numbers))


def as_known_examples(
    texts: Iterable[Any], labels: Iterable[Any], classes: Sequence[Any], multi_label: bool
) -> Examples:
    """Rows to validate or score on, whose labels must have the form of the training rows'."""
    texts = as_texts(texts)
    rows, _ = as_labels(labels, len(texts))
    if is_indicator(labels) and not hasattr(labels, "columns"):
        rows = [tuple(classes[i] for i in row) for row in rows]
    examples = as_examples(texts, rows, classes)
    if examples.multi_label != multi_label:
        form = "a list of labels" if multi_label else "one label"
        raise InputError(f"The training texts each had {form}. Give these the same.")
    return examples


def as_soft_labels(soft_data: Any, classes: Sequence[Any], multi_label: bool) -> SoftLabels:
    """Takes texts and `[texts, classes]` probabilities. A data frame's columns go by name."""
    if isinstance(soft_data, SoftLabels):
        return soft_data
    texts, table = as_texts(soft_data[0]), soft_data[1]
    if set(classes) == set(getattr(table, "columns", ())):
        table = table[list(classes)]
    probabilities = np.asarray(table, np.float32)
    if probabilities.shape != (len(texts), len(classes)):
        raise InputError(
            f"soft_data has {len(texts):,} texts and probabilities of shape {probabilities.shape}. "
            f"Give a row for each text, and a column for each of {classes!r:.200}."
        )
    if (row := first_improper(probabilities, multi_label)) is not None:
        raise InputError(f"Row {row} of soft_data's probabilities {IMPROPER[multi_label]}")
    return SoftLabels(texts, probabilities)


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


def _rows(values: Any, name: str) -> Iterable[Any]:
    if getattr(values, "ndim", 1) == 2 and values.shape[1] == 1:
        return np.asarray(values)[:, 0]
    if isinstance(values, str | bytes) or getattr(values, "ndim", 1) != 1:
        raise InputError(f"{name} must be a list or one column. Put a single one in a list.")
    return values
