"""Which words a model knows."""

import itertools
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import tensorflow as tf

from bgru_caru.config import Settings
from bgru_caru.errors import InputError
from bgru_caru.text.chunks import chunks
from bgru_caru.text.tokenizer import tokenize
from bgru_caru.text.vocabulary import RESERVED
from bgru_caru.vectors.source import ENDING, Vectors, canonical

_MAY_BE_PRIVATE = re.compile("[0-9@]")
_PRIVATE = re.compile(
    r"""
      (?<![\w.+-]) [\w.+-]{1,64} @ [\w-]{1,63} (?: \. [\w-]{1,63} ){1,8}  # an e-mail address
    | (?<![\w+/-]) (?= [\w+/-]{0,99} [a-z] \d+ [a-z] ) [\w+/-]{12,}        # a key
    | \d (?: [ ()/.-]{0,2} \d ){8,}                                      # a card or phone number
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)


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


def without_private(text: str) -> str:
    return _PRIVATE.sub(" ", text) if _MAY_BE_PRIVATE.search(text) else text


@dataclass(frozen=True)
class ShareableWords:
    """Each text's tokens, but for those of what looks private, which however common never count.

    They are made afresh at each pass, and so take no memory.
    """

    parts: Sequence[Sequence[str]]

    def __iter__(self) -> Iterator[list[str]]:
        return each_text_words(without_private(text) for part in self.parts for text in part)


def count_texts(texts: Iterable[list[str]]) -> Counter[str]:
    """In how many different texts each word occurs."""
    counts: Counter[str] = Counter()
    seen = set()
    for words in texts:
        if (key := hash(tuple(words))) not in seen:
            seen.add(key)
            counts.update(set(words))
    return counts


def choose_vocabulary(
    spellings: Counter[str], vectors: Vectors, settings: Settings, kept: Sequence[str] = ()
) -> list[str]:
    """The training words that are safe to ship, then the source's commonest, up to the limit.

    Args:
        spellings: What `count_texts` gave.
        kept: An earlier model's words, which stay as well.
    """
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
    usable = itertools.compress(common, _are_tokens(common))
    endings = _endings(vectors, settings.max_words // 5) if settings.model == "auto" else []
    words = [*endings, *(chosen[word] for word in safe), *usable][: settings.max_words]
    # Sorted, because any other order would say something about the training texts.
    return [*RESERVED, *sorted({*words, *kept})]


def _endings(vectors: Vectors, most: int) -> list[str]:
    """The shortest, with which any word can be finished."""
    endings = sorted(vectors.endings, key=len)
    in_use = [ending.replace(ENDING, "a") for ending in endings]
    return list(itertools.compress(endings, _are_tokens(in_use)))[:most]


def _are_tokens(words: list[str]) -> list[bool]:
    return [split == [word] for word, split in zip(words, split_words(words), strict=True)]
