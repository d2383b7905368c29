"""Which rows train, which choose the epoch, and which are scored.

A hash of the text decides. So duplicates stay together, and a row stays put when the data grows or
is reordered, whatever the seed.
"""

import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bgru_caru.config.seeds import derive_seed
from bgru_caru.datasets.examples import Dataset, Examples, members
from bgru_caru.errors import InputError

DEFAULT_FOLDS = 10
VALIDATION_SHARE = 0.1


@dataclass(frozen=True)
class Split:
    train: Examples
    validation: Examples
    test: Examples


def split(
    dataset: Dataset,
    folds: int | None = None,
    fold: int = 0,
    max_examples: int | None = None,
    seed: int = 0,
) -> Split:
    """Tests on the official test set, or else on one of the folds, counted from 0.

    `max_examples` samples the other rows. The test rows stay whole, so that scores compare.
    """
    train, test = dataset.train, dataset.test
    if test is None:
        folds = folds or DEFAULT_FOLDS
        train, test = _hold_out(train, "test", fold / folds, (fold + 1) / folds)
        if not test:
            raise InputError(
                f"With only {len(train):,} rows, fold {fold + 1} of {folds} has none to test on. "
                "Add rows, choose fewer --folds, or give a --test_file."
            )
    elif folds is not None:
        raise InputError("This data has a test set of its own. Leave out --folds.")
    else:
        train = _without(train, test)
        if not train:
            raise InputError("Every training text is also a test text. Choose another --test_file.")
    if max_examples is not None:
        train = sample(train, max_examples, seed)
    if dataset.validation is None:
        return Split(*hold_out_validation(train), test)
    validation = _without(dataset.validation, test)
    return Split(_without(train, validation), validation, test)


def hold_out_validation(examples: Examples) -> tuple[Examples, Examples]:
    return _hold_out(examples, "validation", 0, VALIDATION_SHARE)


def hash_places(texts: Sequence[str], purpose: str) -> np.ndarray:
    """A fixed place in [0, 1) for each text. Places for different purposes are independent."""
    return (hash_texts(texts, purpose) >> 11) / 2.0**53


def hash_texts(texts: Sequence[str], purpose: str = "row") -> np.ndarray:
    """64 bits for each text, which its duplicates share."""
    digests = (
        hashlib.blake2b(_key(text), digest_size=8, person=purpose.encode()).digest()
        for text in texts
    )
    return np.fromiter(map(int.from_bytes, digests), np.uint64, len(texts))


def _hold_out(
    examples: Examples, purpose: str, start: float, stop: float
) -> tuple[Examples, Examples]:
    """Returns the rows that are kept, and those whose place is in [start, stop)."""
    places = hash_places(examples.texts, purpose)
    held = (start <= places) & (places < stop)
    # Every label keeps a training row, and that row's duplicates go with it.
    trained = examples.where(~held).label_counts()
    firsts: dict[str, float] = {}
    for row in np.flatnonzero(held).tolist():
        for name in members(examples.labels[row]):
            if name not in trained:
                firsts[name] = min(firsts.get(name, 1), places[row])
    held &= ~np.isin(places, list(firsts.values()))
    return examples.where(~held), examples.where(held)


def sample(examples: Examples, size: int, seed: int) -> Examples:
    """A seeded sample, in which each label has its share of the rows, and at least one."""
    sizes = examples.label_counts()
    # A row with several labels counts for its rarest.
    rarest = [min(members(label), key=sizes.__getitem__, default="") for label in examples.labels]
    labels, numbers, counts = np.unique(
        np.array(rarest, object), return_inverse=True, return_counts=True
    )
    if size < len(labels):
        raise InputError(f"--max_examples must be at least {len(labels)}: one row for each label.")
    places = hash_places(examples.texts, str(derive_seed(seed, "sample")))
    order = np.lexsort((places, numbers))
    # How far down its own label's shuffled rows each row is.
    depths = np.concatenate([np.arange(count) / count for count in counts])
    keep = np.zeros(len(examples), bool)
    keep[order[np.argsort(depths, kind="stable")[:size]]] = True
    return examples.where(keep)


def _without(examples: Examples, others: Examples) -> Examples:
    return examples.where(~np.isin(hash_texts(examples.texts), hash_texts(others.texts)))


def _key(text: str) -> bytes:
    """Texts that differ only in case, spacing or Unicode spelling are duplicates."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split()).encode(errors="replace")
