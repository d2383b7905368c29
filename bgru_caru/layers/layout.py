"""Where each token of a batch belongs, for padded and for packed batches alike.

A padded batch is `[batch, time, features]` with a mask. A packed batch is `[tokens, features]`:
the sequences one after another with no padding, and their `lengths` beside them.
"""

from dataclasses import dataclass

import keras
from keras import ops

from bgru_caru.layers.base import Tensor

_BLOCK = 512


@dataclass(frozen=True)
class Layout:
    """A flat list of tokens, which lets one set of segment ops serve both kinds of batch."""

    lengths: Tensor  # [batch]: the real tokens in each sequence
    sequences: Tensor  # [tokens]: each token's sequence, or `batch` for padding
    positions: Tensor  # [tokens]: the real tokens before it in its sequence, or 0 for padding

    @property
    def batch(self) -> Tensor:
        return ops.shape(self.lengths)[0]

    @classmethod
    def packed(cls, lengths: Tensor) -> Layout:
        # The sequence number goes up by one wherever a sequence ends.
        ends = ops.cumsum(lengths)
        tokens = ops.sum(lengths)
        sequences = ops.cumsum(ops.segment_sum(ops.ones_like(ends), ends, tokens + 1))[:-1]
        positions = ops.arange(tokens, dtype="int32") - ops.take(ends - lengths, sequences)
        return cls(lengths, sequences, positions)

    @classmethod
    def padded(cls, mask: Tensor) -> Layout:
        batch = ops.shape(mask)[0]
        real = ops.cast(mask, "int32")
        sequences = ops.where(mask, ops.arange(batch, dtype="int32")[:, None], batch)
        positions = (ops.cumsum(real, axis=1) - 1) * real
        return cls(ops.sum(real, axis=1), ops.ravel(sequences), ops.ravel(positions))

    def steps(self, reverse: bool) -> Tensor:
        """The step at which a recurrence reads each token of a packed batch."""
        if not reverse:
            return self.positions
        return ops.take(self.lengths, self.sequences) - 1 - self.positions

    def sum(self, values: Tensor) -> Tensor:
        """Sums `[tokens, ...]` over each sequence's real tokens."""
        return ops.segment_sum(values, self.sequences, self.batch + 1)[:-1]

    def long_sum(self, values: Tensor) -> Tensor:
        """`sum`, with a last row for the padding.

        It goes by way of blocks, because one running total of 100,000 tokens loses three digits.
        """
        tokens = ops.shape(self.sequences)[0]
        count = self.batch + tokens // _BLOCK
        blocks = self.sequences + ops.arange(tokens, dtype="int32") // _BLOCK
        blocks = ops.where(self.sequences < self.batch, blocks, count)
        owners = ops.maximum(ops.segment_max(self.sequences, blocks, count + 1), 0)
        return ops.segment_sum(ops.segment_sum(values, blocks, count + 1), owners, self.batch + 1)

    def softmax(self, scores: Tensor) -> Tensor:
        """Normalises `[tokens]` within each sequence. Padding is a sequence of its own."""
        if keras.backend.standardize_dtype(scores.dtype) in ("float16", "bfloat16"):
            scores = ops.cast(scores, "float32")
        top = ops.segment_max(ops.stop_gradient(scores), self.sequences, self.batch + 1)
        exps = ops.exp(scores - ops.take(top, self.sequences))
        return exps / ops.take(self.long_sum(exps), self.sequences)
