"""Python's strings as tensors, a bounded amount at a time."""

from collections.abc import Iterable, Iterator

import tensorflow as tf

from bgru_caru.layers.base import Tensor

# About 10,000 English tokens: enough for efficient matmuls, and little memory.
CHUNK_BYTES = 50_000
# Even an empty text takes memory.
_LEAST_BYTES = 25


def chunks(texts: Iterable[str], most_bytes: int = CHUNK_BYTES) -> Iterator[Tensor]:
    """Yields the texts in order, a larger one alone. There is always a chunk, if an empty one."""
    chunk: list[bytes] = []
    total = 0
    for text in texts:
        encoded = text.encode(errors="surrogatepass")
        size = max(len(encoded), _LEAST_BYTES)
        if chunk and total + size > most_bytes:
            yield tf.constant(chunk)
            chunk, total = [], 0
        chunk.append(encoded)
        total += size
    yield tf.constant(chunk, tf.string)
