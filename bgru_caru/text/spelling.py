"""One spelling for "é" and for "e" + "´". Core TensorFlow has no Unicode normalisation."""

import functools
import unicodedata

import numpy as np
import tensorflow as tf

from bgru_caru.layers.base import Tensor


# A function of its own, so that a graph holds the table once.
@tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
def decompose(words: Tensor) -> Tensor:
    """Returns `[words, (characters)]` code points, with each character as Unicode's NFD has it."""
    composed, parts = _table()
    codes = tf.strings.unicode_decode(words, "UTF-8")
    rows = tf.searchsorted(composed, codes.values)
    found = tf.gather(composed, rows) == codes.values
    alone = tf.pad(codes.values[:, None], [[0, 0], [0, parts.shape[1] - 1]])
    each = tf.where(found[:, None], tf.gather(parts, rows), alone)
    ends = tf.pad(tf.cumsum(tf.math.count_nonzero(each, 1)), [[1, 0]])
    values = tf.gather_nd(each, tf.where(each > 0))
    return tf.RaggedTensor.from_row_splits(
        values, tf.gather(ends, codes.row_splits), validate=False
    )


@functools.cache
def _table() -> tuple[np.ndarray, np.ndarray]:
    """The characters that have parts, in order, and those parts, filled up with zeros."""
    # Later characters have come with newer versions of Unicode, which Pythons differ in. The last
    # row is past them all, so that a search always ends in the table.
    spelled = {code: unicodedata.normalize("NFD", chr(code)) for code in range(0x10000)}
    rows = {code: parts for code, parts in spelled.items() if parts != chr(code)} | {2**21: ""}
    parts = [list(map(ord, each.ljust(4, "\0"))) for each in rows.values()]
    return np.array(list(rows), np.int32), np.array(parts, np.int32)
