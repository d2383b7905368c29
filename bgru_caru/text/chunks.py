"""Python's strings as tensors, a bounded amount at a time."""

from collections.abc import Iterator, Sequence

import tensorflow as tf

from bgru_caru.layers.base import Tensor

# About 10,000 English tokens: enough for efficient matmuls, and little memory.
CHUNK_BYTES = 50_000


def chunks(texts: Sequence[str]) -> Iterator[Tensor]:
    """Yields the texts in order. There is always a chunk, if only an empty one."""
    chunk: list[bytes] = []
    size = 0
    for text in texts:
        if size >= CHUNK_BYTES:
            yield tf.constant(chunk)
            chunk, size = [], 0
        chunk.append(text.encode(errors="surrogatepass"))
        size += len(chunk[-1]) + 1
    yield tf.constant(chunk, tf.string)
