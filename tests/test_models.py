import random

import keras
import numpy as np
import pytest
import tensorflow as tf

from bgru_caru import InputError, build_model
from bgru_caru.runtime.defaults import MODEL_DEFAULTS
from tests import oracles
from tests.layers.batches import randomize

every_model = pytest.mark.parametrize("name", MODEL_DEFAULTS)


def tiny(name="bgru_att_pool", **settings):
    settings = {"units": 6, "embedding_size": 5, "max_length": 5, **settings}
    return build_model(name, vocabulary_size=20, num_classes=3, **settings)


def batch(rows=12, time=13, seed=0):
    generator = np.random.default_rng(seed)
    lengths = np.r_[0, time, generator.integers(1, time, rows - 2)]
    ids = generator.integers(1, 20, (rows, time)) * (np.arange(time) < lengths[:, None])
    return ids, generator.integers(0, 3, rows)


def bgru_logits(model, ids):
    words = model.get_layer("embedding").get_weights()[0][ids]
    h, u = oracles.bgru(model.get_layer("bgru"), words)
    attention = model.get_layer("attention")
    if model.name == "bgru_att":
        features = oracles.attention(attention, u) @ h
    elif model.name == "auto":
        features = np.r_[oracles.attention(attention, u) @ h, h.max(axis=0) if len(h) else h.sum(0)]
    else:
        features = oracles.attention_pooling(attention, h, u, time=5).ravel()
    if any(layer.name == "token_vectors" for layer in model.layers):
        features = np.r_[oracles.attention(attention, u) @ words, features]
    kernel, bias = model.get_layer("logits").get_weights()
    return features @ kernel + bias


@pytest.mark.parametrize("name", ["bgru_att_pool", "bgru_att", "caru", "caru_cheb"])
def test_auto_with_a_papers_network_answers_as_that_model_does(name):
    sizes = {"features": 7} if name.startswith("caru") else {}
    own, auto = randomize(tiny(name, **sizes)), tiny("auto", network=name, **sizes)
    auto.set_weights(own.get_weights())
    ids, _ = batch()
    np.testing.assert_allclose(auto(ids), own(ids), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "network"),
    [("bgru_att_pool", None), ("bgru_att", None), ("auto", None), ("auto", "bgru_att_bag")],
)
def test_the_bgru_models_follow_the_equations_and_average_pieces_by_length(name, network):
    model, piece = randomize(tiny(name, network=network)), 5 if name == "bgru_att_pool" else 99
    ids, _ = batch()
    for row, actual in zip(ids, model(ids), strict=True):
        pieces = np.split(row[row > 0], range(piece, np.count_nonzero(row), piece))
        logits = [bgru_logits(model, each) for each in pieces]
        logits = np.average(logits, axis=0, weights=[max(len(each), 1) for each in pieces])
        np.testing.assert_allclose(actual, oracles.softmax(logits), atol=1e-5)


def test_the_defaults_are_the_papers():
    model = build_model("bgru_att_pool", vocabulary_size=10, num_classes=2)
    assert model.get_layer("bgru").units == model.get_layer("embedding").output_dim == 300
    assert model.get_layer("attention").pool_size == (3, 3)
    assert [layer.rate for layer in model.layers if "dropout" in layer.name] == [0.5] * 3
    assert model.get_layer("logits").kernel_regularizer.l2 == pytest.approx(1e-5)
    assert (model.optimizer.learning_rate.numpy(), model.optimizer.epsilon) == (1.0, 1e-6)


@every_model
def test_padding_may_stand_on_either_side(name):
    model = randomize(tiny(name))
    ids, _ = batch()
    moved = np.array([np.r_[[0, 0], row[row == 0], row[row > 0], 0] for row in ids])
    np.testing.assert_allclose(model(moved), model(ids), atol=1e-6)


@every_model
def test_a_saved_model_trains_on_as_the_original_does(name, tmp_path):
    model = tiny(name)
    data = batch()
    model.train_on_batch(*data)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert type(loaded) is type(model)
    loaded(data[0], training=True)  # Must not move the dropout on.
    for each in (model, loaded):
        each.train_on_batch(*data)
    np.testing.assert_allclose(loaded(data[0]), model(data[0]), atol=1e-6)


