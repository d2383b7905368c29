"""Trains `auto`'s network to give the teachers' sentence vectors and token states."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from bgru_caru.data.batches import batch_rows
from bgru_caru.data.ragged import Ragged
from bgru_caru.files import whole_file
from bgru_caru.layers.base import Tensor
from bgru_caru.layers.layout import Layout
from bgru_caru.layers.packing import DistinctWords
from bgru_caru.networks import build_network
from bgru_caru.networks.batching import read_in_turn
from bgru_caru.networks.optimizers import LazyAdam
from bgru_caru.networks.weights import arrays_of
from bgru_caru.pretrained.english import SENTENCE_KERNEL
from bgru_caru.pretrained.hub import SCALE
from bgru_caru.pretrained.source import principal_directions
from bgru_caru.runtime.defaults import PRETRAINED
from bgru_caru.runtime.settings import Settings
from pretraining.targets import STATE_STEP, Targets
from pretraining.variants import repeats

# The sentence vector's parts: MiniLM's components, e5's, and the opinion. Each has a weight in the
# loss, which is the share of its variance that is missed.
PARTS = {"minilm": (320, 1.0), "e5": (192, 0.6), "opinion": (1, 0.12)}
# The length of each of those in the vector that a probe reads. That has the pooled states too,
# which keep more of the word order.
_LENGTHS, _STATES_SCALE = (1.0, 0.7, 0.6), 0.54
_STATES_WEIGHT = 0.25
_BATCH_SIZE, _TABLE_RATE, _WARM_UP = 256, 0.4, 200
_HELD_OUT = 4_096
# Of the texts that have only an opinion, an epoch takes this share.
_OPINIONS_ALONE = 0.25
_SIZE = 0.5  # the root mean square of a target's values
# In settling, every few batches have some runs: one to three tokens, repeated. A state in the
# middle of one should be that of six tokens before.
_RUNS_EVERY, _RUNS, _RUN_LENGTH, _PERIOD, _STEADY = 4, 32, 42, 6, range(21, 27)
_RUNS_WEIGHT, _DECAY = 0.5, 0.3


class Stage(NamedTuple):
    """One rise and fall of the rate.

    Attributes:
        settles: Whether it also shrinks the recurrent kernels, and trains the states to come to
            rest. Left alone, they turn chaotic on a text such as "!!!!…". Rounding then changes
            its answer, and its gradient overflows.
    """

    epochs: int
    rate: float
    settles: bool


STAGES = {"learning": Stage(13, 4e-3, False), "settling": Stage(2, 1.5e-3, True)}


def half_whitened(vectors: np.ndarray, size: int) -> np.ndarray:
    """Their principal components, each over the root of its spread.

    A plain distance neglects the weak ones, which hold the small words: "who" against "where".
    """
    sample = vectors[:: len(vectors) // 100_000 + 1].astype(np.float32)
    mean = sample.mean(axis=0)
    directions = principal_directions(sample - mean, size)
    directions /= np.sqrt(((sample - mean) @ directions).std(axis=0))
    directions *= _SIZE / ((sample - mean) @ directions).std()
    blocks = np.array_split(vectors, len(vectors) // 50_000 + 1)
    return np.vstack([((own - mean) @ directions).astype(np.float16) for own in blocks])


def starting_table(targets: Targets) -> np.ndarray:
    """The words' vectors, joined with what each teacher makes of a word alone."""
    texts, table = targets.texts, targets.table
    alone = np.flatnonzero(texts.lengths[: len(targets.e5)] == 1)
    words, parts = texts.take(alone).values, [table / np.linalg.norm(table)]
    for vectors, weight in ((targets.minilm, 0.7), (targets.e5, 0.5)):
        own = half_whitened(vectors[alone], table.shape[1]).astype(np.float32)
        # An ending never stands alone, and gets what its vector would lead one to expect.
        every = table @ np.linalg.lstsq(table[words], own)[0]
        every[words] = own
        parts.append(every * weight / np.linalg.norm(every))
    joined = np.hstack(parts)
    joined = joined @ principal_directions(joined, table.shape[1])
    return np.asarray(joined * SCALE / joined.std(), np.float32)


