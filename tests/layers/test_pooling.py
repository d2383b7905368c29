import functools

import keras
import numpy as np
import pytest
import tensorflow as tf

from bgru_caru.layers import ChebyshevPooling2D, MaskedAveragePooling2D, MaskedMaxPooling2D
from tests import oracles
from tests.layers.batches import assert_gradients_match_differences, weighted_sum

KINDS = {
    "chebyshev": (ChebyshevPooling2D, oracles.chebyshev),
    "min": (
        functools.partial(ChebyshevPooling2D, threshold="min"),
        functools.partial(oracles.chebyshev, choose=np.min),
    ),
    "random_outside_training": (
        functools.partial(ChebyshevPooling2D, threshold="random"),
        functools.partial(oracles.chebyshev, choose=np.mean),
    ),
    "max": (MaskedMaxPooling2D, np.max),
    "mean": (MaskedAveragePooling2D, np.mean),
}
WINDOWS = [
    ((2, 2), (2, 2), "valid"),
    ((3, 2), (2, 1), "same"),
    ((2, 3), (3, 4), "same"),
    ((None, 4), (None, 1), "same"),
    ((3, None), (1, None), "valid"),
    ((None, None), (None, None), "valid"),
]
every_kind = pytest.mark.parametrize("kind", KINDS)


def images(seed=0, dtype="float32"):
    random = np.random.default_rng(seed)
    mask = random.random((4, 5, 7)) < np.array([1, 0.7, 0.3, 0])[:, None, None]
    return random.normal(scale=2, size=(4, 5, 7, 2)).astype(dtype), mask


def expected(kind, inputs, mask, window):
    return [oracles.pool(*each, KINDS[kind][1], *window) for each in zip(inputs, mask, strict=True)]


def value_and_gradient(layer, inputs, **arguments):
    inputs = tf.convert_to_tensor(inputs)
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        outputs = layer(inputs, **arguments)
    return outputs, tf.convert_to_tensor(tape.gradient(outputs, inputs))


@every_kind
@pytest.mark.parametrize("window", WINDOWS)
def test_values_and_masks_follow_the_equations(kind, window):
    inputs, mask = images()
    wanted = expected(kind, inputs, mask, window)
    junk = np.where(mask[..., None], inputs, np.float32(1e30))
    pooled = KINDS[kind][0](*window)(junk, mask=mask)
    np.testing.assert_allclose(pooled, wanted, atol=1e-5)
    real = np.array(expected("max", np.ones_like(inputs), mask, window))[..., 0]
    np.testing.assert_array_equal(pooled._keras_mask, real)

    first = KINDS[kind][0](*window, "channels_first")(junk.transpose(0, 3, 1, 2), mask=mask)
    np.testing.assert_allclose(first, np.transpose(wanted, (0, 3, 1, 2)), atol=1e-5)


@pytest.mark.parametrize("window", [((2, 2), None, "valid"), (3, 2, "same"), ((1, 4), 3, "valid")])
def test_windows_lie_where_max_pooling_puts_them_whatever_is_known_of_the_shape(window):
    inputs, _ = images()
    wanted = keras.layers.MaxPooling2D(*window)(inputs)
    layer = MaskedMaxPooling2D(*window)
    any_size = tf.function(layer, input_signature=[tf.TensorSpec([None, None, None, 2])])
    for run in (layer, any_size, tf.function(layer, jit_compile=True)):
        np.testing.assert_array_equal(run(inputs), wanted)
    assert ChebyshevPooling2D(*window)(keras.Input((5, 7, 2))).shape[1:] == wanted.shape[1:]


@every_kind
def test_packed_rows_and_a_mask_of_rows_give_the_same(kind):
    inputs, _ = images()
    lengths = np.array([5, 1, 0, 3], "int32")
    rows = np.arange(5) < lengths[:, None]
    wanted = expected(kind, inputs, np.repeat(rows[..., None], 7, axis=2), WINDOWS[3])
    layer = KINDS[kind][0](*WINDOWS[3])
    np.testing.assert_allclose(layer(inputs, mask=rows), wanted, atol=1e-5)
    np.testing.assert_allclose(layer(inputs[rows], lengths=lengths), wanted, atol=1e-5)


@every_kind
@pytest.mark.parametrize("form", ["padded", "packed"])
def test_the_exact_gradient_agrees_with_finite_differences(kind, form):
    inputs, mask = images(dtype="float64")
    window, arguments = WINDOWS[1], {"mask": mask}
    if form == "packed":
        inputs = inputs.reshape(20, 7, 2)
        window, arguments = WINDOWS[3], {"lengths": np.array([1, 0, 16, 3], "int32")}
    layer, inputs = KINDS[kind][0](*window, dtype="float64"), tf.Variable(inputs)
    with tf.GradientTape() as tape:
        loss = weighted_sum(layer(inputs.value(), **arguments))
    assert_gradients_match_differences(
        lambda: weighted_sum(layer(inputs.value(), **arguments)),
        [inputs],
        [tf.convert_to_tensor(tape.gradient(loss, inputs))],
    )


