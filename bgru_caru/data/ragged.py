"""Texts as rows of numbers, one after another in one array, and the runs that they repeat."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Ragged:
    values: np.ndarray
    lengths: np.ndarray

    @classmethod
    def joined(cls, *parts: Ragged) -> Ragged:
        values, lengths = zip(*((part.values, part.lengths) for part in parts), strict=True)
        return cls(np.concatenate(values), np.concatenate(lengths))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    def spread(self, each: np.ndarray) -> np.ndarray:
        """From a number for each row to one for each of its values."""
        return np.repeat(each, self.lengths)

    def owners(self) -> np.ndarray:
        return self.spread(np.arange(len(self), dtype=np.int32))

    def positions(self) -> np.ndarray:
        return np.arange(len(self.values)) - self.spread(self.starts)

    def reduce(self, values: np.ndarray, operation: np.ufunc = np.add) -> np.ndarray:
        """One number for each row, from one for each value. An empty row gives 0."""
        kind = np.int32 if values.dtype == bool else values.dtype
        result, filled = np.zeros(len(self), kind), self.lengths > 0
        result[filled] = operation.reduceat(values, self.starts[filled], dtype=kind)
        return result

    def where(self, keep: np.ndarray) -> Ragged:
        """Takes a truth for each value."""
        return Ragged(self.values[keep], self.reduce(keep))

    def take(self, rows: np.ndarray) -> Ragged:
        lengths = self.lengths[rows]
        places = np.repeat(self.starts[rows] - (np.cumsum(lengths) - lengths), lengths)
        places += np.arange(len(places))
        return Ragged(self.values[places], lengths)

    def take_many(self, rows: np.ndarray) -> Ragged:
        """`take`, without its eight bytes for each value all at once."""
        return Ragged.joined(*(own for _, own in self.chunks(rows)))

    def padded(self) -> np.ndarray:
        """With zeros after each row's values, and at least one column."""
        table = np.zeros((len(self), self.lengths.max(initial=1)), self.values.dtype)
        table[np.arange(table.shape[1]) < self.lengths[:, None]] = self.values
        return table

    def chunks(
        self, rows: np.ndarray, most: int = 2_000_000
    ) -> Iterator[tuple[np.ndarray, Ragged]]:
        """These rows in order, with their values, about so many at a time. There is always one."""
        numbers = np.cumsum(self.lengths[rows] + 1) // most
        for own in np.split(rows, np.flatnonzero(np.diff(numbers)) + 1):
            yield own, self.take(own)

    def row_hashes(self) -> np.ndarray:
        return self.reduce(scramble(self.positions() << 32 | self.values))

    def runs(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """The hashes of the runs of so many values within a row, and which values start one."""
        starting = np.ones(len(self.values), bool)
        for back in range(1, size):
            starting[(self.starts + self.lengths - back)[self.lengths >= back]] = False
        hashes = np.zeros(len(self.values), np.uint64)
        for offset in range(size):
            following = self.values[offset:]
            own = hashes[: len(following)]
            np.add(own, following, own, dtype=np.uint64, casting="unsafe")
            own *= _ODD
        return hashes[starting], starting


def scramble(numbers: np.ndarray) -> np.ndarray:
    """64 bits for each whole number, which are the same on every machine."""
    mixed = numbers.astype(np.uint64) + _ODD
    for _ in range(2):
        mixed *= _ODD
        mixed ^= mixed >> np.uint64(31)
    return mixed


def first_places(hashes: np.ndarray) -> np.ndarray:
    """Where each hash first occurs. It overwrites them.

    The place takes a hash's low bits, because a plain sort is several times as fast as `argsort`.
    """
    low = np.uint64(2 ** len(hashes).bit_length() - 1)
    hashes &= ~low
    hashes |= np.arange(len(hashes), dtype=np.uint32)
    hashes.sort()
    places = hashes.astype(np.uint32) & np.uint32(low)
    hashes &= ~low
    heads = np.flatnonzero(np.r_[True, hashes[1:] != hashes[:-1]][: len(hashes)])
    firsts = np.empty(len(hashes), np.int32)
    firsts[places] = np.repeat(places[heads], np.diff(heads, append=len(hashes)))
    return firsts


def cover(values: np.ndarray, starting: np.ndarray, size: int) -> np.ndarray:
    """From a number for each of `Ragged.runs`, the largest among the runs that a value is in."""
    at_starts = np.zeros(len(starting), values.dtype)
    at_starts[starting] = values
    largest = at_starts.copy()
    for offset in range(1, size):
        np.maximum(largest[offset:], at_starts[:-offset], out=largest[offset:])
    return largest
