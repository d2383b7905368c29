"""What a source of word vectors offers."""

import unicodedata
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bgru_caru.runtime.text_rules import folded

# A word that has no vector starts uniform in ± this.
UNKNOWN_RANGE = 0.1


def canonical(word: str) -> str:
    """The one spelling under which a source keeps a word."""
    return unicodedata.normalize("NFC", folded(word))


def unit(vectors: np.ndarray) -> np.ndarray:
    """A vector of zeros stays so."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def principal_directions(vectors: np.ndarray, most: int) -> np.ndarray:
    """As columns, the strongest first."""
    wide = vectors.astype(np.float64)
    directions = np.linalg.eigh(wide.T @ wide)[1][:, ::-1][:, :most]
    # An eigenvector's sign is arbitrary. Fixing it gives the same vectors on every machine.
    return (directions * np.sign(directions.sum(axis=0))).astype(np.float32)


class Vectors:
    """A table of words, commonest first, with a row for each.

    Args:
        public: Whether the words are public knowledge, so that shipping one gives nothing away.
    """

    def __init__(self, words: Sequence[str], table: np.ndarray, public: bool = True) -> None:
        self.rows = {word: row for row, word in enumerate(words)}
        self.table = table
        self.public_words = self.rows.keys() if public else {}.keys()

    @property
    def size(self) -> int:
        return int(self.table.shape[1])

    @cached_property
    def endings(self) -> dict[str, int]:
        """The subwords that go on with a word, each marked with `ENDING`, and their rows."""
        return {}

    def subwords(self, words: Sequence[str]) -> list[list[int]]:
        """The rows that each word is made of. A word that the source lacks has none."""
        return [[self.rows[word]] if word in self.rows else [] for word in words]

    def embed(self, words: Sequence[str], seed: int) -> np.ndarray:
        """Returns a vector for each word: a random one for "" and for what the source lacks."""
        shape = (len(words), self.size)
        random = np.random.default_rng(seed).random(shape, np.float32)
        vectors = (2 * random - 1) * np.float32(UNKNOWN_RANGE)
        subwords = self.subwords([canonical(word) for word in words])
        for i, rows in enumerate(subwords):
            if rows and words[i]:
                vectors[i] = self.table[rows].sum(axis=0) / np.sqrt(len(rows))
        return vectors


class JoinedVectors(Vectors):
    """A word's vectors side by side, reduced to their principal directions."""

    def __init__(self, sources: Sequence[Vectors], size: int) -> None:
        # Commonest first, by a word's best place in any source.
        places = sorted((row, word) for source in sources for word, row in source.rows.items())
        words = list(dict.fromkeys(word for _, word in places))
        width = min(size, sum(source.size for source in sources))
        super().__init__(words, np.zeros((0, width), np.float32))
        self._sources = sources

    @cached_property
    def endings(self) -> dict[str, int]:
        first, *others = (source.endings for source in self._sources)
        return {each: row for each, row in first.items() if all(each in own for own in others)}

    def embed(self, words: Sequence[str], seed: int) -> np.ndarray:
        directions = principal_directions(self._side_by_side(list(self.rows), 0), self.size)
        return self._side_by_side(words, seed) @ directions

    def _side_by_side(self, words: Sequence[str], seed: int) -> np.ndarray:
        return np.hstack([source.embed(words, seed + i) for i, source in enumerate(self._sources)])
