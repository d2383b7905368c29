"""Which words a model knows."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence

from bgru_caru.config import Settings
from bgru_caru.errors import InputError
from bgru_caru.text.vocabulary import RESERVED
from bgru_caru.text.words import split_words
from bgru_caru.vectors.source import ENDING, Vectors, canonical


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
