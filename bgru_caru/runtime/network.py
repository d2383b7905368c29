"""Runs a network's ONNX graphs: from token ids to logits, and back to each token's part in them."""

import itertools
import os
import threading
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from bgru_caru.data.ragged import Ragged
from bgru_caru.runtime.compact import EMBEDDINGS
from bgru_caru.runtime.sessions import Sessions, cores
from bgru_caru.runtime.settings import Settings
from bgru_caru.runtime.vocabulary import PADDING, SENTENCE_END

PROJECTION_BYTES = 64_000_000
# The graph for one sequence takes time with the square of its tokens.
_MOST_ALONE = 600
# A batch is at most so many rows, and so many places with its padding, which fit the CPU's cache.
_MOST_ROWS, _MOST_PLACES = 96, {"sequences": 16_000, "documents": 96}
# A batch ends once its padding costs as much as another batch would: that of so many rows.
_ROWS_FOR_A_BATCH = 8
# From here, one direction's recurrent weights outgrow a core's cache, and two cores do better.
_UNITS_FOR_TWO_CORES = 280


class _Cut(NamedTuple):
    """Some lists, each cut into parts that lie one after another."""

    lengths: np.ndarray  # each part's
    counts: np.ndarray  # each list's parts

    @classmethod
    def of(cls, lengths: np.ndarray, most: int | None) -> _Cut:
        """An empty list is one empty part."""
        if most is None or lengths.max(initial=0) <= most:
            return cls(lengths, np.ones(len(lengths), int))
        counts = np.maximum(-(-lengths // most), 1)
        parts = Ragged(np.empty(counts.sum()), counts)
        return cls(np.minimum(parts.spread(lengths) - parts.positions() * most, most), counts)

    def mean(self, rows: np.ndarray) -> np.ndarray:
        """Of each list's parts, by their lengths."""
        if len(self.lengths) == len(self.counts):
            return rows
        return np.add.reduceat(rows * self.shares(), np.cumsum(self.counts) - self.counts)

    def shares(self) -> np.ndarray:
        parts = Ragged(np.maximum(self.lengths, 1), self.counts)
        return (parts.values / parts.spread(parts.reduce(parts.values))).astype("f")[:, None]


class Network:
    """A BGRU network reads a text whole, or in pieces. A CARU one reads it by sentences."""

    def __init__(
        self, settings: Settings, graphs: Mapping[str, bytes], weights: Mapping[str, np.ndarray]
    ) -> None:
        paired = ["sequence"] * (settings.units >= _UNITS_FOR_TWO_CORES and cores() > 1)
        self._sessions, self._vectors = Sessions(graphs, weights, paired), weights[EMBEDDINGS]
        self._sentences, self._units = settings.reads_sentences, settings.units
        in_pieces = self._sentences or settings.architecture == "bgru_att_pool"
        self._most_tokens = settings.max_length if in_pieces else None
        self._most_sentences = settings.pool_size[0]
        self._projections = _Projections(self._sessions, self._vectors, 0)

    def logits(self, ids: Ragged) -> np.ndarray:
        tokens, cut = self._sequences(ids)
        alone = len(cut.lengths) == 1 and 0 < len(tokens) <= _MOST_ALONE
        if alone and "sequence" in self._sessions:
            return self._sessions.run("sequence", self._projected(tokens))[0]
        inputs = self._projected(_with_spare(tokens))
        return self._finish(self._forward("sequences", cut.lengths, inputs), cut)

    def scaled(self, ids: Ragged, scale: float) -> Scaled:
        return Scaled(self, ids, scale)

    def _projected(self, tokens: np.ndarray) -> dict[str, np.ndarray]:
        while (inputs := self._projections.inputs(tokens)) is None:
            self._projections = _Projections(self._sessions, self._vectors, len(np.unique(tokens)))
        return inputs

    def _sequences(self, ids: Ragged) -> tuple[np.ndarray, _Cut]:
        """The tokens that the recurrence reads, and how each text's are cut."""
        if not self._sentences:
            return ids.values, _Cut.of(ids.lengths, self._most_tokens)
        is_word, texts = ids.values != SENTENCE_END, ids.owners()
        # This goes up at each end mark and each new text, so a sentence is a run of one value.
        runs = (np.cumsum(~is_word) + texts)[is_word]
        starts = np.flatnonzero(np.diff(runs, prepend=-1))
        cut = _Cut.of(np.diff(starts, append=len(runs)), self._most_tokens)
        counts = np.bincount(texts[is_word][starts], cut.counts, len(ids)).astype(int)
        return ids.values[is_word], _Cut(cut.lengths, counts)

    def _finish(self, outputs: np.ndarray, cut: _Cut) -> np.ndarray:
        if not self._sentences:
            return cut.mean(outputs)
        windows = _Cut.of(cut.counts, self._most_sentences)
        inputs = self._document_inputs(outputs, cut.counts)
        return windows.mean(self._forward("documents", windows.lengths, inputs))

    def _document_inputs(self, states: np.ndarray, counts: np.ndarray) -> dict[str, np.ndarray]:
        """Beyond its own text, a convolution sees row 0, which is zeros."""
        neighbours = np.arange(len(states) + 1)[:, None] + np.arange(3)
        ends = np.cumsum(counts)
        neighbours[ends - counts, 0] = neighbours[ends - 1, 2] = neighbours[-1] = 0
        table = np.concatenate([np.zeros((1, self._units), "f"), states.reshape(-1, self._units)])
        return {"states": table, "neighbours": neighbours}

    def _forward(self, graph: str, lengths: np.ndarray, inputs: Mapping[str, Any]) -> np.ndarray:
        parts = [
            (rows, self._sessions.run(graph, {**inputs, **batch})[0])
            for rows, batch in batches(lengths, graph)
        ]
        if len(lengths) < 2:
            return parts[0][1] if parts else np.zeros((0, self._units), "f")
        rows, outputs = map(np.concatenate, zip(*parts, strict=True))
        return outputs[rows.argsort()]


class Scaled:
    """A network's work on some texts, with all of their word vectors scaled."""

    def __init__(self, network: Network, ids: Ragged, scale: float) -> None:
        self._network, self._ids = network, ids
        tokens, self._cut = network._sequences(ids)
        tokens = _with_spare(tokens)
        words, rows = np.unique(tokens, return_inverse=True)
        tables = network._sessions.run("projection", {"vectors": network._vectors[words] * scale})
        inputs = {"rows": rows, **_named(tables)}
        self._outputs = network._forward("sequences", self._cut.lengths, inputs)
        self._inputs = {
            "vectors": network._vectors[tokens],
            "scales": np.full((len(tokens), 1), scale, "f"),
        }
        self.logits = network._finish(self._outputs, self._cut)

    def gradient(self, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Of `logits` · `slopes`, by each token's scale; and each token's share of the attention.

        The ends of sentences are left out. A long text's pieces count by length, as in its logits.
        """
        network, cut, run = self._network, self._cut, self._network._sessions.run
        if network._sentences:
            windows = _Cut.of(cut.counts, network._most_sentences)
            inputs = network._document_inputs(self._outputs, cut.counts)
            slopes, total = _by_part(slopes, windows), np.zeros_like(inputs["states"])
            for rows, batch in batches(windows.lengths, "documents"):
                total += run("documents_gradient", {**inputs, **batch, "slopes": slopes[rows]})[0]
            slopes = total[1:]
        else:
            slopes = _by_part(slopes, cut)
        total, attention = np.zeros((2, len(self._inputs["scales"])), "f")
        places = Ragged(np.arange(cut.lengths.sum()), cut.lengths)
        for rows, batch in batches(cut.lengths, "sequences"):
            inputs = {**self._inputs, **batch, "slopes": slopes[rows]}
            gradient, *alphas = run("sequences_gradient", inputs)
            total += gradient[:, 0]
            for alpha in alphas:
                real = np.arange(alpha.shape[1]) < batch["lengths"][:, None]
                attention[places.take(rows).values] = (alpha * cut.shares()[rows])[real]
        return total[:-1], None if network._sentences else attention[:-1]


class _Projections:
    """The input projections of the words met so far. A row that is filled never changes."""

    def __init__(self, sessions: Sessions, vectors: np.ndarray, least: int) -> None:
        self._sessions, self._vectors, self._least = sessions, vectors, least
        self._rows = np.full(len(vectors), -1)
        self._tables: dict[str, np.ndarray] = {}
        self._filled, self._lock, self._process = 0, threading.Lock(), os.getpid()

    def inputs(self, tokens: np.ndarray) -> dict[str, np.ndarray] | None:
        """None if they don't fit, or if a fork may have left the lock taken."""
        if (rows := self._rows.take(tokens)).min() < 0:
            if self._process != os.getpid() or not self._add(list(set(tokens[rows < 0].tolist()))):
                return None
            rows = self._rows.take(tokens)
        return {"rows": rows, **self._tables}

    def _add(self, words: list[int]) -> bool:
        projected = self._sessions.run("projection", {"vectors": self._vectors.take(words, 0)})
        with self._lock:
            if not self._tables:
                size = max(PROJECTION_BYTES // sum(own[0].nbytes for own in projected), self._least)
                self._tables = _named([np.empty((size, own.shape[1]), "f") for own in projected])
            start, end = self._filled, self._filled + len(words)
            if end > len(self._tables["table_0"]):
                return False
            for table, own in zip(self._tables.values(), projected, strict=True):
                table[start:end] = own
            self._rows[words], self._filled = np.arange(start, end), end
        return True


def batches(lengths: np.ndarray, graph: str) -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
    """The rows of similar length that go together, with their `starts` and `lengths`."""
    starts, order = lengths.cumsum() - lengths, (-lengths).argsort()
    edges: list[int] = []
    longest = padding = 0
    for i, length in enumerate(lengths[order].tolist()):
        rows, padding = i - (edges[-1] if edges else 0), padding + longest - length
        full = rows == _MOST_ROWS or (rows + 1) * longest > _MOST_PLACES[graph]
        if not edges or full or padding > _ROWS_FOR_A_BATCH * length:
            edges.append(i)
            longest, padding = length, 0
    for first, end in itertools.pairwise([*edges, len(order)]):
        own = order[first:end]
        yield own, {"starts": starts[own], "lengths": lengths[own]}


def _with_spare(tokens: np.ndarray) -> np.ndarray:
    """An empty sequence reads one token that doesn't count, which at the end must be there."""
    return np.concatenate([tokens, np.array([PADDING], tokens.dtype)])


def _by_part(slopes: np.ndarray, cut: _Cut) -> np.ndarray:
    return slopes.astype("f").repeat(cut.counts, axis=0) * cut.shares()


def _named(tables: list[np.ndarray]) -> dict[str, np.ndarray]:
    return {f"table_{i}": table for i, table in enumerate(tables)}
