"""From tokens to ids."""

import unicodedata
from collections.abc import Sequence

import tensorflow as tf

from bgru_caru.config import UNKNOWN
from bgru_caru.layers.base import Tensor
from bgru_caru.text.tokenizer import END, tokenize

# The names of the ids `config.PADDING`, `UNKNOWN` and `SENTENCE_END`.
RESERVED = ("[padding]", "[unknown]", END)
# How long a known word may be, to stand in for an unknown one that begins with it.
STEM_LETTERS = range(4, 17)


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
        return self.look_up(tokens), lengths

    def look_up(self, tokens: Tensor) -> Tensor:
        ids = self.table.lookup(tokens)
        places = tf.where(ids == UNKNOWN)
        stems = self._stems(tf.gather_nd(tokens, places))
        return tf.tensor_scatter_nd_update(ids, places, stems)

    def _stems(self, words: Tensor) -> Tensor:
        """The id of each word's longest known beginning: "charming" for "charmingly"."""
        # Other letters have several spellings in bytes, whose beginnings could differ.
        words = tf.where(tf.strings.regex_full_match(words, "[a-z]+"), words, "")
        sizes = list(STEM_LETTERS)
        ids = self.table.lookup(tf.strings.substr(words[:, None], [0] * len(sizes), sizes))
        longest = tf.argmax(tf.where(ids != UNKNOWN, sizes, 0), axis=1)
        return tf.gather(ids, longest, batch_dims=1)
