"""Checks on the texts and labels that a Python caller hands over."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bgru_caru.errors import InputError


def as_texts(texts: Iterable[Any]) -> list[str]:
    """Takes a list, an array or a column of strings or of UTF-8 bytes."""
    rows = _rows(texts, "texts")
    for i, text in enumerate(rows):
        if not isinstance(text, str | bytes):
            raise InputError(
                f"texts[{i}] is {text!r:.50}, not a string. Fill in or drop the missing texts."
            )
    return [text.decode(errors="replace") if isinstance(text, bytes) else text for text in rows]


def as_labels(labels: Iterable[Any], texts: int) -> list[Any]:
    """Returns plain Python strings, or else numbers: one for each of so many texts."""
    rows = [row.item() if isinstance(row, np.generic) else row for row in _rows(labels, "labels")]
    if len(rows) != texts or not rows:
        raise InputError(f"There are {texts} texts and {len(rows)} labels. Give one for each text.")
    kind = str if isinstance(rows[0], str) else int | float
    for i, label in enumerate(rows):
        if not isinstance(label, kind) or label != label:
            raise InputError(
                f"labels[{i}] is {label!r:.50}. Labels must be all strings or all numbers, with "
                "none missing."
            )
    return rows


def _rows(values: Iterable[Any], name: str) -> list[Any]:
    if isinstance(values, str | bytes) or getattr(values, "ndim", 1) != 1:
        raise InputError(f"{name} must be a list or one column. Put a single one in a list.")
    return list(values)
