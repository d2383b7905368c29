"""Many texts' token ids, in a temporary file from which any row can be read."""

import tempfile
from collections.abc import Iterable

import numpy as np

from bgru_caru.config import PADDING, UNKNOWN
from bgru_caru.text.chunks import chunks
from bgru_caru.text.vocabulary import Vocabulary


class TokenIds:
    def __init__(self, vocabulary: Vocabulary, texts: Iterable[str]) -> None:
        lengths, unknown = [], 0
        with tempfile.TemporaryFile() as file:
            for ids, own_lengths in map(vocabulary.encode, chunks(texts)):
                file.write(ids := ids.numpy().astype(np.int32))
                lengths.append(own_lengths.numpy())
                unknown += int((ids == UNKNOWN).sum())
            file.write(np.int32(PADDING).tobytes())  # What `padded` reads for padding.
            file.flush()
            self._ids = np.asarray(np.memmap(file, np.int32, "r"))
        self.lengths = np.concatenate(lengths)
        self.unknown_share = unknown / max(len(self._ids) - 1, 1)
        self._starts = np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    def padded(self, rows: np.ndarray) -> np.ndarray:
        lengths = self.lengths[rows, None]
        steps = np.arange(lengths.max(initial=1))
        return self._ids[np.where(steps < lengths, self._starts[rows, None] + steps, -1)]