def sentence_kernel(output: np.ndarray) -> np.ndarray:
    """From the output layer's kernel. Only its vectors' products count, so a square one will do."""
    sizes = np.array([size for size, _ in PARTS.values()])
    scales = np.repeat(np.divide(_LENGTHS, _SIZE * np.sqrt(sizes)), sizes)
    states = np.eye(len(output))[:, PRETRAINED["embedding_size"] :]
    wide = np.hstack([output * scales, _STATES_SCALE * states])
    directions, lengths, _ = np.linalg.svd(wide, full_matrices=False)
    return np.asarray(directions * lengths, np.float32)


class Student:
    def __init__(self, targets: Targets) -> None:
        self._targets = targets
        self._places = Ragged(np.arange(len(targets.values)), targets.lengths)
        self._vectors = [half_whitened(getattr(targets, n), PARTS[n][0]) for n in ("minilm", "e5")]
        sizes = [size for size, _ in PARTS.values()]
        settings = Settings.of(**PRETRAINED, dropout=0)
        self.network = network = build_network(settings, len(targets.words), sum(sizes))
        network.get_layer("embedding").set_weights([starting_table(targets)])

        def call(layer: keras.Layer, *args: Any, **kwargs: Any) -> Any:
            # With no dropout, a word needs projecting only once in a batch.
            if "training" in kwargs or isinstance(layer, DistinctWords):
                kwargs["training"] = not isinstance(layer, DistinctWords)
            outputs[layer.name] = layer(*args, **kwargs)
            return outputs[layer.name]

        outputs: dict[str, Tensor] = {}
        packed = keras.models.clone_model(
            network.packed(), clone_function=lambda layer: layer, call_function=call
        )
        start = keras.initializers.GlorotUniform(seed=0)
        states = keras.layers.Dense(
            targets.states.shape[1], kernel_initializer=start, name="states"
        )
        ends = [outputs["logits"], states(outputs["tokens"]), outputs["bgru"][0]]
        self._model = keras.Model(packed.inputs, ends)

    def train(self, stage: Stage, checkpoint: Path, say: Callable[[str], None]) -> None:
        """It goes on from the checkpoint's epoch."""
        steps = stage.epochs * len(self._batches(0))
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, steps - _WARM_UP, warmup_target=stage.rate, warmup_steps=_WARM_UP
        )
        optimizer = LazyAdam(rate, _TABLE_RATE, global_clipnorm=1.0)
        optimizer.build(self._model.trainable_weights)
        variables, done = [*self._model.weights, *optimizer.variables], 0
        if checkpoint.exists():
            *values, done = np.load(checkpoint).values()
            for variable, value in zip(variables, values, strict=True):
                variable.assign(value)
        learn, check = (tf.function(self._runner(own, stage)) for own in (optimizer, None))
        held_out = np.split(np.arange(_HELD_OUT), _HELD_OUT // _BATCH_SIZE)
        for epoch in range(int(done), stage.epochs):
            started = time.perf_counter()
            missed = learn(self._stream(self._batches(epoch), stage.settles, epoch))
            held = check(self._stream(held_out, stage.settles, epoch))
            with whole_file(checkpoint) as draft, draft.open("wb") as file:
                np.savez(file, *(each.numpy() for each in variables), epoch + 1)
            names = [*PARTS, "states", *["runs"] * stage.settles]
            figures = zip(names, missed.numpy(), held.numpy(), strict=False)
            say(
                f"Epoch {epoch + 1}, {time.perf_counter() - started:.0f} s. Missed, and held out: "
                + ", ".join(f"{name} {own:.3f} {other:.3f}" for name, own, other in figures)
            )

    def weights(self) -> dict[str, np.ndarray]:
        """Those that ship."""
        weights = arrays_of(self.network.weights)
        del weights["logits-bias"]  # A probe centres its vectors.
        weights[SENTENCE_KERNEL] = sentence_kernel(weights.pop("logits-kernel"))
        return weights

    def _runner(self, optimizer: Any, stage: Stage) -> Callable[[tf.data.Dataset], Tensor]:
        weights, bgru = self._model.trainable_weights, self.network.get_layer("bgru")
        shares = tf.constant(
            [*(weight for _, weight in PARTS.values()), _STATES_WEIGHT, _RUNS_WEIGHT]
        )
        cells = [each.cell for each in (bgru.forward_layer, bgru.backward_layer)]
        decayed = [kernel for cell in cells for kernel in cell.recurrent_kernels] * stage.settles

        def run(batches: tf.data.Dataset) -> Tensor:
            sums = tf.zeros([2, len(shares)])
            for batch in batches:
                with tf.GradientTape() as tape:
                    missed, counts = self._missed(*batch)
                    loss = tf.reduce_sum(shares * missed) / _BATCH_SIZE
                if optimizer is not None:
                    optimizer.apply(tape.gradient(loss, weights), weights)
                    for kernel in decayed:
                        kernel.assign(kernel * (1 - _DECAY * optimizer.learning_rate))
                sums += tf.stack([missed, counts])
            return sums[0] / sums[1]

        return run

    def _missed(
        self, ids: Tensor, lengths: Tensor, vectors: Tensor, known: Tensor, states: Tensor
    ) -> tuple[Tensor, Tensor]:
        """For each part, the states and the runs: the summed errors, and the texts in them."""
        own_vectors, own_states, h = self._model([ids, lengths], training=True)
        squares = tf.split(tf.square(own_vectors - vectors), [s for s, _ in PARTS.values()], axis=1)
        by_token = tf.square(own_states - tf.cast(states, tf.float32) * (STATE_STEP * _SIZE))
        layout = Layout.packed(lengths)
        by_text = layout.sum(tf.reduce_mean(by_token, axis=1))
        errors = [tf.reduce_mean(each, axis=1) for each in squares]
        errors.append(by_text / tf.cast(lengths, tf.float32))
        moves = tf.reduce_mean(tf.square(h - tf.roll(h, _PERIOD, axis=0)), axis=1)
        steady = (layout.positions >= _STEADY.start) & (layout.positions < _STEADY.stop)
        errors.append(tf.sqrt(layout.sum(tf.where(steady, moves, 0)) / len(_STEADY) + 1e-6))
        missed = tf.reduce_sum(tf.stack(errors, axis=1) * known, axis=0) / _SIZE**2
        return missed, tf.reduce_sum(known, axis=0)

    def _batches(self, epoch: int) -> list[np.ndarray]:
        texts, taught = self._targets.texts, len(self._targets.minilm)
        others = np.random.default_rng(epoch).permutation(np.arange(taught, len(texts)))
        rows = np.r_[np.arange(_HELD_OUT, taught), others[: int(_OPINIONS_ALONE * len(others))]]
        return [rows[own] for own in batch_rows(texts.lengths[rows], _BATCH_SIZE, 0, epoch)]

    def _stream(self, batches: list[np.ndarray], with_runs: bool, epoch: int) -> tf.data.Dataset:
        targets = self._targets

        def read(number: int) -> list[np.ndarray]:
            rows = batches[number]
            places, opinions = self._places.take(rows), targets.opinions[rows]
            # What a row lacks is filled in with anything, and has no weight.
            vectors = [own.take(rows, axis=0, mode="clip") for own in self._vectors]
            vectors.append(np.nan_to_num(opinions)[:, None] * _SIZE)
            minilm, e5 = (rows < len(own) for own in self._vectors)
            count = _RUNS * (with_runs and number % _RUNS_EVERY == 0)
            runs = repeats(
                len(targets.words), count, _RUN_LENGTH, np.random.default_rng([epoch, number])
            )
            known = np.stack([minilm, e5, ~np.isnan(opinions), minilm, 0 * minilm], axis=1)
            states = targets.states.take(places.values, axis=0, mode="clip")
            return [
                np.r_[targets.values[places.values], runs.values].astype(np.int32),
                np.r_[places.lengths, runs.lengths].astype(np.int32),
                np.pad(np.hstack(vectors, dtype=np.float32), [(0, count), (0, 0)]),
                np.r_[known, np.eye(known.shape[1])[[-1] * count]].astype(np.float32),
                np.pad(states, [(0, len(runs.values)), (0, 0)]),
            ]

        specs = [tf.TensorSpec([None], tf.int32)] * 2 + [
            tf.TensorSpec([None, self._model.outputs[0].shape[1]]),
            tf.TensorSpec([None, len(PARTS) + 2]),
            tf.TensorSpec([None, targets.states.shape[1]], tf.int8),
        ]
        return read_in_turn(read, len(batches), specs)