def test_the_spread_gradient_shares_dp_dt_among_the_real_cells():
    inputs, mask = images()
    layer = ChebyshevPooling2D(None, gradient="spread")
    gradient = value_and_gradient(layer, inputs, mask=mask)[1].numpy()
    assert not gradient[~mask].any()
    for image, channel in np.ndindex(3, 2):
        cells = inputs[image, ..., channel][mask[image]]
        gap = np.logaddexp(0, cells.max()) - cells.mean()
        dp_dt = -2 * cells.var() * gap / (cells.var() + gap**2) ** 2
        shares = gradient[image, ..., channel][mask[image]]
        np.testing.assert_allclose(shares, dp_dt / cells.size, rtol=1e-4)


def test_a_random_threshold_draws_each_real_cell_equally_often():
    cells, real = np.array([[1, 9], [-2, 0.5]], "float32"), np.array([[1, 0], [1, 1]], bool)
    layer = ChebyshevPooling2D(threshold="random", seed=0)
    inputs, mask = np.tile(cells[..., None], (1, 1, 1, 3000)), real[None]
    drawn = np.ravel(layer(inputs, mask=mask, training=True))
    for cell in cells[real]:
        wanted = oracles.chebyshev(cells[real], lambda _, cell=cell: cell)
        assert np.isclose(drawn, wanted).mean() == pytest.approx(1 / 3, abs=0.03)


@pytest.mark.parametrize("threshold", ["max", "min", "random"])
@pytest.mark.parametrize("gradient", ["exact", "spread"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_values_and_gradients_are_finite_at_the_extremes(threshold, gradient, dtype):
    noise, mask = images()
    largest = float(tf.as_dtype(dtype).max)
    constants = [np.full_like(noise, value) for value in (0, 0.1, 77.7, largest, -largest)]
    others = [np.clip(noise, -1, 1) * largest, noise * 1e-20, noise * 1e-6, 100 + noise * 1e-5]
    layer = ChebyshevPooling2D(3, 2, "same", threshold=threshold, gradient=gradient, dtype=dtype)
    inputs = tf.cast(np.concatenate(constants + others), dtype)
    values, slopes = value_and_gradient(layer, inputs, mask=np.tile(mask, (9, 1, 1)), training=True)
    values, slopes = (tf.cast(each, "float32").numpy() for each in (values, slopes))
    assert ((values >= 0) & (values <= 1)).all()
    assert np.isfinite(slopes).all()
    assert not values[:20].any()


@pytest.mark.parametrize(("offset", "scale"), [(0, 1e30), (0, 1e37), (1e4, 1e-2), (-30, 1)])
def test_huge_and_offset_inputs_are_still_right(offset, scale):
    noise, mask = images()
    inputs = (offset + scale * noise).astype("float32")
    wanted = expected("chebyshev", inputs, mask, WINDOWS[1])
    np.testing.assert_allclose(
        ChebyshevPooling2D(*WINDOWS[1])(inputs, mask=mask), wanted, atol=1e-5
    )


@pytest.mark.parametrize("jit_compile", [False, True])
def test_an_image_network_learns_saves_and_reloads(jit_compile, tmp_path):
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    x, y = random.normal(scale=0.3, size=(640, 8, 8, 1)), random.integers(0, 2, 640)
    for image, upright in zip(x, y, strict=True):
        (image.swapaxes(0, 1) if upright else image)[random.integers(8)] += 1
    model = keras.Sequential(
        [
            keras.Input((8, 8, 1)),
            keras.layers.Conv2D(6, 3, activation="relu"),
            ChebyshevPooling2D(pool_size=(2, 2)),
            keras.layers.Flatten(),
            keras.layers.Dense(2, activation="softmax"),
        ]
    )
    optimizer = keras.optimizers.Adam(0.02)
    model.compile(optimizer, "sparse_categorical_crossentropy", jit_compile=jit_compile)
    model.fit(x[128:], y[128:], epochs=12, verbose=0)
    model.save(tmp_path / "model.keras")
    answers = keras.saving.load_model(tmp_path / "model.keras")(x[:128]).numpy()
    np.testing.assert_allclose(answers, model(x[:128]), atol=1e-6)
    assert np.mean(answers.argmax(axis=1) == y[:128]) > 0.9


def test_a_mask_passes_through_two_layers_of_a_loaded_model(tmp_path):
    symbolic = keras.Input((None, 7, 2))
    first = ChebyshevPooling2D(2, padding="same", threshold="min", gradient="spread")
    second = MaskedAveragePooling2D((None, 2))
    model = keras.Model(symbolic, second(first(keras.layers.Masking()(symbolic))))
    model.save(tmp_path / "model.keras")
    inputs, mask = images()
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.layers[2].get_config() == first.get_config()
    wanted = second(first(inputs, mask=mask))
    np.testing.assert_allclose(loaded(inputs * mask[..., None]), wanted, atol=1e-6)
