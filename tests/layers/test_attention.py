import keras
import numpy as np
import pytest

from bgru_caru.layers import AttentionPooling2D, AttentionSum
from tests import oracles
from tests.layers.batches import pack, padded_batch, randomize


@pytest.mark.parametrize("pool_size", [(3, 3), (1, 1), (2, 5), (9, 2), (4, 7)])
def test_pooling_follows_the_equations(pool_size):
    h, mask = padded_batch(0)
    u = np.tanh(padded_batch(1, features=3)[0])
    layer = AttentionPooling2D(pool_size, return_attention=True)
    layer.build([h.shape, u.shape])
    pooled, alpha = randomize(layer)([h, u], mask=mask)
    for row, real in enumerate(mask):
        expected = oracles.attention_pooling(layer, h[row, real], u[row, real], time=7)
        np.testing.assert_allclose(pooled[row], expected, atol=1e-6)
        expected = oracles.attention(layer, u[row, real])
        np.testing.assert_allclose(alpha.numpy()[row, real], expected, atol=1e-6)
    assert not alpha.numpy()[~mask].any()

    packed, packed_alpha = layer([h[mask], u[mask]], lengths=pack(h, mask)[1])
    np.testing.assert_allclose(packed, pooled, atol=1e-6)
    np.testing.assert_allclose(packed_alpha, alpha.numpy()[mask], atol=1e-6)


def test_given_h_alone_it_has_its_own_text_unit():
    h, mask = padded_batch(2)
    layer = AttentionSum()
    layer.build(h.shape)
    summed = randomize(layer)(h, mask=mask)
    for row, real in enumerate(mask):
        alpha = oracles.attention(layer, oracles.text_unit(layer, h[row, real]))
        np.testing.assert_allclose(summed[row], alpha @ h[row, real], atol=1e-6)


def test_padding_never_beats_a_negative_value():
    h = np.array([[[-1.0], [-2.0], [0.0], [0.0]]], "float32")
    pooled = AttentionPooling2D((3, 1))(h, mask=np.array([[True, True, False, False]]))
    assert pooled[0, 0, 0] < 0
    assert pooled[0, 1, 0] == 0
    assert pooled._keras_mask.numpy().tolist() == [[True, False]]


def test_huge_scores_stay_finite():
    h, mask = padded_batch(3)
    assert np.isfinite(AttentionPooling2D()([h, 1e30 * h], mask=mask)).all()


def test_the_mask_may_be_an_input_of_the_model(tmp_path):
    inputs = [keras.Input((None, 5)), keras.Input((None,), dtype="bool")]
    layer = AttentionPooling2D(2)
    keras.Model(inputs, layer(inputs[0], mask=inputs[1])).save(tmp_path / "model.keras")
    h, mask = padded_batch(4)
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(loaded([h, mask]), layer(h, mask=mask), atol=1e-6)
