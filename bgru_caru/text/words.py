"""Texts' tokens as Python's strings."""

import itertools
import sys
from collections.abc import Iterable, Iterator

import tensorflow as tf

from bgru_caru.text.chunks import chunks
from bgru_caru.text.tokenizer import tokenize


def each_text_words(texts: Iterable[str], sentences: bool = False) -> Iterator[list[str]]:
    """Each text's tokens, as Python's strings."""
    for chunk in chunks(texts):
        tokens, lengths = tokenize(chunk, sentences)
        # No token has a space, and one string crosses to Python far faster than many.
        words = iter(tf.strings.reduce_join(tokens, separator=" ").numpy().decode().split(" "))
        for length in lengths.numpy().tolist():
            yield list(itertools.islice(words, length))


def split_words(texts: Iterable[str], sentences: bool = False) -> list[list[str]]:
    # Interned, so that a corpus costs a pointer for each token and not a string.
    return [list(map(sys.intern, words)) for words in each_text_words(texts, sentences)]