def test_the_seed_decides_the_weights_and_leaves_the_callers_randomness_alone():
    state = random.getstate()
    first, again, other = (tiny(seed=seed).get_weights()[0] for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()
    assert random.getstate() == state


def test_fit_takes_any_optimiser_soft_labels_and_sample_weights():
    model = tiny(dropout=0)
    model.compile(keras.optimizers.Adam(0.05), "categorical_crossentropy")
    ids = np.array([[3, 4, 4], [3, 4, 4], [5, 6, 0]])
    soft = np.array([[0.7, 0.2, 0.1], [0, 0, 1], [0.1, 0.3, 0.6]], "float32")
    data = tf.data.Dataset.from_tensors((ids, soft, np.array([1, 0, 1], "float32"))).repeat(150)
    model.fit(data, verbose=0, shuffle=False)
    np.testing.assert_allclose(model.predict(ids, verbose=0), soft[[0, 0, 2]], atol=0.02)


def test_fit_reports_the_loss_that_evaluate_does():
    model = randomize(tiny(dropout=0, learning_rate=0))
    fitted = model.fit(*batch(), batch_size=5, verbose=0).history
    evaluated = model.evaluate(*batch(), batch_size=5, verbose=0, return_dict=True)
    assert {name: values[0] for name, values in fitted.items()} == pytest.approx(evaluated)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "bert"}, "Unknown model 'bert'. Choose one of: auto, bgru_att_pool"),
        ({"unit": 3}, "Unknown setting 'unit'"),
        ({"units": 0}, "units must be a whole number of at least 1, not 0"),
        ({"dropout": 1}, "below 1"),
        ({"l2": float("nan")}, "l2 must be a number"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        tiny(**settings)


def test_fit_takes_class_weights_and_callbacks():
    model = tiny(dropout=0)
    model.compile(keras.optimizers.Adam(0.05), "sparse_categorical_crossentropy")
    ids, targets = np.full((3, 2), 4), np.array([0, 1, 2])
    stop = keras.callbacks.EarlyStopping("loss", min_delta=1e-4, patience=15)
    weights = {0: 6.0, 1: 3.0, 2: 1.0}
    fitted = model.fit(ids, targets, class_weight=weights, epochs=300, callbacks=[stop], verbose=0)
    assert len(fitted.epoch) < 300
    np.testing.assert_allclose(model(ids)[0], [0.6, 0.3, 0.1], atol=0.05)


def test_fit_on_arrays_sees_each_row_once_an_epoch_and_validates_on_the_last():
    model = randomize(tiny(dropout=0, learning_rate=0))
    random = np.random.default_rng(0)
    ids, targets, weights = random.integers(0, 9, (50, 6)), np.arange(50) % 3, random.random(50)
    options = {"epochs": 2, "validation_split": 0.2, "verbose": 0, "sample_weight": weights}
    history = model.fit(ids, targets, 7, **options).history
    for name, rows in [("loss", slice(40)), ("val_loss", slice(40, 50))]:
        loss, _ = model.evaluate(ids[rows], targets[rows], 50, 0, weights[rows])
        assert history[name] == pytest.approx([loss, loss], rel=1e-5)


@every_model
def test_dropout_after_the_recurrence_shifts_no_logit(name):
    """A model that is shifted in training learns biases that are wrong when it answers."""
    model = randomize(tiny(name, dropout=0.5))
    model.get_layer("embedding_dropout").rate = 0
    to_logits = keras.Model(model.input, model.layers[-1].input)
    ids = np.tile([[3, 4, 5, 6, 7]], (2000, 1))
    drawn = to_logits(ids, training=True).numpy()
    [plain] = to_logits(ids[:1], training=False).numpy()
    errors = drawn.std(axis=0) / np.sqrt(len(ids))
    assert (errors > 0).all()
    assert (np.abs(drawn.mean(axis=0) - plain) < 4 * errors).all()
