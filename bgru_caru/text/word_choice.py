"""Which words a model knows."""

import itertools
import re
import sys
from collections import Counter
from collections.abc import Sequence

from bgru_caru.config import Settings
from bgru_caru.errors import InputError
from bgru_caru.text.chunks import chunks
from bgru_caru.text.tokenizer import tokenize
from bgru_caru.text.vocabulary import RESERVED, Vocabulary
from bgru_caru.vectors.source import Vectors, canonical

_PRIVATE = re.compile(
    r"""
      (?<![\w.+-]) [\w.+-]{1,64} @ [\w-]{1,63} (?: \. [\w-]{1,63} ){1,8}  # an e-mail address
    | (?<![\w+/-]) (?= [\w+/-]{0,99} [a-z] \d+ [a-z] ) [\w+/-]{12,}        # a key
    | \d (?: [ ()/.-]{0,2} \d ){8,}                                      # a card or phone number
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)


def split_words(texts: Sequence[str], sentences: bool = False) -> list[list[str]]:
    """Each text's tokens, as Python's strings."""
    split = []
    for chunk in chunks(texts):
        tokens, lengths = tokenize(chunk, sentences)
        # Interned, so that a corpus costs a pointer for each token and not a string.
        words = (sys.intern(token.decode()) for token in tokens.numpy())
        split += [list(itertools.islice(words, length)) for length in lengths.numpy()]
    return split


def shareable_words(texts: Sequence[str]) -> list[list[str]]:
    """Each text's tokens, but for those of what looks private, which however common never count."""
    return split_words([_PRIVATE.sub(" ", text) for text in texts])


def choose_vocabulary(
    texts: Sequence[list[str]], vectors: Vectors, settings: Settings, kept: Sequence[str] = ()
) -> Vocabulary:
    """The training words that are safe to ship, then the source's commonest, up to the limit.

    Args:
        kept: An earlier model's words, which stay as well.
    """
    spellings: Counter[str] = Counter()
    for text in set(map(tuple, texts)):
        spellings.update(set(text))
    counts: Counter[str] = Counter()
    chosen: dict[str, str] = {}  # each word's commonest spelling
    for spelling, count in sorted(spellings.items(), key=lambda item: (-item[1], item[0])):
        counts[canonical(spelling)] += count
        chosen.setdefault(canonical(spelling), spelling)

    safe = [
        word
        for word, count in counts.most_common()
        if count >= settings.min_texts or word in vectors.public_words
    ]
    if not safe and not kept:
        raise InputError(
            f"No word occurs in {settings.min_texts} different training texts, so there is nothing "
            "to learn from. Add texts, use pretrained vectors, or lower min_texts."
        )
    unseen = (word for word in vectors.public_words if word not in counts)
    common = list(itertools.islice(unseen, 2 * settings.max_words))
    # "e-mail" is three tokens to us, and would never be looked up.
    usable = [
        word for word, split in zip(common, split_words(common), strict=True) if split == [word]
    ]
    words = [*(chosen[word] for word in safe), *usable][: settings.max_words]
    # Sorted, because any other order would say something about the training texts.
    return Vocabulary([*RESERVED, *sorted({*words, *kept})], settings.reads_sentences)
