"""What is fitted on a fold's training rows, and gives logits for its held-out ones."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import tensorflow as tf

from bgru_caru.data.folds import Fold
from bgru_caru.data.ragged import Ragged
from bgru_caru.data.splits import sample_rows
from bgru_caru.layers.base import Tensor
from bgru_caru.networks import Network, build_network
from bgru_caru.networks.gradient_registry import gradients_owned_by
from bgru_caru.networks.weights import arrays_of, assign
from bgru_caru.runtime.compact import rounded
from bgru_caru.runtime.settings import Settings
from bgru_caru.runtime.vocabulary import RESERVED
from bgru_caru.training import linear
from bgru_caru.training.checkpoints import Checkpoint, checkpoint_file
from bgru_caru.training.corpus import Corpus, TokenIds
from bgru_caru.training.epochs import Trained, Validated, run_epochs
from bgru_caru.training.linear import Linear, Ngrams
from bgru_caru.training.privacy import Witnesses
from bgru_caru.training.progress import Progress
from bgru_caru.training.rows import TrainingRows
from bgru_caru.training.stopping import History, tally
from bgru_caru.training.trainer import Trainer, TrainingData

_TOKENS = 10_000


@dataclass(frozen=True)
class Svms:
    ngrams: Ngrams
    models: list[Linear]
    share: float  # of the rows that they learned from

    @classmethod
    def fit(
        cls, corpus: Corpus, rows: TrainingRows, fold: Fold, naive_bayes: bool, advance: Any
    ) -> Svms:
        train, labels = rows.examples.take(fold.train), len(rows.classes)
        size, own = sum(map(len, train.texts)), fold.train
        share = min(linear.MOST_SAMPLED_CHARACTERS / max(size, 1), 1)
        if share < 1:
            own = own[sample_rows(train, max(int(share * len(own)), labels + 1), seed=0)]
        seen = Witnesses(corpus, own, rows.kinships)
        ngrams = Ngrams.of(corpus, seen, labels, size <= linear.MOST_CHARACTERS)
        x = scipy.sparse.vstack([*ngrams.features(corpus, own)], dtype=float)
        targets, weights = rows.targets[own], rows.weights[own]
        return cls(
            ngrams, linear.fit_svms(x, targets, weights, labels, naive_bayes, advance), share
        )

    def logits(self, corpus: Corpus, rows: np.ndarray) -> np.ndarray:
        return self.ngrams.logits(corpus, rows, self.models)


class Forward:
    """Runs a model of `[ids, lengths]` on some rows. It is traced once."""

    def __init__(self, packed: Any) -> None:
        @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)] * 2, autograph=False)
        def forward(ids: Tensor, lengths: Tensor) -> Tensor:
            with gradients_owned_by(packed):
                return packed([ids, lengths], training=False)

        self._forward, self._width = forward.get_concrete_function(), packed.output.shape[1]

    def __call__(self, ids: TokenIds, rows: np.ndarray) -> np.ndarray:
        parts = [np.zeros((0, self._width), np.float32)]
        for own, _ in ids.tokens.chunks(rows, _TOKENS):
            if len(own):
                packed = ids.packed(own)
                inputs = (tf.constant(each, tf.int32) for each in (packed.values, packed.lengths))
                parts.append(self._forward(*inputs).numpy())
        return np.concatenate(parts)


class Networks:
    """Trains copies of a network, which have only the vectors that the corpus uses.

    One copy trains, on any devices and in any precision. Another, which stays plain, gives logits.
    """

    def __init__(
        self,
        network: Network,
        settings: Settings,
        corpus: Corpus,
        spellings: Ragged,
        rows: TrainingRows,
        progress: Progress,
        run_dir: Path | None,
        strategy: Any,
    ) -> None:
        self._network, self._settings = network, settings
        self._rows, self._progress = rows, progress
        self._used = np.union1d(spellings.values, range(len(RESERVED)))
        ids = np.searchsorted(self._used, spellings.values).astype(np.int32)
        self._ids = TokenIds(corpus.tokens, Ragged(ids, spellings.lengths))
        self._table = [each.name for each in network.weights].index("embeddings")
        start = network.get_weights()
        start[self._table] = start[self._table][self._used]

        sizes, targets = (len(self._used), len(rows.classes)), rows.targets_for(rows.splits.final)
        weights = np.r_[rows.weights, np.ones(len(targets) - len(rows.weights))]
        build = functools.partial(build_network, settings, *sizes, soft=bool(rows.soft))
        examples = TrainingData(self._ids, targets, weights)
        self._trainer = trainer = Trainer(build, examples, settings, strategy)
        trainer.network.set_weights(trainer.from_chief(start))
        self._start = [each.numpy() for each in trainer.variables]
        self._plain = build_network(replace(settings, precision="float32"), *sizes)
        self._forward = Forward(self._plain.packed())

        folds = [rows.splits.final, *rows.splits.folds]
        data = [corpus.tokens.values, corpus.tokens.lengths, ids, spellings.lengths, targets]
        data += [weights, *rows.kinships, *start, *(part for fold in folds for part in fold)]
        path = run_dir and checkpoint_file(run_dir, settings, data)
        self.checkpoint = Checkpoint(path, trainer.from_chief)

    def train(
        self,
        folds: Sequence[Fold],
        counts: Sequence[np.ndarray],
        outputs: Sequence[Linear],
        like: History | None = None,
    ) -> Trained:
        """Logits are `[variants, rows, labels]`. A cross-fit's second is with rounded weights.

        Args:
            counts: For each fold, the `shared_counts` of the ids.
            outputs: For each fold, the output layer to start from; or none, for the network's own.
        """
        rows, progress = self._rows, self._progress
        private = [(own[self._used] == 0) & (self._used >= len(RESERVED)) for own in counts]
        says = list(map(rows.say_of, folds))

        def validate(number: int, weights: list[np.ndarray]) -> Validated:
            # A vector that had moved would show that some text had its word.
            table, own, held = self._table, private[number], folds[number].held_out
            weights[table][own] = self._start[table][own]
            self._plain.set_weights(weights)
            logits = [self._forward(self._ids, held)]
            if len(folds) > 1:
                assign(self._plain.weights, rounded(arrays_of(self._plain.weights)))
                logits.append(self._forward(self._ids, held))
            sums = tally(rows.task, logits[0], rows.targets[held], says[number])
            return Validated(weights, np.stack(logits), sums)

        if like:  # Its curves would be drawn over those of the folds.
            progress = replace(progress, log_dir=None)
        trainer, parts = self._trainer, list(map(rows.learned, folds))
        trainer.data = trainer.data._replace(targets=rows.targets_for(folds[0]))
        starts = list(map(self._start_with, outputs)) or [self._start] * len(folds)
        return run_epochs(trainer, starts, parts, validate, self.checkpoint, progress, like)

    def ship(self, weights: list[np.ndarray]) -> None:
        """Gives them to the network that has all the vectors."""
        network, weights = self._network, list(weights)
        table = network.weights[self._table].numpy()
        table[self._used], weights[self._table] = weights[self._table], table
        network.set_weights(weights)

    def _start_with(self, output: Linear) -> list[np.ndarray]:
        start, paths = list(self._start), [each.path for each in self._trainer.variables]
        for name, value in zip(output._fields, self._trainer.from_chief(output), strict=True):
            start[paths.index(f"logits/{name}")] = value
        return start
