"""The base of the layers that take either a padded batch or a packed one."""

from typing import Any

import keras
from keras import ops

from bgru_caru.layers.base import Shape, Tensor


class SequenceLayer(keras.layers.Layer):
    """Takes `[batch, time, features]` with a mask, or `[tokens, features]` with `lengths`."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True

    def is_packed(self, inputs: Tensor, lengths: Tensor) -> bool:
        if len(inputs.shape) != (3 if lengths is None else 2):
            raise ValueError(
                f"{self.name} takes [batch, time, features], or [tokens, features] with "
                f"`lengths`. Received: shape {tuple(inputs.shape)}, lengths={lengths}"
            )
        return lengths is not None

    def compute_output_spec(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        # Refuses a wrong rank where the model is put together, not at its first batch.
        self.is_packed(keras.tree.flatten(inputs)[0], kwargs.get("lengths"))
        return super().compute_output_spec(inputs, *args, **kwargs)

    @staticmethod
    def token_shape(input_shape: Shape, *features: int) -> Shape:
        """The shape of an output that has `features` for each token."""
        tokens = input_shape[:2] if len(input_shape) == 3 else (None,)
        return (*tokens, *features)


def first_mask(mask: Tensor) -> Tensor:
    """Keras gives a list of masks for a list of inputs; ours all mask the same tokens."""
    return next((each for each in keras.tree.flatten(mask) if each is not None), None)


def full_mask(inputs: Tensor, mask: Tensor) -> Tensor:
    """The `[batch, time]` boolean mask of a padded batch, all true if it came with none."""
    mask = first_mask(mask)
    return ops.ones(ops.shape(inputs)[:2], "bool") if mask is None else ops.cast(mask, "bool")
