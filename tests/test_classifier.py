import gc
import weakref

import numpy as np
import pytest

from bgru_caru import InputError, TextClassifier, load
from tests.helpers import TINY, toy_examples


def test_it_learns(trained):
    texts, labels = toy_examples(200, seed=1)
    assert trained.classes_.tolist() == ["bad", "good", "meh"]
    assert np.mean(trained.predict(np.array(texts)) == labels) > 0.9


def test_every_row_gets_its_own_answer_in_order(trained):
    texts = [*toy_examples(3, seed=2)[0], "", "lone \ud83d surrogate"]
    many = trained.predict_proba(texts * 1000)
    np.testing.assert_allclose(many, np.tile(trained.predict_proba(texts), (1000, 1)), atol=1e-5)
    assert trained.predict_proba([]).shape == (0, 3)


def test_the_end_of_a_long_text_is_read(trained):
    start = "the film was so. " * 200
    good, bad = trained.predict_proba([start + "great great", start + "awful awful"])
    assert np.abs(np.log(good / bad)).max() > 1e-4


def test_numbers_as_labels_come_back_as_numbers(tmp_path):
    texts, labels = toy_examples(100)
    numbers = np.array([{"bad": 2, "good": 10, "meh": 7}[label] for label in labels])
    classifier = TextClassifier(**TINY).fit(texts, numbers)
    loaded = load(classifier.export(tmp_path))
    assert loaded.classes_.tolist() == [2, 7, 10]
    assert loaded.evaluate(texts, 1.0 * numbers).accuracy == np.mean(
        loaded.predict(texts) == numbers
    )


@pytest.mark.parametrize("model", ["bgru_att_pool", "caru_cheb"])
def test_a_dropped_classifier_frees_its_weights(model, tmp_path):
    classifier = TextClassifier(model, **TINY).fit(*toy_examples(100))
    classifier.export(tmp_path)
    memory = weakref.ref(classifier.predictor.network.weights[0].value.handle)
    del classifier
    gc.collect()
    gc.collect()
    assert memory() is None


def test_two_rows_train_with_no_validation():
    classifier = TextClassifier(**TINY, min_texts=1).fit(["great", "awful"], ["good", "bad"])
    assert classifier.metadata_["best_epoch"] == 2


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ("one text", ["a"], "texts must be a list"),
        (["a", None], ["x", "y"], r"texts\[1\] is None"),
        (["a", "b"], ["x"], "2 texts and 1 labels"),
        (["a", "b"], [1, float("nan")], r"labels\[1\] is nan"),
        (["a", "b"], ["x", 2], r"labels\[1\] is 2"),
        (["a", "b"], ["x", "x"], "at least two labels"),
        (["", " "], ["x", "y"], "Every training text is empty"),
    ],
)
def test_bad_input_is_named(texts, labels, message):
    with pytest.raises(InputError, match=message):
        TextClassifier(**TINY).fit(texts, labels)


def test_predicting_before_fitting_says_so():
    with pytest.raises(InputError, match="Call fit"):
        TextClassifier().predict(["a"])
