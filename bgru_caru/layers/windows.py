"""Pooling windows along one axis. A 2D window is one of these after another."""

from dataclasses import dataclass
from typing import Protocol

from keras import ops

from bgru_caru.layers.base import Tensor, ceil_divide
from bgru_caru.layers.layout import Layout


class Windows(Protocol):
    def members(self, cells: Tensor) -> Tensor:
        """Arranges the cells by window. What lies outside the input is 0."""

    def sum(self, members: Tensor) -> Tensor: ...

    def max(self, members: Tensor) -> Tensor: ...

    def spread(self, values: Tensor) -> Tensor:
        """Gives each member its window's value, or something that broadcasts to that."""


def count_windows(length: Tensor, size: int, stride: int, padding: str) -> Tensor:
    return ceil_divide(length if padding == "same" else length - size + 1, stride)


@dataclass(frozen=True)
class SlidingWindows:
    """Windows placed as `MaxPooling2D` places them. Members lie along a new first axis."""

    axis: int
    size: int
    stride: int
    padding: str

    def members(self, cells: Tensor) -> Tensor:
        length = ops.shape(cells)[self.axis]
        reach = (count_windows(length, self.size, self.stride, self.padding) - 1) * self.stride + 1
        if self.padding == "same":
            spare = reach + self.size - 1 - length
            spare = (spare + abs(spare)) // 2  # max(spare, 0), for a number and a tensor alike
            widths = [(0, 0)] * len(cells.shape)
            widths[self.axis] = (spare // 2, spare - spare // 2)
            cells = ops.pad(cells, widths)
        # `ops.slice`, because on TensorFlow its gradient is far quicker than that of indexing.
        shape = list(ops.shape(cells))
        shape[self.axis] = reach
        starts = [[i * (axis == self.axis) for axis in range(len(shape))] for i in range(self.size)]
        members = ops.stack([ops.slice(cells, start, shape) for start in starts])
        every = (slice(None),) * (self.axis + 1) + (slice(None, None, self.stride),)
        return members if self.stride == 1 else members[every]

    def sum(self, members: Tensor) -> Tensor:
        return ops.sum(members, axis=0)

    def max(self, members: Tensor) -> Tensor:
        return ops.max(members, axis=0)

    def spread(self, values: Tensor) -> Tensor:
        return values[None]


@dataclass(frozen=True)
class WholeAxis:
    """One window."""

    axis: int

    def members(self, cells: Tensor) -> Tensor:
        return cells

    def sum(self, members: Tensor) -> Tensor:
        return ops.sum(members, axis=self.axis, keepdims=True)

    def max(self, members: Tensor) -> Tensor:
        return ops.max(members, axis=self.axis, keepdims=True)

    def spread(self, values: Tensor) -> Tensor:
        return values


@dataclass(frozen=True)
class PackedRows:
    """One window for each sequence of a packed batch, whose rows lie along the first axis."""

    layout: Layout

    def members(self, cells: Tensor) -> Tensor:
        return cells

    def sum(self, members: Tensor) -> Tensor:
        return ops.segment_sum(members, self.layout.sequences, self.layout.batch)

    def max(self, members: Tensor) -> Tensor:
        return ops.segment_max(members, self.layout.sequences, self.layout.batch)

    def spread(self, values: Tensor) -> Tensor:
        return ops.take(values, self.layout.sequences, axis=0)
