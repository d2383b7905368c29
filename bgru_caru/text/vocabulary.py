"""From tokens to ids."""

import unicodedata
from collections.abc import Sequence

import tensorflow as tf

from bgru_caru.layers.base import Tensor
from bgru_caru.text.chunks import chunks
from bgru_caru.text.tokenizer import tokenize

# No text can spell these, because brackets stand alone.
RESERVED = ("[padding]", "[unknown]", "[end of sentence]")
PADDING, UNKNOWN, SENTENCE_END = range(len(RESERVED))


class Vocabulary:
    """A list of words, in which a word's place is its id. It starts with `RESERVED`."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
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
        tokens, lengths = tokenize(texts)
        return self.table.lookup(tokens), lengths

    def encode_all(self, texts: Sequence[str]) -> tf.RaggedTensor:
        ids, lengths = zip(*map(self.encode, chunks(texts)), strict=True)
        return tf.RaggedTensor.from_row_lengths(tf.concat(ids, 0), tf.concat(lengths, 0))
