"""What follows the recurrence in `networks.bgru`. Numbers in brackets are the equations'."""

from typing import Any

import keras

from bgru_caru.export.onnx.conversion import converted, weight
from bgru_caru.export.onnx.graph import Value
from bgru_caru.export.onnx.padding import Padding, count
from bgru_caru.layers import AttentionPooling2D
from bgru_caru.layers.base import ceil_divide


class AttentionHead:
    def __init__(self, network: keras.Model) -> None:
        self._layers: dict[str, Any] = {layer.name: layer for layer in network.layers}
        self._units, text_unit = self._layers["bgru"].units, self._layers["bgru"].text_unit
        self._text_unit = converted(text_unit.call, text_unit, [self._units])
        self.has_bag = "token_vectors" in self._layers
        self._size = self._layers["embedding"].output_dim
        self._folded = self._layers["logits"].units <= self._size

    def for_bag(self, vectors: Value) -> Value:
        """What the bag sums: each word's own logits, unless they are longer than its vector."""
        return self._bag_logits(vectors) if self._folded else vectors

    def __call__(self, h: Value, padding: Padding, bag: Value | None) -> tuple[Value, Value]:
        """From `[batch, time, units]` to the logits, and α as `[batch, time]`.

        Args:
            bag: Each token's row of `for_bag`.
        """
        graph, attention, dense = h.graph, self._layers["attention"], self._layers["logits"]
        [u] = self._text_unit(h.reshape(-1, self._units))  # (6)
        scores = (u @ weight(graph, attention.context)).op("Reshape", h.op("Shape", end=2))
        alpha = padding.masked(scores).op("Softmax")  # (7)
        kernel = weight(graph, dense.kernel)
        if isinstance(attention, AttentionPooling2D):
            features = self._pooled(alpha, h, padding, *attention.pool_size)
            kernel = kernel.op("Slice", [0], features.size(1))  # The other windows are zeros.
        else:
            features = alpha.reshape(0, 1, -1).batch_matmul(h)  # (8)
            if "pooling" in self._layers:
                features = features.op("Concat", h.max(1), axis=2)
            features = padding.zero_if_empty(features.reshape(0, -1))
        bias = weight(graph, dense.bias)
        if bag is None:
            return features @ kernel + bias, alpha
        words = padding.zero_if_empty(alpha.reshape(0, 1, -1).batch_matmul(bag).reshape(0, -1))
        logits = features @ kernel.slice(0, self._size, dense.kernel.shape[0]) + bias
        return logits + (words if self._folded else self._bag_logits(words)), alpha

    def _bag_logits(self, vectors: Value) -> Value:
        kernel = weight(vectors.graph, self._layers["logits"].kernel)
        return vectors @ kernel.slice(0, 0, self._size)

    def _pooled(self, alpha: Value, h: Value, padding: Padding, k1: int, k2: int) -> Value:
        columns = ceil_divide(self._units, k2)
        if spare := columns * k2 - self._units:
            h = h.op("Concat", *[h.slice(2, self._units - 1, self._units)] * spare, axis=2)
        # With a window's features along a leading axis, the maximum runs over whole rows.
        tops = h.reshape(-1, columns, k2).transpose(0, 2, 1).max(1).reshape(-1, columns)
        v = tops * alpha.reshape(-1, 1).spread(1)  # (9)
        windows = (padding.time + (k1 - 1)) / k1
        firsts = count(padding.batch).reshape(-1, 1) * padding.time
        members = v.op("Gather", padding.positions_up_to(windows * k1) + firsts)
        pooled = members.reshape(0, -1, k1, columns).max(2)  # (10)
        return (pooled * padding.real(count(windows) * k1).reshape(0, 0, 1, 1)).reshape(0, -1)
