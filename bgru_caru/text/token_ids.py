"""Many texts' token ids, in a temporary file from which any row can be read."""

import tempfile
from collections.abc import Iterable

import numpy as np
import tensorflow as tf

from bgru_caru.config import PADDING
from bgru_caru.text.chunks import chunks
from bgru_caru.text.requests import TEXTS
from bgru_caru.text.vocabulary import Vocabulary


class TokenIds:
    def __init__(self, vocabulary: Vocabulary, texts: Iterable[str]) -> None:
        lengths, unknown, words = [], 0, 0
        read = tf.function(vocabulary.read, [TEXTS], autograph=False)
        with tempfile.TemporaryFile() as file:
            for reading in map(read, chunks(texts)):
                file.write(reading.ids.numpy().astype(np.int32))
                lengths.append(reading.lengths.numpy())
                unknown += int(np.count_nonzero(reading.unknown))
                words += len(reading.unknown)
            file.write(np.int32(PADDING).tobytes())  # What `padded` reads for padding.
            file.flush()
            self._ids = np.asarray(np.memmap(file, np.int32, "r"))
        self.lengths = np.concatenate(lengths)
        self.unknown_share = unknown / max(words, 1)
        self._starts = np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    def padded(self, rows: np.ndarray) -> np.ndarray:
        lengths = self.lengths[rows, None]
        steps = np.arange(lengths.max(initial=1))
        return self._ids[np.where(steps < lengths, self._starts[rows, None] + steps, -1)]
