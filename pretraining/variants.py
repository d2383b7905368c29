"""Made-up texts, which show the teachers' view of far more words than the real ones have."""

from collections.abc import Sequence

import numpy as np

from bgru_caru.data.ragged import Ragged
from bgru_caru.pretrained.source import unit
from bgru_caru.runtime.vocabulary import RESERVED

# The commonest words carry a sentence's grammar, and stay.
_SMALL_WORDS = 120
_REPLACED, _SPLICED, _NEIGHBOURS = 0.5, 0.25, 20


def variants(
    texts: Ragged, words: Sequence[str], table: np.ndarray, random: np.random.Generator
) -> Ragged:
    """One of each text. Some go on as another does, and half of the rarer words are replaced.

    A replacement is as often a word of like meaning as any word at all.
    """
    texts = _spliced(texts, random)
    is_whole = np.array([word.isalpha() and word.isascii() for word in words])
    is_whole[: len(RESERVED) + _SMALL_WORDS] = False
    whole = np.flatnonzero(is_whole)
    ids = texts.values.copy()
    places = np.flatnonzero(is_whole[ids] & (random.random(len(ids)) < _REPLACED))
    own = np.searchsorted(whole, ids[places])
    alike = _neighbours(table[whole])[own, random.integers(_NEIGHBOURS, size=len(own))]
    odds = (np.arange(len(whole)) + 200.0) ** -0.7
    anything = random.choice(len(whole), len(own), p=odds / odds.sum())
    ids[places] = whole[np.where(random.random(len(own)) < 0.5, alike, anything)]
    return Ragged(ids, texts.lengths)


def repeats(words: int, count: int, length: int, random: np.random.Generator) -> Ragged:
    """Texts that repeat one token, or two or three. Common ones are likelier."""
    ids = (words - len(RESERVED)) ** random.uniform(0.1, 1, (count, 3)) - 1 + len(RESERVED)
    places = np.arange(length) % random.choice([1, 1, 2, 3], (count, 1))
    return Ragged(np.take_along_axis(ids.astype(int), places, 1).ravel(), np.full(count, length))


def _spliced(texts: Ragged, random: np.random.Generator) -> Ragged:
    others = texts.take(random.permutation(len(texts)))
    spliced = random.random(len(texts)) < _SPLICED
    ends = np.where(spliced, random.integers(1, texts.lengths + 1), texts.lengths)
    starts = np.where(spliced, random.integers(others.lengths), others.lengths)
    parts = Ragged.joined(
        texts.where(texts.positions() < texts.spread(ends)),
        others.where(others.positions() >= others.spread(starts)),
    )
    pairs = parts.take(np.arange(len(parts)).reshape(2, -1).T.ravel())
    return Ragged(pairs.values, pairs.lengths.reshape(-1, 2).sum(axis=1))


def _neighbours(table: np.ndarray) -> np.ndarray:
    table = unit(table)
    blocks = np.array_split(table, len(table) // 1_000 + 1)
    nearest = (np.argpartition(-own @ table.T, [0, _NEIGHBOURS]) for own in blocks)
    return np.vstack([own[:, 1 : _NEIGHBOURS + 1].copy() for own in nearest])
