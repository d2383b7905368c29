"""The network that ships in the package, pretrained on English. `pretraining/` makes it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from bgru_caru.files import whole_file
from bgru_caru.pretrained.source import Vectors, principal_directions
from bgru_caru.runtime import compact
from bgru_caru.runtime.vocabulary import ENDING, RESERVED, UNKNOWN, Vocabulary

FILE = Path(__file__).with_name("english.npz")
SENTENCE_KERNEL = "sentence-kernel"  # The other weights are named as an export's are.
_PARTS = ("columns", "codes", "scales")


class EnglishVectors(Vectors):
    """Its table. A word that it lacks is made of its longest known beginning and endings."""

    def __init__(self, size: int) -> None:
        words, table = read_words(), read_weights([compact.EMBEDDINGS])[compact.EMBEDDINGS]
        if size < table.shape[1]:
            table = table @ principal_directions(table, size)
        super().__init__([word for word in words[len(RESERVED) :] if ENDING not in word], table)
        self._vocabulary = Vocabulary(words)

    @cached_property
    def endings(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self._vocabulary.words) if ENDING in word}

    def subwords(self, words: Sequence[str]) -> list[list[int]]:
        spelled = (self._vocabulary.spell(word)[0] for word in words)
        return [[] if rows == [UNKNOWN] else rows for rows in spelled]


def read_words() -> list[str]:
    """The reserved ones, and then the commonest first."""
    with np.load(FILE) as stored:
        return str(stored["words"].tobytes().decode()).split("\n")


def read_weights(names: Sequence[str]) -> dict[str, np.ndarray]:
    with np.load(FILE) as stored:
        return {
            name: stored[name]
            if name in stored
            else compact.decode(name, *(stored[f"{name} {part}"] for part in _PARTS))
            for name in names
        }


def sentence_kernel() -> np.ndarray:
    """From the pooled features to a sentence vector, of about length 1."""
    return read_weights([SENTENCE_KERNEL])[SENTENCE_KERNEL]


def write(words: Sequence[str], weights: Mapping[str, np.ndarray], path: Path = FILE) -> None:
    """The matrices are rounded as those of a compact export are."""
    arrays = {"words": np.frombuffer("\n".join(words).encode(), np.uint8)}
    for name, weight in weights.items():
        if compact.is_compacted(weight.shape):
            parts = {"columns": np.array(weight.shape[1]), **compact.encode(name, weight)}
            arrays |= {f"{name} {part}": parts[part] for part in _PARTS}
        else:
            arrays[name] = weight
    with whole_file(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)
