"""The fast recurrence: any cell over a packed batch, with no work spent on padding.

Sequences are ordered longest first, so those still running at a step are the first rows of the
state, and the batch shrinks as they end. Shapes change at each step, so this is plain TensorFlow:
there is nothing for XLA to compile, in training or in an export.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from bgru_caru.layers.base import Tensor
from bgru_caru.layers.cell import RecurrentCell, States
from bgru_caru.layers.layout import Layout

# For one short text, a turn of TensorFlow's loop costs as much as the step in it.
_STEPS_IN_A_TURN = 3


@dataclass(frozen=True)
class _Trail:
    """What the forward loop leaves for the backward one: for each step, one entry an array."""

    projected: tf.TensorArray
    states: Sequence[tf.TensorArray]
    products: Sequence[tf.TensorArray]


def run_packed(
    cell: RecurrentCell,
    inputs: Tensor,
    layout: Layout,
    *,
    indices: Tensor = None,
    reverse: bool = False,
    training: bool = False,
) -> Tensor:
    """Returns the hidden state at every token, `[tokens, units]`.

    Args:
        inputs: `[tokens, features]`, or with `indices` any table of inputs.
        indices: Each token's row in `inputs`, so that a repeated word is projected once.
        reverse: Reads each sequence from its end.
        training: Prepares the fast gradient. Without it, TensorFlow differentiates the loop.
    """
    steps = layout.steps(reverse)
    # With no token at all there is still one, empty, step: no steps would leave nothing to join.
    sizes = tf.math.unsorted_segment_sum(
        tf.ones_like(steps), steps, tf.maximum(tf.reduce_max(layout.lengths), 1)
    )
    longest_first = tf.math.top_k(layout.lengths, layout.batch).indices
    ranks = tf.gather(tf.math.invert_permutation(longest_first), layout.sequences)
    slots = tf.gather(tf.cumsum(sizes, exclusive=True), steps) + ranks
    tokens = tf.math.invert_permutation(slots)
    rows = tokens if indices is None else tf.gather(indices, tokens)
    kernels = [tf.cast(tf.convert_to_tensor(k), inputs.dtype) for k in cell.recurrent_kernels]
    if not training:
        hidden, _ = _forward(cell, cell.project(inputs), kernels, rows, sizes, keep=False)
        return tf.gather(hidden, slots)

    @tf.custom_gradient
    def recur(projected: Tensor, *kernels: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        hidden, kept = _forward(cell, projected, kernels, None, sizes, keep=True)
        trail = _Trail(kept[0], kept[1 : -len(kernels)], kept[-len(kernels) :])

        def gradient(upstream: Tensor) -> list[Tensor]:
            upstream = tf.gather(tf.convert_to_tensor(upstream), tokens)
            return _backward(cell, trail, kernels, upstream, sizes)

        return tf.gather(hidden, slots), gradient

    # The inputs are narrower than their projections, so it is they that are put in order.
    return recur(cell.project(tf.gather(inputs, rows)), *kernels)


def _forward(
    cell: RecurrentCell,
    projected: Tensor,
    kernels: Sequence[Tensor],
    rows: Tensor,
    sizes: Tensor,
    keep: bool,
) -> tuple[Tensor, list[tf.TensorArray]]:
    """Returns the hidden states in the order of the steps, and with `keep` the trail's arrays.

    `rows` are the places in `projected` of the steps' inputs, or None if those are in order.
    """
    steps_in_a_turn = 1 if keep else _STEPS_IN_A_TURN
    sizes = tf.pad(sizes, [[0, -tf.size(sizes) % steps_in_a_turn]])
    step_rows = _by_step(projected if rows is None else rows, sizes)

    def body(t: Tensor, states: States, arrays: list[tf.TensorArray]) -> tuple[Any, ...]:
        if rows is None:
            x = step_rows(t)
            running = tf.shape(x)[:1]
        else:
            places = step_rows(t)
            x, running = tf.gather(projected, places), tf.shape(places)
        states = tuple(_first_rows(state, running) for state in states)
        results: dict[int, Tensor] = {}

        def product(index: int) -> Callable[[Tensor], Tensor]:
            return lambda operand: results.setdefault(index, tf.matmul(operand, kernels[index]))

        following = cell.step(x, states, [product(i) for i in range(len(kernels))])
        values = [following[0]]
        if keep:
            values += [x, *states, *(results[i] for i in range(len(kernels)))]
        return t + 1, tuple(following), _write(arrays, t, values)

    def turn(*carried: Any) -> tuple[Any, ...]:
        for _ in range(steps_in_a_turn):
            carried = body(*carried)
        return carried

    widths = [cell.state_size[0]]
    if keep:
        widths += [projected.shape[1], *cell.state_size, *(kernel.shape[1] for kernel in kernels)]
    count = tf.size(sizes)
    _, _, (hidden, *kept) = _loop(
        lambda t, *_: t < count,
        turn,
        tf.constant(0),
        _zeros(sizes[0], cell.state_size, projected.dtype),
        _arrays(count, widths, projected.dtype),
    )
    return hidden.concat(), kept


def _backward(
    cell: RecurrentCell, trail: _Trail, kernels: Sequence[Tensor], upstream: Tensor, sizes: Tensor
) -> list[Tensor]:
    """Returns the gradients of the projected inputs, in the order of the steps, and the kernels.

    Each step is differentiated from the cell's own equations, with its products replayed from the
    trail. A kernel's gradient is one large matmul at the end, not a small one at each step.
    """
    step_upstream = _by_step(upstream, sizes)
    transposed = [tf.transpose(kernel) for kernel in kernels]

    def body(t: Tensor, d_states: States, arrays: list[tf.TensorArray]) -> tuple[Any, ...]:
        x = trail.projected.read(t)
        states = tuple(array.read(t) for array in trail.states)
        d_hidden = step_upstream(t)
        d_following = [_more_rows(d_state, tf.shape(x)[0]) for d_state in d_states]
        d_following[0] += d_hidden
        seen: dict[int, tuple[Tensor, Tensor]] = {}

        def product(index: int) -> Callable[[Tensor], Tensor]:
            @tf.custom_gradient
            def replay(operand: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
                def gradient(d_result: Tensor) -> Tensor:
                    seen[index] = operand, d_result
                    return tf.matmul(d_result, transposed[index])

                return trail.products[index].read(t), gradient

            return replay

        with tf.GradientTape() as tape:
            tape.watch((x, states))
            following = cell.step(x, states, [product(i) for i in range(len(kernels))])
        d_x, *d_previous = tape.gradient(
            list(following), [x, *states], d_following, unconnected_gradients="zero"
        )
        values = [d_x, *(value for i in range(len(kernels)) for value in seen[i])]
        return t - 1, tuple(d_previous), _write(arrays, t, values)

    widths = [trail.projected.element_shape[1], *(n for kernel in kernels for n in kernel.shape)]
    count = tf.size(sizes)
    _, _, arrays = _loop(
        lambda t, *_: t >= 0,
        body,
        count - 1,
        _zeros(sizes[-1], cell.state_size, upstream.dtype),
        _arrays(count, widths, upstream.dtype),
    )
    d_projected, *pairs = (array.concat() for array in arrays)
    return [d_projected] + [
        tf.matmul(operands, d_results, transpose_a=True)
        for operands, d_results in zip(pairs[::2], pairs[1::2], strict=True)
    ]


def _loop(
    condition: Callable[..., Tensor],
    body: Callable[..., Any],
    t: Tensor,
    states: States,
    arrays: list[tf.TensorArray],
) -> Any:
    any_rows = tuple(tf.TensorShape([None, state.shape[1]]) for state in states)
    invariants = (t.shape, any_rows, [tf.TensorShape(None)] * len(arrays))
    return tf.while_loop(
        condition, body, (t, states, arrays), shape_invariants=invariants, parallel_iterations=1
    )


def _zeros(rows: Tensor, widths: Sequence[int], dtype: tf.DType) -> States:
    return tuple(tf.zeros([rows, width], dtype) for width in widths)


def _first_rows(state: Tensor, rows: Tensor) -> Tensor:
    return tf.ensure_shape(tf.strided_slice(state, [0], rows), [None, state.shape[1]])


def _more_rows(state: Tensor, rows: Tensor) -> Tensor:
    return tf.pad(state, [[0, rows - tf.shape(state)[0]], [0, 0]])


def _array(count: Tensor, row_shape: Sequence[int], dtype: tf.DType) -> tf.TensorArray:
    return tf.TensorArray(
        dtype, count, clear_after_read=False, infer_shape=False, element_shape=[None, *row_shape]
    )


def _arrays(count: Tensor, widths: Sequence[int], dtype: tf.DType) -> list[tf.TensorArray]:
    return [_array(count, [width], dtype) for width in widths]


def _by_step(values: Tensor, sizes: Tensor) -> Callable[[Tensor], Tensor]:
    """A function of the step, to its rows of the values."""
    if values.shape.rank == 1:
        return _array(tf.size(sizes), [], values.dtype).split(values, sizes).read
    # Whole rows can be sliced without a copy.
    ends = tf.cumsum(sizes)[:, None]
    starts, shape = ends - sizes[:, None], [None, values.shape[1]]
    return lambda t: tf.ensure_shape(tf.strided_slice(values, starts[t], ends[t]), shape)


def _write(arrays: list[tf.TensorArray], t: Tensor, values: list[Tensor]) -> list[tf.TensorArray]:
    return [array.write(t, value) for array, value in zip(arrays, values, strict=True)]
