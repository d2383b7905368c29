"""Which words a model knows."""

import itertools
import sys
from collections import Counter
from collections.abc import Sequence

from bgru_caru.config import Settings
from bgru_caru.errors import InputError
from bgru_caru.text.chunks import chunks
from bgru_caru.text.tokenizer import tokenize
from bgru_caru.text.vocabulary import RESERVED, Vocabulary
from bgru_caru.vectors.source import Vectors, canonical


def split_words(texts: Sequence[str]) -> list[list[str]]:
    """Each text's tokens, as Python's strings."""
    split = []
    for chunk in chunks(texts):
        tokens, lengths = tokenize(chunk)
        # Interned, so that a corpus costs a pointer for each token and not a string.
        words = (sys.intern(token.decode()) for token in tokens.numpy())
        split += [list(itertools.islice(words, length)) for length in lengths.numpy()]
    return split


def choose_vocabulary(
    texts: Sequence[list[str]], vectors: Vectors, settings: Settings
) -> Vocabulary:
    """The training words that are safe to ship, then the source's commonest, up to the limit."""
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
    if not safe:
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
    return Vocabulary([*RESERVED, *sorted(words)], settings.reads_sentences)
