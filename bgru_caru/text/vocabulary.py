"""From tokens to ids."""

import unicodedata
from collections.abc import Sequence

import tensorflow as tf

from bgru_caru.config import UNKNOWN
from bgru_caru.layers.base import Tensor
from bgru_caru.text.chunks import chunks
from bgru_caru.text.tokenizer import END, tokenize

# The names of the ids `config.PADDING`, `UNKNOWN` and `SENTENCE_END`.
RESERVED = ("[padding]", "[unknown]", END)


class Vocabulary:
    """A list of words, in which a word's place is its id. It starts with `RESERVED`.

    Args:
        sentences: Whether `encode` marks the ends of sentences.
    """

    def __init__(self, words: Sequence[str], sentences: bool = False) -> None:
        self.words = list(words)
        self.sentences = sentences
        # TensorFlow can't normalise Unicode, so the table knows "é" and "e" + "´" alike.
        ids = {
            unicodedata.normalize(form, word): i
            for form in ("NFD", "NFC")
            for i, word in enumerate(words)
        } | {word: i for i, word in enumerate(words)}
        entries = tf.lookup.KeyValueTensorInitializer(list(ids), list(ids.values()))
        self.table = tf.lookup.StaticHashTable(entries, default_value=UNKNOWN)

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, texts: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the ids of a tensor of texts, one text after another, and each text's length."""
        tokens, lengths = tokenize(texts, self.sentences)
        return self.table.lookup(tokens), lengths

    def encode_all(self, texts: Sequence[str]) -> tf.RaggedTensor:
        ids, lengths = zip(*map(self.encode, chunks(texts)), strict=True)
        return tf.RaggedTensor.from_row_lengths(tf.concat(ids, 0), tf.concat(lengths, 0))
