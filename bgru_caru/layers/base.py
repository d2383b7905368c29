"""What every layer here shares."""

from typing import Any

import keras
from keras import ops

# A tensor of whichever backend Keras runs on, or a symbolic one.
type Tensor = Any
type Shape = tuple[int | None, ...]

serializable = keras.saving.register_keras_serializable(package="bgru_caru")


def positive(name: str, value: int) -> int:
    """Returns a constructor's argument once it is known to be a whole number above zero."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise ValueError(f"`{name}` must be a whole number of at least 1. Received: {value!r}")
    return int(value)


def pair(name: str, value: Any, allow_none: bool = False) -> tuple[Any, Any]:
    """Returns two sizes, from two or from one that stands for both."""
    sizes = value if isinstance(value, tuple | list) else (value, value)
    if len(sizes) != 2:
        raise ValueError(f"`{name}` must be one number or two. Received: {value!r}")
    first, second = (None if allow_none and n is None else positive(name, n) for n in sizes)
    return first, second


def one_of(name: str, value: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise ValueError(f"`{name}` must be one of {choices}. Received: {value!r}")
    return value


def ceil_divide(dividend: Tensor, divisor: int) -> Tensor:
    return (dividend + divisor - 1) // divisor


def affine(inputs: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """`inputs @ kernel + bias`."""
    # The extra axis stops TensorFlow from fusing the two into a oneDNN kernel that lays the
    # weights out afresh at every call, which for a short text costs more than the product.
    return ops.squeeze(ops.add(ops.expand_dims(ops.matmul(inputs, kernel), 0), bias), 0)
