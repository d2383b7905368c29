"""Where in a text each of its tokens stands."""

import re
from collections.abc import Sequence

import tensorflow as tf

from bgru_caru.text.chunks import chunks
from bgru_caru.text.tokenizer import BREAK_TAGS, END, NUMBER, tokenize


def token_spans(text: str, tokens: Sequence[str]) -> list[tuple[int, int]]:
    """Returns each token's start and end. `END` takes no room.

    Tokens, joined, are the text's characters as the tokeniser spells each. So it is enough to ask
    it how long each character comes out, and to count.
    """
    text = re.sub(BREAK_TAGS, lambda tag: " " * len(tag[0]), text, flags=re.IGNORECASE | re.ASCII)
    characters = sorted(set(text))
    sizes = dict(zip(characters, _spelled_sizes(characters), strict=True))
    # The tokeniser drops a dot above an i.
    text = re.sub("(?<=[iIjJįĮ])\u0307", " ", text)
    origins = [i for i, character in enumerate(text) for _ in range(sizes.get(character, 0))]
    origins.append(len(text))
    spans, at = [], 0
    for token in tokens:
        size = 0 if token == END else len(token)
        if token == NUMBER:
            while at + size < len(origins) - 1 and _same_number(text, origins, at + size):
                size += 1
        first, at = at, min(at + size, len(origins) - 1)
        spans.append((origins[first], origins[at - 1] + 1 if at > first else origins[first]))
    return spans


def _same_number(text: str, origins: list[int], at: int) -> bool:
    """Whether this character is a digit that no space parts from the one before."""
    between = text[origins[at - 1] + 1 : origins[at]]
    return text[origins[at]].isdecimal() and not re.search(r"[\s\x00-\x1f\x7f-\x9f\u200b]", between)


def _spelled_sizes(characters: list[str]) -> list[int]:
    sizes: list[int] = []
    for chunk in chunks(characters):
        tokens, lengths = tokenize(chunk)
        each = tf.RaggedTensor.from_row_lengths(tf.strings.length(tokens, "UTF8_CHAR"), lengths)
        sizes += tf.reduce_sum(each, axis=1).numpy().tolist()
    return sizes
