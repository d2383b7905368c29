"""What every layer on sequences must do. A new layer gets a line in `LAYERS`."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from bgru_caru.layers import (
    AttentionPooling2D,
    AttentionSum,
    BidirectionalTextUnitGRU,
    CARUCell,
    ChebyshevPooling2D,
    LSTMCell,
    MTGRUCell,
    Recurrence,
    TextUnitGRUCell,
)
from tests.layers.batches import (
    assert_gradients_match_differences,
    padded_batch,
    randomize,
    weighted_sum,
)

LAYERS = {
    "gru": lambda **kw: Recurrence(TextUnitGRUCell(4, **kw), **kw),
    "two_states": lambda **kw: Recurrence(LSTMCell(4, **kw), reverse=True, **kw),
    "caru": lambda **kw: Recurrence(CARUCell(4, **kw), **kw),
    "mtgru": lambda **kw: Recurrence(MTGRUCell(4, timescale=1.5, **kw), **kw),
    "bgru": lambda **kw: BidirectionalTextUnitGRU(4, **kw),
    "attention_pooling": lambda **kw: AttentionPooling2D((3, 2), return_attention=True, **kw),
    "attention_sum": lambda **kw: AttentionSum(**kw),
}


@pytest.fixture(params=LAYERS)
def make(request):
    return LAYERS[request.param]


def built(make, inputs, mask, **options):
    layer = make(**options)
    layer(inputs, mask=mask)
    return randomize(layer)


def assert_same(actual, expected, tolerance=1e-5):
    for a, b in zip(keras.tree.flatten(actual), keras.tree.flatten(expected), strict=True):
        np.testing.assert_allclose(np.asarray(a, "float64"), b, atol=tolerance, rtol=tolerance)


def gradients(layer, inputs, mask, training):
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        loss = weighted_sum(layer(inputs, mask=mask, training=training))
    found = tape.gradient(loss, [inputs, *layer.trainable_weights])
    return [tf.convert_to_tensor(gradient) for gradient in found]


@pytest.mark.parametrize("training", [True, False])
def test_gradients_agree_with_finite_differences(make, training):
    inputs, mask = padded_batch(0, dtype="float64")
    layer = built(make, inputs, mask, dtype="float64")
    inputs = tf.Variable(inputs)
    analytic = tf.function(lambda: gradients(layer, inputs.value(), mask, training))()
    loss = tf.function(lambda: weighted_sum(layer(inputs.value(), mask=mask)))
    assert_gradients_match_differences(loss, [inputs, *layer.trainable_weights], analytic)


def test_eager_graph_and_xla_agree_on_values_and_gradients(make):
    inputs, mask = padded_batch(1)
    layer = built(make, inputs, mask)

    def run(inputs, mask):
        return layer(inputs, mask=mask), gradients(layer, inputs, mask, True)

    expected = run(tf.constant(inputs), tf.constant(mask))
    any_size = [tf.TensorSpec([None, None, 5]), tf.TensorSpec([None, None], tf.bool)]
    assert_same(tf.function(run, input_signature=any_size)(inputs, mask), expected, 1e-4)
    assert_same(tf.function(run, jit_compile=True)(inputs, mask), expected, 1e-4)


def test_a_tape_outside_a_compiled_call_gets_the_same_gradients(make):
    inputs, mask = padded_batch(1)
    layer = built(make, inputs, mask)
    compiled = tf.function(lambda inputs: layer(inputs, mask=mask, training=True))
    with tf.GradientTape() as tape:
        loss = weighted_sum(compiled(inputs))
    found = [tf.convert_to_tensor(g) for g in tape.gradient(loss, layer.trainable_weights)]
    assert_same(found, gradients(layer, tf.constant(inputs), mask, True)[1:], 1e-4)


def test_symbolic_shapes_and_masks_are_the_real_ones_also_after_loading(make, tmp_path):
    ids = keras.Input((7,), dtype="int32")
    outputs = keras.tree.flatten(make()(keras.layers.Embedding(9, 5, mask_zero=True)(ids)))
    model = randomize(keras.Model(ids, outputs))
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    mask = padded_batch(2)[1]
    batch = tf.constant(np.random.default_rng(0).integers(1, 9, mask.shape) * mask)
    expected, actual = (keras.tree.flatten(each(batch)) for each in (model, loaded))
    assert_same(actual, expected)
    assert_same(expected, model.layers[-1](model.layers[1](batch).numpy(), mask=mask))
    for symbolic, real in zip(outputs, actual, strict=True):
        assert symbolic.shape[1:] == real.shape[1:]
        if len(real.shape) == 3:
            assert real._keras_mask.shape == real.shape[:2]
            assert not real.numpy()[~real._keras_mask.numpy()].any()


def test_no_mask_means_that_every_step_is_real(make):
    inputs, mask = padded_batch(3)
    layer = built(make, inputs / 50, mask)
    assert_same(layer(inputs / 50), layer(inputs / 50, mask=np.ones_like(mask)))


def test_a_batch_of_nothing_but_padding_gives_zeros(make):
    inputs, mask = padded_batch(4)
    layer = built(make, inputs, mask)
    outputs = layer(inputs, mask=np.zeros_like(mask))
    found = gradients(layer, tf.constant(inputs), np.zeros_like(mask), True)
    assert not any(np.any(each) for each in keras.tree.flatten([outputs, found]))


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_half_precision(make, policy):
    inputs, mask = padded_batch(5)
    exact = built(make, inputs, mask)
    half = built(make, inputs, mask, dtype=policy)
    outputs = half(inputs, mask=mask)
    assert {each.dtype.name for each in keras.tree.flatten(outputs)} == {half.compute_dtype}
    assert_same(outputs, exact(inputs, mask=mask), 0.06)


def test_a_wrong_rank_is_refused_when_the_model_is_put_together(make):
    with pytest.raises(ValueError, match=r"takes \[batch, time, features\]"):
        make()(keras.Input((5,)))


@pytest.mark.parametrize("jit_compile", [False, True])
def test_the_layers_learn_in_a_users_own_model(jit_compile):
    keras.utils.set_random_seed(0)
    ids = keras.Input((8,), dtype="int32")
    words = keras.layers.Embedding(10, 8, mask_zero=True)(ids)
    pooled = AttentionPooling2D((3, 3))(BidirectionalTextUnitGRU(9)(words))
    summary = keras.layers.GlobalAveragePooling1D()(pooled)
    model = keras.Model(ids, keras.layers.Dense(2, activation="softmax")(summary))
    model.compile(
        keras.optimizers.Adam(0.02),
        "sparse_categorical_crossentropy",
        metrics=["accuracy"],
        jit_compile=jit_compile,
    )
    random = np.random.default_rng(0)
    x = random.integers(1, 10, (320, 8)) * (np.arange(8) < random.integers(2, 9, (320, 1)))
    history = model.fit(x, (x == 3).any(axis=1), epochs=10, verbose=0).history
    assert history["accuracy"][-1] > 0.95


@pytest.mark.parametrize(
    "make",
    [
        lambda: TextUnitGRUCell(0),
        lambda: BidirectionalTextUnitGRU(2.5),
        lambda: AttentionPooling2D((3, 0)),
        lambda: AttentionPooling2D((1, 2, 3)),
        lambda: MTGRUCell(3, timescale=0.5),
        lambda: ChebyshevPooling2D(padding="full"),
        lambda: ChebyshevPooling2D(threshold="median"),
    ],
)
def test_bad_arguments_are_refused_in_the_constructor(make):
    with pytest.raises(ValueError, match="must be"):
        make()
