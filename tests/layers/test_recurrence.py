import keras
import numpy as np
import pytest
import tensorflow as tf

from bgru_caru.layers import (
    BidirectionalTextUnitGRU,
    CARUCell,
    LSTMCell,
    MTGRUCell,
    Recurrence,
    TextUnitGRUCell,
)
from tests import oracles
from tests.layers.batches import pack, padded_batch, randomize


def built(layer):
    layer.build((None, None, 5))
    return randomize(layer)


def test_the_cell_in_a_keras_rnn_gives_u_and_keeps_h(tmp_path):
    inputs = np.random.default_rng(0).normal(size=(3, 6, 5)).astype("float32")
    rnn = keras.layers.RNN(TextUnitGRUCell(4), return_sequences=True, return_state=True)
    symbolic = keras.Input((None, 5))
    randomize(keras.Model(symbolic, rnn(symbolic))).save(tmp_path / "rnn.keras")
    outputs, states = keras.saving.load_model(tmp_path / "rnn.keras")(inputs)
    for sequence, u, state in zip(inputs, outputs, states, strict=True):
        h = oracles.gru(rnn.cell, sequence)
        np.testing.assert_allclose(state, h[-1], atol=1e-5)
        np.testing.assert_allclose(u, oracles.text_unit(rnn.cell, h), atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_the_bidirectional_layer_follows_the_equations(seed):
    inputs, mask = padded_batch(seed, time=4 + seed)
    layer = built(BidirectionalTextUnitGRU(4))
    padded = [each.numpy() for each in layer(inputs, mask=mask)]
    tokens, lengths = pack(inputs, mask)
    expected = [oracles.bgru(layer, row[real]) for row, real in zip(inputs, mask, strict=True)]
    for i, packed in enumerate(layer(tokens, lengths=lengths)):
        wanted = np.concatenate([pair[i] for pair in expected])
        np.testing.assert_allclose(packed, wanted, atol=1e-5)
        np.testing.assert_allclose(padded[i][mask], wanted, atol=1e-5)
        assert not padded[i][~mask].any()


@pytest.mark.parametrize("reverse", [False, True])
def test_a_cell_with_two_states_equals_keras_lstm(reverse):
    inputs, mask = padded_batch(0)
    ours = built(Recurrence(LSTMCell(4), reverse=reverse))
    lstm = built(keras.layers.LSTM(4, return_sequences=True, go_backwards=reverse))
    lstm.set_weights(ours.get_weights())
    expected = lstm(inputs, mask=tf.constant(mask)).numpy()[:, :: -1 if reverse else 1]
    np.testing.assert_allclose(ours(inputs, mask=mask).numpy()[mask], expected[mask], atol=1e-5)


@pytest.mark.parametrize("training", [False, True])
def test_indices_into_a_table_give_what_the_gathered_rows_give(training):
    random = np.random.default_rng(0)
    table = tf.constant(random.normal(size=(4, 5)), tf.float32)
    indices, lengths = random.integers(0, 4, 11, "int32"), np.array([3, 0, 8], "int32")
    layer = built(Recurrence(TextUnitGRUCell(4), reverse=True))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(table)
        indexed = layer(table, lengths=lengths, indices=indices, training=training)
        gathered = layer(tf.gather(table, indices), lengths=lengths)
    np.testing.assert_allclose(indexed, gathered, atol=1e-6)
    slopes = [tf.convert_to_tensor(tape.gradient(each, table)) for each in (indexed, gathered)]
    np.testing.assert_allclose(*slopes, atol=1e-5)


@pytest.mark.parametrize(
    ("make", "oracle"),
    [
        (lambda: CARUCell(4), oracles.caru),
        (lambda: MTGRUCell(4, timescale=1.7), lambda cell, x: oracles.gru(cell, x, timescale=1.7)),
    ],
    ids=["caru", "mtgru"],
)
@pytest.mark.parametrize("depth", [1, 4])
def test_stacked_cells_follow_the_equations_in_keras_rnn_and_in_ours(make, oracle, depth):
    inputs, mask = padded_batch(0)
    cells = [make() for _ in range(depth)]
    rnn = built(keras.layers.RNN(cells if depth > 1 else cells[0], return_sequences=True))
    ours, expected = inputs, [row[real] for row, real in zip(inputs, mask, strict=True)]
    for cell in cells:
        ours = Recurrence(cell)(ours, mask=mask)
        expected = [oracle(cell, sequence) for sequence in expected]
    for actual in (ours, rnn(inputs, mask=tf.constant(mask))):
        np.testing.assert_allclose(actual.numpy()[mask], np.concatenate(expected), atol=1e-5)


def test_caru_tells_its_first_step_by_position_and_has_the_papers_size():
    layer = built(Recurrence(CARUCell(4)))
    assert layer.count_params() == 2 * 4 * (5 + 4) + 4 * 4
    layer.cell.bias.assign(np.zeros(8))
    inputs = np.array([[[0] * 5, [1] * 5]], "float32")
    first, second = layer(inputs)[0].numpy()
    assert not first.any()
    np.testing.assert_allclose(second, oracles.caru(layer.cell, inputs[0])[1], atol=1e-6)
    assert not np.allclose(second, layer(inputs[:, 1:])[0, 0], atol=0.01)
