import json

import keras
import numpy as np
import pytest
import tensorflow as tf

from bgru_caru import TextClassifier, build_model, load
from bgru_caru.data.splits import split
from bgru_caru.datasets import load_dataset
from bgru_caru.evaluation.held_out import HeldOut, score
from bgru_caru.networks import LazyAdam
from bgru_caru.runtime.defaults import MULTILINGUAL_VECTORS
from bgru_caru.training.recipe import Shape, choose
from tests.helpers import TINY, TINY_FLAGS, command, toy_examples, write_csv
from tests.test_own_data import multi_label_examples


def test_the_rules_go_by_size_length_and_script_and_yield_to_what_is_given():
    def chosen(texts, **given):
        return choose(Shape.of(texts), given)

    assert [chosen(["a b"] * n).batch_size for n in (99, 999, 99_999, 999_999)] == [16, 32, 64, 128]
    assert chosen(["a b"] * 999_999).adversarial == 0 < chosen(["a b"]).adversarial
    long = ["so it goes. " * 100] * 6000
    assert (chosen(long).network, chosen(long).units) == ("caru", 256)
    assert chosen(long, network="bgru_att").adversarial == 0
    assert chosen(["a b"], network="caru").adversarial == 0
    given = chosen(long, network="bgru_att", units=7, cell=None)
    assert (given.network, given.units) == ("bgru_att", 7)
    assert chosen(["很好吃 ok", "плохо"]).vectors == MULTILINGUAL_VECTORS
    assert chosen(["très bien 好", "👍"]).vectors == chosen(["123"]).vectors != MULTILINGUAL_VECTORS
    assert chosen(["a"], optimizer="adadelta").learning_rate == 1 > chosen(["a"]).learning_rate


@pytest.mark.parametrize("rate", [0, None], ids=["a useless network", "a trained one"])
def test_on_validation_rows_it_is_never_below_the_baseline(rate):
    rows = split(load_dataset("sample"), max_examples=400)
    classifier = TextClassifier(**TINY, learning_rate=rate)
    fitted = classifier.fit_examples(rows.train, rows.validation, None, baseline=True)
    baseline = HeldOut(rows.validation, fitted.baseline.answer(rows.validation.texts)).score(
        "accuracy"
    )
    assert score(classifier.predictor, rows.validation).accuracy >= baseline.accuracy > 0.6


def test_both_paths_are_in_the_answers_the_explanations_and_the_keras_model(tmp_path):
    # No word is common enough for the vocabulary but "so", so only n-grams can tell the label.
    texts = [
        f"so {cue}{chr(97 + i % 26)}{chr(97 + i // 26)}"
        for cue in ("yum", "ugh")
        for i in range(80)
    ]
    classifier = TextClassifier(**TINY, network="bgru_att_bag").fit(
        texts, ["good"] * 80 + ["bad"] * 80
    )
    new = ["so yummy", "ughhh so"]
    assert load(classifier.export(tmp_path)).predict(new).tolist() == ["good", "bad"]
    assert [each.strongest(1)[0].text for each in classifier.explain(new)] == ["yummy", "ughhh"]
    trained_on = classifier.to_keras()
    assert np.isfinite(trained_on.train_on_batch(tf.constant(new), np.array([1, 0]))).all()
    trained_on.save(tmp_path / "trained.keras")
    classifier.to_keras().save(tmp_path / "whole.keras")
    model = keras.saving.load_model(tmp_path / "whole.keras")
    np.testing.assert_allclose(model(tf.constant(new)), classifier.predict_proba(new), atol=1e-5)


def test_long_texts_get_the_document_network_and_the_command_says_so(here):
    texts, labels = toy_examples(150)
    long = [f"{text}. " + "It was so very so. " * 40 for text in texts]
    write_csv("long.csv", [("text", "label"), *zip(long, labels, strict=True)])
    flags = ["--dataset=long.csv", "--vectors=none", "--epoch_steps=1", "--compact", "--json"]
    run = command("train", *TINY_FLAGS, *flags)
    assert "auto takes caru with 8 units, batches of 50, adam" in run.stderr
    assert "× network + " in run.stderr
    assert json.loads(run.stdout)["accuracy"] > 0.8
    explanation = load("saved_models/auto_long").explain("So it was. It was great! So.")
    assert explanation.strongest(1, explanation.sentences)[0].text == "It was great!"


def test_it_learns_several_labels_to_a_row():
    texts, labels = multi_label_examples(500)
    classifier = TextClassifier(**TINY).fit(texts[:400], labels[:400])
    assert classifier.evaluate(texts[400:], labels[400:]).micro_f1 > 0.95


def test_lazy_adam_follows_its_equations_and_leaves_other_rows_alone():
    table, dense, stock = (keras.Variable(np.ones(shape, "f")) for shape in [(3, 2), 2, 2])
    ours, theirs = LazyAdam(0.1, table_rate=0.5), keras.optimizers.Adam(0.1, epsilon=1e-8)
    expected, squares = np.ones((3, 2)), np.zeros((3, 2))
    for step, rows in enumerate([[0, 0], [1, 0], [1, 1]], start=1):
        values = np.random.default_rng(step).normal(size=(2, 2)).astype("f")
        ours.apply([tf.IndexedSlices(values, rows, [3, 2]), tf.constant(values[0])], [table, dense])
        theirs.apply([tf.constant(values[0])], [stock])
        for row in set(rows):
            g = values[np.equal(rows, row)].sum(axis=0)
            squares[row] = 0.999 * squares[row] + 0.001 * g**2
            expected[row] -= 0.05 * g / np.sqrt(squares[row] / (1 - 0.999**step))
    np.testing.assert_allclose(table, expected, atol=1e-5)
    np.testing.assert_allclose(dense, stock, atol=1e-5)


@pytest.mark.parametrize("network", ["bgru_att_max", "caru"])
def test_an_adversarial_step_is_the_mean_of_a_plain_one_and_a_pushed_one(network):
    sizes = {"vocabulary_size": 9, "num_classes": 3, "units": 4, "embedding_size": 5}
    model = build_model("auto", network=network, dropout=0, adversarial=0.3, **sizes)
    model.compile(keras.optimizers.SGD(1.0), "sparse_categorical_crossentropy")
    # No word repeats, so to move a word's row is to move one token.
    texts = [[3, 4], [5, 6, 7]]
    ids = np.array([[3, 4, 0, 0], [5, 2 * (network == "caru"), 6, 7]])
    targets, start = np.array([0, 2]), model.get_weights()

    def gradients():
        with tf.GradientTape() as tape:
            loss = model.compute_loss(ids, targets, model(ids, training=True))
        return [tf.convert_to_tensor(g).numpy() for g in tape.gradient(loss, model.weights)]

    plain, table = gradients(), start[0].copy()
    for rows in texts:
        length = np.sqrt(np.square(table[rows]).sum() / len(rows))
        table[rows] += 0.3 * length * plain[0][rows] / np.linalg.norm(plain[0][rows])
    model.set_weights([table, *start[1:]])
    pushed = gradients()
    model.set_weights(start)
    model.train_on_batch(ids, targets)
    for before, after, a, b in zip(start, model.get_weights(), plain, pushed, strict=True):
        np.testing.assert_allclose(before - after, (a + b) / 2, atol=1e-5)
