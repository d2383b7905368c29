"""Random batches and weights for the layers' tests."""

import numpy as np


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
