"""Settings and their defaults, limits, and seeds."""

from bgru_caru.config.settings import Settings

__all__ = ["PADDING", "SENTENCE_END", "UNKNOWN", "Settings"]

# The token ids that are not words.
PADDING, UNKNOWN, SENTENCE_END = range(3)
