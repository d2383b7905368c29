"""A request's texts, as a graph takes them."""

import tensorflow as tf

from bgru_caru.config import limits
from bgru_caru.layers.base import Tensor

TEXTS = tf.TensorSpec([None], tf.string, "text")


def within_limits(text: Tensor, request_bytes: int) -> Tensor:
    """Returns the texts, once the graph has checked their size."""
    sizes = tf.cast(tf.strings.length(text), tf.int64)
    checks = [
        tf.debugging.Assert(size <= limit, [message.format(f"{limit:,}")])
        for size, limit, message in [
            (tf.size(text), limits.REQUEST_TEXTS, "A request may have {} texts. Send fewer."),
            (tf.reduce_max(sizes), limits.TEXT_BYTES, "A text may have {} bytes. Split it up."),
            (tf.reduce_sum(sizes), request_bytes, "This request may have {} bytes. Send less."),
        ]
    ]
    with tf.control_dependencies(checks):
        return tf.identity(text)
