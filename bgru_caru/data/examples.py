"""Labelled texts in memory."""

import dataclasses
import hashlib
import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bgru_caru.data.ragged import Ragged
from bgru_caru.data.store import collect, take

# A row's one label; or in multi-label data all of its labels, sorted.
type Label = str | tuple[str, ...]
NO_GROUP = np.uint64(0)


def hash_texts(texts: Sequence[str], purpose: str = "row") -> np.ndarray:
    """64 bits for each text, shared by those that differ only in case, spacing or Unicode form."""

    def digest(text: str) -> bytes:
        key = "".join(unicodedata.normalize("NFKC", text).casefold().split())
        return hashlib.blake2b(key.encode(errors="replace"), digest_size=8, person=person).digest()

    person = purpose.encode()
    return np.fromiter(map(int.from_bytes, map(digest, texts)), np.uint64, len(texts))


def hash_groups(names: Iterable[str]) -> np.ndarray:
    """A number for each row's group. An empty name is `NO_GROUP`."""
    distinct: dict[str, int] = {}
    rows = [distinct.setdefault(name.strip(), len(distinct)) for name in names]
    named = np.array(list(map(bool, distinct)), bool)
    return np.where(named, hash_texts(list(distinct), "group"), NO_GROUP)[rows]


def members(label: Label) -> tuple[str, ...]:
    return label if isinstance(label, tuple) else (label,)


def as_ticks(targets: np.ndarray, labels: int) -> np.ndarray:
    """`Examples.targets` as `[rows, labels]` of 0 and 1, also where a row has only one label."""
    return targets if targets.ndim == 2 else targets[:, None] == np.arange(labels)


@dataclass(frozen=True)
class Examples:
    """Rows. The arrays have a value for each row, or are None if the data doesn't say.

    Attributes:
        groups: From `hash_groups`. Rows of one group, such as a customer's, share a split.
        times: Numbers that grow with time.
        weights: How much each row counts in training.
        families: From `with_families`. Near-duplicates have the same.
        fingerprinted: The hashes and fingerprints that those were found from, which the rows that
            are made from these go on sharing.
    """

    texts: Sequence[str]
    labels: Sequence[Label]
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    weights: np.ndarray | None = None
    families: np.ndarray | None = None
    fingerprinted: tuple[np.ndarray, Ragged] | None = None

    @classmethod
    def of(cls, rows: Iterable[tuple[str, Label]]) -> Examples:
        """From `(text, label)` pairs."""
        labels: list[Label] = []
        distinct: dict[Label, Label] = {}  # So that a row's label costs only a pointer.

        def texts() -> Iterator[str]:
            for text, label in rows:
                labels.append(distinct.setdefault(label, label))
                yield text

        return cls(collect(texts()), labels)

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: Examples) -> Examples:
        def joined(name: str, missing: np.generic) -> np.ndarray | None:
            if getattr(self, name) is None and getattr(other, name) is None:
                return None
            parts = ((getattr(each, name), np.full(len(each), missing)) for each in (self, other))
            return np.concatenate([filled if own is None else own for own, filled in parts])

        if not self or not other:
            return self or other
        unknown = self.families is None or other.families is None
        both = Examples(
            collect(itertools.chain(self.texts, other.texts)),
            [*self.labels, *other.labels],
            joined("groups", NO_GROUP),
            joined("times", np.float64("inf")),
            joined("weights", np.float64(1)),
            None if unknown else joined("families", np.uint64(0)),
            self.fingerprinted if self.fingerprinted is other.fingerprinted else None,
        )
        vars(both)["hashes"] = np.r_[self.hashes, other.hashes]
        return both

    @cached_property
    def hashes(self) -> np.ndarray:
        """The rows that are made from these inherit theirs, because many take seconds."""
        return hash_texts(self.texts)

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

    def relabelled(self, names: Mapping[str, str]) -> Examples:
        """Renames the labels, and drops the rows whose label has no new name."""
        rows = zip(self.texts, self.labels, strict=True)
        return Examples.of((text, names[str(label)]) for text, label in rows if label in names)

    def where(self, keep: Iterable[bool]) -> Examples:
        return self.take(np.flatnonzero(np.fromiter(keep, bool, len(self))))

    def take(self, rows: np.ndarray) -> Examples:
        columns = self.groups, self.times, self.weights, self.families
        taken = Examples(
            take(self.texts, rows),
            [self.labels[i] for i in rows.tolist()],
            *(None if column is None else column[rows] for column in columns),
        )
        taken = dataclasses.replace(taken, fingerprinted=self.fingerprinted)
        if "hashes" in vars(self):
            vars(taken)["hashes"] = self.hashes[rows]
        return taken


@dataclass(frozen=True)
class Dataset:
    """A data set as its makers split it. What they didn't set aside is None."""

    train: Examples
    validation: Examples | None = None
    test: Examples | None = None

    def relabelled(self, names: Mapping[str, str]) -> Dataset:
        others = (part and part.relabelled(names) for part in (self.validation, self.test))
        return Dataset(self.train.relabelled(names), *others)
