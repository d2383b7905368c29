"""Several sources' vectors as one."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bgru_caru.vectors.source import Vectors, principal_directions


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
