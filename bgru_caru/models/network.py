"""The Keras model that every builder returns."""

from typing import Any

import keras
import tensorflow as tf

from bgru_caru.layers.base import Tensor, serializable
from bgru_caru.layers.compiled_recurrence import compiling
from bgru_caru.models.adadelta import Adadelta, sum_repeated_rows
from bgru_caru.models.gradient_registry import gradients_owned_by


@serializable
class Network(keras.Model):
    """A functional model on padded token ids, with the train step that all training goes through.

    Its first layer, `pack`, drops the padding, so all later work follows the real tokens.
    """

    xla = "auto"  # as in `Settings`

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)

    def packed(self) -> keras.Model:
        """The same layers and weights from `[ids, lengths]`, never padded, to the logits."""
        logits = self.get_layer("probabilities").input
        return keras.Model(self.get_layer("pack").output, logits, name=self.name)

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
        self._seed_layers()
        with gradients_owned_by(self), compiling(bool(xla)):
            with tf.GradientTape() as tape:
                predictions = self(x, training=True)
                loss = self.compute_loss(x, y, predictions, sample_weight, training=True)
                scaled_loss = self.optimizer.scale_loss(loss)
            gradients = tape.gradient(scaled_loss, self.trainable_weights)
        if not isinstance(self.optimizer, Adadelta):  # Ours does this itself.
            gradients = list(map(sum_repeated_rows, gradients))
        self.optimizer.apply(gradients, self.trainable_weights)
        return loss, predictions

    def _seed_layers(self) -> None:
        """Makes all random draws a function of the seed, the replica and the step."""
        step = tf.cast(tf.convert_to_tensor(self.optimizer.iterations), tf.int64)
        replica = tf.cast(tf.distribute.get_replica_context().replica_id_in_sync_group, tf.int64)
        for layer in self.layers:
            if hasattr(layer, "seed_generator") and layer.seed is not None:
                state = layer.seed_generator.state
                state.assign(tf.cast(tf.stack([layer.seed + replica, step]), state.dtype))
