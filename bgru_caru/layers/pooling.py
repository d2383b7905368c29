"""2D pooling over real cells only."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import keras
from keras import ops

from bgru_caru.layers.base import Shape, Tensor, one_of, pair, serializable
from bgru_caru.layers.layout import Layout
from bgru_caru.layers.windows import PackedRows, SlidingWindows, WholeAxis, Windows, count_windows


@dataclass(frozen=True)
class Merge:
    """One axis's windows, over cells that each stand for `counts` real cells of the input."""

    windows: Windows
    counts: Tensor
    all_real: bool  # Saves a pass over the largest tensor.

    @cached_property
    def _member_counts(self) -> Tensor:
        return self.windows.members(self.counts)

    @cached_property
    def totals(self) -> Tensor:
        return self.windows.sum(self._member_counts)

    def mean(self, members: Tensor) -> Tensor:
        """The mean of the real cells, or 0. Dividing before the sum keeps it from overflowing."""
        shares = self._member_counts / self.windows.spread(ops.maximum(self.totals, 1))
        return self.windows.sum(shares * self.real_or(0, members))

    def small_mean(self, members: Tensor) -> Tensor:
        """The same for values that can't overflow, which saves a pass over the largest tensor."""
        if not self.all_real:
            return self.mean(members)
        return self.windows.sum(members) / ops.maximum(self.totals, 1)

    def max(self, members: Tensor) -> Tensor:
        """The maximum of the real cells, or 0."""
        top = self.windows.max(self.real_or(float("-inf"), members))
        return ops.where(self.totals > 0, top, 0)

    def real_or(self, filler: float, members: Tensor) -> Tensor:
        return members if self.all_real else ops.where(self._member_counts > 0, members, filler)


class MaskedPooling2D(keras.layers.Layer):
    """The arguments, shapes and masks of a pooling layer. A subclass gives `pool`."""

    def __init__(
        self,
        pool_size: Any = (2, 2),
        strides: Any = None,
        padding: str = "valid",
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.pool_size = pair("pool_size", pool_size, allow_none=True)
        self.strides = self.pool_size if strides is None else pair("strides", strides, True)
        self.padding = one_of("padding", padding.lower(), ("valid", "same"))
        self.data_format = one_of(
            "data_format",
            data_format or keras.config.image_data_format(),
            ("channels_last", "channels_first"),
        )
        self._axes = (1, 2) if self.data_format == "channels_last" else (2, 3)

    def pool(self, cells: Tensor, merges: list[Merge], training: bool) -> Tensor:
        """Reduces the cells by each merge in turn."""
        raise NotImplementedError

    def call(
        self, inputs: Tensor, mask: Tensor = None, lengths: Tensor = None, training: bool = False
    ) -> Tensor:
        # Half precision can't hold a variance, nor count the cells of a large window.
        cells = ops.cast(inputs, "float64" if self.compute_dtype == "float64" else "float32")
        if lengths is None:
            self._check(tuple(inputs.shape), rank=4)
            rows = self._windows(0)
            counts = self._counts(cells, mask)
        else:
            self._check(tuple(inputs.shape), rank=3)
            rows = PackedRows(Layout.packed(lengths))
            cells = ops.expand_dims(cells, self._axes[0])
            counts = ops.ones((ops.shape(cells)[0], 1, 1, 1), cells.dtype)
        first = Merge(rows, counts, mask is None and not isinstance(rows, SlidingWindows))
        shape = list(ops.shape(first.totals))
        shape[self._axes[1]] = ops.shape(cells)[self._axes[1]]
        second = Merge(self._windows(1), ops.broadcast_to(first.totals, shape), False)
        return ops.cast(self.pool(cells, [first, second], training), self.compute_dtype)

    def _windows(self, i: int) -> Windows:
        axis = self._axes[i]
        if (size := self.pool_size[i]) is None:
            return WholeAxis(axis)
        return SlidingWindows(axis, size, self.strides[i] or size, self.padding)

    def _counts(self, cells: Tensor, mask: Tensor) -> Tensor:
        """1 at each real cell, with an axis of one for the channels, and maybe for the columns."""
        if mask is None:
            mask = ops.ones((1, ops.shape(cells)[self._axes[0]]), "bool")
        mask = mask if len(mask.shape) == 3 else mask[..., None]
        channels = 3 if self.data_format == "channels_last" else 1
        return ops.expand_dims(ops.cast(ops.cast(mask, "bool"), cells.dtype), channels)

    def _check(self, shape: Shape, rank: int) -> None:
        if len(shape) != rank or (rank == 3 and self.pool_size[0] is not None):
            raise ValueError(
                f"{self.name} takes 4D inputs; or, with `lengths` and a pool size of None for the "
                f"rows, 3D ones. Received: shape {shape}, pool_size={self.pool_size}"
            )

    def compute_mask(self, inputs: Tensor, mask: Tensor = None) -> Tensor:
        """True where a window has a real cell. It has as many axes as the mask that came in."""
        if mask is None:
            return None
        real = ops.cast(ops.cast(mask, "bool"), "float32")
        for i in range(len(mask.shape) - 1):
            if (size := self.pool_size[i]) is None:
                real = ops.max(real, axis=i + 1, keepdims=True)
            else:
                # Keras's own pooling, because it also takes a symbolic mask of unknown size.
                sizes, strides = [1] * (len(mask.shape) - 1), [1] * (len(mask.shape) - 1)
                sizes[i], strides[i] = size, self.strides[i] or size
                real = ops.max_pool(real[..., None], sizes, strides, self.padding, "channels_last")
                real = real[..., 0]
        return ops.greater(real, 0)

    def compute_output_spec(self, inputs: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        shape = tuple(inputs.shape)
        self._check(shape, rank=4 if kwargs.get("lengths") is None else 3)
        return keras.KerasTensor(self.compute_output_shape(shape), self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        shape = list(input_shape)
        if len(shape) == 3:
            shape[0] = None
            shape.insert(self._axes[0], 1)
        for axis, size, stride in zip(self._axes, self.pool_size, self.strides, strict=True):
            if size is None:
                shape[axis] = 1
            elif (length := shape[axis]) is not None:
                if self.padding == "valid" and length < size:
                    raise ValueError(f"pool_size {self.pool_size} doesn't fit in {input_shape}.")
                shape[axis] = count_windows(length, size, stride or size, self.padding)
        return tuple(shape)

    def get_config(self) -> dict[str, Any]:
        names = ("pool_size", "strides", "padding", "data_format")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}


def window_max(cells: Tensor, merges: list[Merge]) -> Tensor:
    for merge in merges:
        cells = merge.max(merge.windows.members(cells))
    return cells


def window_mean(cells: Tensor, merges: list[Merge]) -> Tensor:
    for merge in merges:
        cells = merge.mean(merge.windows.members(cells))
    return cells


@serializable
class MaskedMaxPooling2D(MaskedPooling2D):
    """The maximum of each window's real cells, with the arguments of `ChebyshevPooling2D`."""

    def pool(self, cells: Tensor, merges: list[Merge], training: bool) -> Tensor:
        return window_max(cells, merges)


@serializable
class MaskedAveragePooling2D(MaskedPooling2D):
    """The mean of each window's real cells, with the arguments of `ChebyshevPooling2D`."""

    def pool(self, cells: Tensor, merges: list[Merge], training: bool) -> Tensor:
        return window_mean(cells, merges)
