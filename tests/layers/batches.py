"""Random batches, weights and gradient checks for the layers' tests."""

import keras
import numpy as np
import pytest
import tensorflow as tf


def padded_batch(seed, features=5, time=7, dtype="float32"):
    """Padding on the right, on the left, nowhere, everywhere and scattered, with junk under it."""
    random = np.random.default_rng(seed)
    steps = np.arange(time)
    mask = np.array(
        [steps < time - 3, steps >= 2, steps >= 0, steps < 0, random.random(time) < 0.6, steps == 1]
    )
    inputs = random.normal(size=(*mask.shape, features))
    return np.where(mask[..., None], inputs, 50 * inputs).astype(dtype), mask


def pack(inputs, mask):
    return inputs[mask], mask.sum(axis=1).astype("int32")


def randomize(layer, seed=0):
    """Fresh biases are zero, which would hide a mistake in them."""
    random = np.random.default_rng(seed)
    for weight in layer.trainable_weights:
        weight.assign(random.normal(scale=0.5, size=weight.shape))
    return layer


def weighted_sum(outputs):
    """A loss to which each output contributes differently."""
    flat = tf.concat([tf.reshape(each, [-1]) for each in keras.tree.flatten(outputs)], 0)
    return tf.reduce_sum(flat * tf.sin(tf.cast(tf.range(tf.size(flat)), flat.dtype)))


def assert_gradients_match_differences(loss, variables, gradients):
    """Compares slopes along random directions, with central differences in float64."""
    random = np.random.default_rng(0)
    for variable, gradient in zip(variables, gradients, strict=True):
        start = variable.numpy()
        for direction in random.normal(size=(3, *start.shape)):
            ends = []
            for step in (1e-6, -1e-6):
                variable.assign(start + step * direction)
                ends.append(loss().numpy())
            slope = (ends[0] - ends[1]) / 2e-6
            assert slope == pytest.approx(np.sum(gradient * direction), rel=1e-5, abs=1e-7)
        variable.assign(start)
