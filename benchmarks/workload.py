"""The rows and the network that all contenders in a race get."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bgru_caru.runtime.settings import Settings
from bgru_caru.runtime.vocabulary import SENTENCE_END


@dataclass(frozen=True)
class Workload:
    """The `batch_size` of its settings is the texts in a training step, or in a request.

    Attributes:
        held_out: How many of the texts, at their start, had no part in making the model.
        warm_up: Other texts of the same set.
        export: A version of the same network, in today's format.
        saved_model: The same, or the version of an earlier release that it was upgraded from.
    """

    settings: Settings
    words: list[str]
    labels: list[str]
    texts: list[str]
    ids: list[np.ndarray]
    targets: np.ndarray
    held_out: int
    warm_up: list[str]
    export: Path
    saved_model: Path

    def part(self, rows: int, batch_size: int) -> Workload:
        return replace(
            self,
            settings=replace(self.settings, batch_size=batch_size),
            texts=self.texts[:rows],
            ids=self.ids[:rows],
            targets=self.targets[:rows],
        )

    def requests(self) -> list[list[str]]:
        size = self.settings.batch_size
        return [self.texts[start : start + size] for start in range(0, len(self.texts), size)]

    def operations(self, training: bool) -> float:
        """The matmuls' FLOP for all texts, as the equations have them. Training has thrice."""
        settings, classes = self.settings, len(self.labels)
        units, size = settings.units, settings.embedding_size
        if settings.reads_sentences:
            sentences = [sentence for ids in self.ids for sentence in self.sentences(ids)]
            each_token = 2 * units * (size + (2 * settings.layers - 1) * units)
            each_sentence = 3 * units**2 + units * settings.features
            products = sum(map(len, sentences)) * each_token + len(sentences) * each_sentence
            products += len(self.ids) * settings.features * classes
        else:
            each_token = 6 * units * (size + units) + units**2 + units * classes // 9
            products = sum(map(len, self.ids)) * each_token
        return 2.0 * products * (3 if training else 1)

    def sentences(self, ids: np.ndarray) -> list[np.ndarray]:
        most = self.settings.max_length
        parts = (
            part[part != SENTENCE_END]
            for part in np.split(ids, np.flatnonzero(ids == SENTENCE_END))
        )
        return [part[start : start + most] for part in parts for start in range(0, len(part), most)]

    def sorted_batches(self, most_tokens: float = math.inf) -> list[np.ndarray]:
        """Rows of nearly one length, which is the best case for a peer that pads."""
        batches: list[list[int]] = [[]]
        for row in np.argsort(list(map(len, self.ids)), kind="stable").tolist():
            rows = len(batches[-1])
            if rows == self.settings.batch_size or rows * len(self.ids[row]) > most_tokens:
                batches.append([])
            batches[-1].append(row)
        return list(map(np.array, batches))

    def padded(self, rows: np.ndarray) -> np.ndarray:
        return pad([self.ids[row] for row in rows])


def pad(rows: list[np.ndarray]) -> np.ndarray:
    ids = np.zeros((len(rows), max(1, *map(len, rows))), np.int64)
    for padded, row in zip(ids, rows, strict=True):
        padded[: len(row)] = row
    return ids
