"""The Keras model that every builder returns."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from bgru_caru.layers import BidirectionalTextUnitGRU
from bgru_caru.layers.base import Tensor, serializable
from bgru_caru.layers.compiled_recurrence import compiling
from bgru_caru.layers.embedding import changing_vectors
from bgru_caru.layers.layout import Layout
from bgru_caru.networks.batching import are_arrays, array_batches, ordered_batches
from bgru_caru.networks.gradient_registry import gradients_owned_by
from bgru_caru.networks.optimizers import (
    SparseUpdates,
    add_gradients,
    sum_repeated_rows,
)
from bgru_caru.runtime.vocabulary import SENTENCE_END


@serializable
class Network(keras.Model):
    """A functional model on padded token ids, with the train step that all training goes through.

    Its first layer, `pack`, drops the padding, so all later work follows the real tokens.
    """

    xla = "auto"  # as in `Settings`

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Keras loads a subclass as a functional model only if it has this very signature.
        super().__init__(*args, **kwargs)

    def packed(self) -> keras.Model:
        """The same layers and weights from `[ids, lengths]`, never padded, to the logits."""
        logits = self.layers[-1].input
        return keras.Model(self.get_layer("pack").output, logits, name=self.name)

    def pooled(self) -> keras.Model:
        """As `packed`, but only as far as the features that the output layer reads."""
        features = self.get_layer("output_dropout").input
        return keras.Model(self.get_layer("pack").output, features, name=self.name)

    def fit(self, *args: Any, **kwargs: Any) -> Any:
        """Keras's. It shuffles NumPy arrays of ids into batches of similar length."""
        bound = inspect.signature(super().fit).bind(*args, **kwargs)
        bound.apply_defaults()
        given = dict(bound.arguments)
        arrays = [given[name] for name in ("x", "y", "sample_weight") if given[name] is not None]
        if given["shuffle"] is not True or len(arrays) < 2 or not are_arrays(arrays):
            return super().fit(**given)
        if given["validation_split"] and given["validation_data"] is None:
            end = int(len(arrays[0]) * (1 - given["validation_split"]))
            given["validation_data"] = tuple(each[end:] for each in arrays)
            arrays = [each[:end] for each in arrays]
        size = given["batch_size"] or 32
        seed = self.get_layer("output_dropout").seed
        given |= {"y": None, "sample_weight": None, "batch_size": None, "shuffle": False}
        given["x"] = array_batches(arrays, size, seed, int(self.optimizer.iterations.numpy()))
        given["validation_batch_size"] = size = given["validation_batch_size"] or size
        if are_arrays(given["validation_data"]):
            given["validation_data"] = ordered_batches(given["validation_data"], size)
        return super().fit(**given | {"validation_split": 0})

    def predict(self, x: Any, batch_size: int | None = None, *args: Any, **kwargs: Any) -> Any:
        """Keras's, without the wait for tf.data's tuner that ends a pass over an array."""
        if are_arrays([x]):
            x, batch_size = ordered_batches([x], batch_size or 32), None
        return super().predict(x, batch_size, *args, **kwargs)

    def train_step(self, data: Any) -> dict[str, Tensor]:
        x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        loss, predictions = self.learn(x, y, sample_weight)
        replicas = tf.distribute.get_strategy().num_replicas_in_sync
        tracker = next(metric for metric in self.metrics if metric.name == "loss")
        tracker.update_state(loss * replicas, sample_weight=tf.shape(predictions)[0])
        return self.compute_metrics(x, y, predictions, sample_weight)

    def learn(self, x: Any, y: Tensor, sample_weight: Tensor = None) -> tuple[Tensor, Tensor]:
        """Takes one step. Returns this replica's part of the loss, and its predictions."""
        xla = self.xla == "on" or (self.xla == "auto" and tf.config.list_logical_devices("GPU"))
        loss_of = functools.partial(self.compute_loss, x, y, sample_weight=sample_weight)
        self._seed_layers()
        with gradients_owned_by(self), compiling(bool(xla)):
            if self.get_layer("embedding").adversarial:
                loss, predictions, gradients = self._with_adversary(x, loss_of)
            else:
                with tf.GradientTape() as tape:
                    predictions = self(x, training=True) if xla else self._side_by_side(x)
                    scaled_loss = self.optimizer.scale_loss(loss := loss_of(predictions))
                gradients = tape.gradient(scaled_loss, self.trainable_weights)
        if not isinstance(self.optimizer, SparseUpdates):  # Ours do this themselves.
            gradients = list(map(sum_repeated_rows, gradients))
        self.optimizer.apply(gradients, self.trainable_weights)
        return loss, predictions

    def _with_adversary(
        self, x: Tensor, loss_of: Callable[[Tensor], Tensor]
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """The gradients are the mean of two passes: as it is, and with the word vectors pushed."""
        [x] = keras.tree.flatten(x)

        def half_step(push: Tensor) -> tuple[Tensor, Tensor, list[Tensor], Tensor]:
            seen: list[Tensor] = []

            def pushed(vectors: Tensor) -> Tensor:
                tape.watch(vectors)  # The table may be frozen.
                seen.append(vectors)
                return vectors + push

            with tf.GradientTape() as tape, changing_vectors(pushed):
                predictions = self(x, training=True)
                half = self.optimizer.scale_loss(loss := loss_of(predictions)) / 2
            slope, *gradients = tape.gradient(half, [*seen, *self.trainable_weights])
            return loss, predictions, gradients, worst_push(self, x, seen[0], slope)

        loss, predictions, first, push = half_step(0.0)
        self._seed_layers()  # The push was found with these dropout masks.
        both = zip(first, half_step(push)[2], strict=True)
        return loss, predictions, [add_gradients(*pair) for pair in both]

    def _side_by_side(self, x: Tensor) -> Tensor:
        """Runs the batch's halves as separate streams, unless the network has two already.

        A recurrence's ops are too small to share between cores, but two loops can have one each.
        """
        if any(isinstance(layer, BidirectionalTextUnitGRU) for layer in self.layers):
            return self(x, training=True)
        output = self.layers[-1]
        to_logits = keras.Model(self.input, output.input)
        [x] = keras.tree.flatten(x)
        # Every other row, because a batch may be sorted by length.
        halves = [tf.range(tf.shape(x)[0])[start::2] for start in range(2)]
        logits = [to_logits(tf.gather(x, rows), training=True) for rows in halves]
        return output(tf.dynamic_stitch(halves, logits))

    def _seed_layers(self) -> None:
        """Makes all random draws a function of the seed, the replica and the step."""
        step = tf.cast(tf.convert_to_tensor(self.optimizer.iterations), tf.int64)
        replica = tf.cast(tf.distribute.get_replica_context().replica_id_in_sync_group, tf.int64)
        for layer in self.layers:
            if hasattr(layer, "seed_generator") and layer.seed is not None:
                state = layer.seed_generator.state
                state.assign(tf.cast(tf.stack([layer.seed + replica, step]), state.dtype))


def worst_push(network: keras.Model, x: Tensor, vectors: Tensor, gradient: Tensor) -> Tensor:
    """The move that raises each text's loss most, of a set share of a vector's length."""
    ids, lengths = network.get_layer("pack")(x)
    texts = Layout.packed(lengths)
    if any(layer.name == "sentences" for layer in network.layers):  # Their ends have no vectors.
        texts = Layout.packed(texts.sum(tf.cast(ids != SENTENCE_END, tf.int32)))
    gradient = tf.convert_to_tensor(gradient)
    slopes, sizes = (texts.sum(tf.reduce_sum(each * each, axis=1)) for each in (gradient, vectors))
    sizes /= tf.cast(tf.maximum(texts.lengths, 1), sizes.dtype)
    strength = network.get_layer("embedding").adversarial
    scales = strength * tf.sqrt(sizes) * tf.math.rsqrt(slopes + 1e-30)
    return gradient * tf.gather(scales, texts.sequences)[:, None]
