"""The light runtime's one path from raw strings to answers."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from bgru_caru.data.ragged import Ragged
from bgru_caru.runtime.answers import Answers
from bgru_caru.runtime.model import Model
from bgru_caru.runtime.network import Network
from bgru_caru.runtime.novelty import STRANGENESS, text_strangeness
from bgru_caru.runtime.reader import Reader
from bgru_caru.runtime.sessions import cores
from bgru_caru.runtime.text_rules import END
from bgru_caru.runtime.tokenizer import Tokenizer
from bgru_caru.runtime.vocabulary import Vocabulary
from bgru_caru.runtime.wide import WidePath

# The points at which an explanation takes the gradient.
STEPS = 8
# A thread takes so many characters at a time: enough for efficient products, and little memory.
_LEAST_SHARE, _MOST_SHARE = 4_000, 120_000
# Even an empty text takes time and memory.
_CHARACTERS_OF_A_TEXT = 25
# Beyond this, they would only wait for Python's lock.
_MOST_THREADS = 8
# Fewer would leave a core idle at the end, and more would make small batches.
_PARTS_FOR_A_THREAD = 4
_EXPLAINED_SHARE = 20_000


class Attribution(NamedTuple):
    """One text's tokens, with what each adds to a label's calibrated log-odds."""

    tokens: list[str]
    weights: np.ndarray
    attention: np.ndarray | None


class Predictor:
    """It is safe in threads, and after a fork. A call uses so many `threads`, or else the cores."""

    def __init__(self, model: Model, threads: int | None = None) -> None:
        self.threads = threads
        self.model, settings = model, model.manifest.settings
        self.tokenizer = Tokenizer(model.rules, settings.reads_sentences)
        self._vocabulary = Vocabulary(model.words)
        self._wide = WidePath(model.weights) if settings.ngrams else None
        self._reader = Reader(self.tokenizer, self._vocabulary, self._wide)
        self._network = Network(settings, model.graphs, model.weights)
        self._strangeness = model.weights.get(STRANGENESS, np.zeros(len(model.words), np.float32))

    def answer(self, texts: Sequence[str]) -> Answers:
        (logits, strangeness), manifest = self._shared_out(texts), self.model.manifest
        return manifest.calibration.answers(logits, manifest.labels, manifest.task, strangeness)

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        """Before calibration."""
        return self._shared_out(texts)[0]

    def _shared_out(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """`_run`, with many texts shared out among the cores by their lengths."""
        if len(texts) == 1:
            return self._run(texts)
        logits = np.empty((len(texts), len(self.model.manifest.labels)), np.float32)
        strangeness = np.empty(len(texts), np.float32)
        sizes = np.fromiter(map(len, texts), int, len(texts)) + _CHARACTERS_OF_A_TEXT
        order, threads = np.argsort(-sizes), self.threads or min(cores(), _MOST_THREADS)
        count = threads * _PARTS_FOR_A_THREAD if threads > 1 else 1
        parts = _parts(order, sizes, np.clip(sizes.sum() / count, _LEAST_SHARE, _MOST_SHARE))
        if threads == 1 or len(parts) < 2:
            for rows in parts:
                logits[rows], strangeness[rows] = self._run([texts[row] for row in rows.tolist()])
            return logits, strangeness

        def finish(rows: np.ndarray, ids: Ragged, task: Future[np.ndarray], product: Any) -> None:
            own = self._network.logits(ids) if task.cancel() else task.result()
            logits[rows] = self._wide.join(own, product) if self._wide else own

        # Threads that all read would only pass Python's lock about. So this one reads, and the
        # others run the network, which it helps with whenever they are behind. They last only for
        # the call, so a fork finds none.
        waiting: list[tuple[np.ndarray, Ragged, Future[np.ndarray], Any]] = []
        with ThreadPoolExecutor(threads - 1) as pool:
            for rows in parts:
                ids, *ngrams = self._reader.read([texts[row] for row in rows.tolist()])
                task = pool.submit(self._network.logits, ids)
                waiting.append((rows, ids, task, self._wide and self._wide.product(*ngrams)))
                strangeness[rows] = text_strangeness(self._strangeness, ids)
                if len(waiting) > count:
                    finish(*waiting.pop(0 if waiting[0][2].done() else -1))
            for each in reversed(waiting):
                finish(*each)
        return logits, strangeness

    def unknown_shares(self, texts: Sequence[str]) -> np.ndarray:
        """The share of each text's words that it doesn't know, or reads as subwords."""
        return self._reader.unknown_shares(texts)

    def attribute(self, texts: Sequence[str], columns: np.ndarray) -> Iterator[Attribution]:
        """How much each word speaks for or against a label, which is given by number for each text.

        That is the integrated gradient (Sundararajan, Taly and Yan, 2017) of the label's log-odds,
        as all the word vectors grow from zero to their size, and any wide path's features with
        them. A text's weights add up, nearly, to what its words did to the log-odds. The cost is a
        fixed number of passes, however long the text.
        """
        sizes = np.fromiter(map(len, texts), int, len(texts)) + _CHARACTERS_OF_A_TEXT
        for rows in _parts(np.arange(len(texts)), sizes, _EXPLAINED_SHARE):
            yield from self._attribute([texts[row] for row in rows.tolist()], columns[rows])

    def _run(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each text's logits, and its strangeness."""
        ids, *ngrams = self._reader.read(texts)
        logits = self._network.logits(ids)
        if self._wide:
            logits = self._wide.join(logits, self._wide.product(*ngrams))
        return logits, text_strangeness(self._strangeness, ids)

    def _attribute(self, texts: Sequence[str], columns: np.ndarray) -> Iterator[Attribution]:
        (ids, *ngrams), wide, manifest = self._reader.read(texts), self._wide, self.model.manifest
        tokens = [[each for each in own if each != END] for own in self.tokenizer.split(texts)]
        words, counts = [word for own in tokens for word in own], np.array(list(map(len, tokens)))
        subwords = np.array([len(self._vocabulary.spell(word)[0]) for word in words], int)
        product = wide.product(*ngrams) if wide else np.zeros(1)
        weights, all_slopes = np.zeros(len(words)), np.zeros((len(texts), len(manifest.labels)))
        for scale in ((step + 0.5) / STEPS for step in range(STEPS)):
            scaled = self._network.scaled(ids, scale)
            logits = wide.join(scaled.logits, product * scale) if wide else scaled.logits
            slopes = manifest.task.log_odds_slopes(logits, columns)
            gradient, _ = scaled.gradient(slopes * wide.network_weight if wide else slopes)
            weights += Ragged(gradient, subwords).reduce(gradient)
            all_slopes += slopes
        if wide:
            weights += wide.word_shares(words, counts, all_slopes)
        weights /= STEPS * manifest.calibration.temperature
        ends = np.cumsum(counts)[:-1]
        alphas: Sequence[np.ndarray | None] = [None] * len(texts)
        if not manifest.settings.reads_sentences:
            _, alpha = self._network.scaled(ids, 1).gradient(all_slopes)
            assert alpha is not None
            alphas = np.split(Ragged(alpha, subwords).reduce(alpha), ends)
        return map(Attribution, tokens, np.split(weights, ends), alphas, strict=True)


def _parts(rows: np.ndarray, sizes: np.ndarray, share: float) -> list[np.ndarray]:
    """The rows in their order, cut wherever their sizes have added up to another share."""
    numbers = (np.cumsum(sizes[rows]) - sizes[rows]) // share
    return np.split(rows, np.flatnonzero(np.diff(numbers)) + 1) if len(rows) else []
