import copy
import gc
import inspect
import pickle
import weakref

import keras
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

import bgru_caru
from bgru_caru import InputError, TextClassifier, load, spark
from tests.helpers import LEARNING, TINY, made_up_messages, toy_examples, toy_fit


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


@pytest.mark.parametrize("model", ["auto", "caru_cheb"])
def test_training_and_exporting_leave_no_keras_weights_behind(
    model, tmp_path, monkeypatch, unverified
):
    made, make = [], keras.Variable._initialize

    def watched(variable, value):
        make(variable, value)
        made.append(weakref.ref(variable.value.handle))

    monkeypatch.setattr(keras.src.backend.Variable, "_initialize", watched)
    classifier = toy_fit(TextClassifier(model, **TINY), 100)
    classifier.export(tmp_path, force=True)
    memory = weakref.ref(classifier.predictor.model.weights["logits-kernel"])
    del classifier
    for _ in range(3):
        gc.collect()
    assert len(made) > 20
    assert [each for each in [*made, memory] if each() is not None] == []


def test_two_rows_train_with_no_validation():
    classifier = TextClassifier(**TINY, min_texts=1).fit(["great", "awful"], ["good", "bad"])
    assert classifier.metadata_["best_epoch"] == 2


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ("one text", ["a"], "texts must be a list"),
        (["a", None], ["x", "y"], r"texts\[1\] is None"),
        (["a", "b"], ["x"], "2 texts and 1 labels"),
        ([], [], "no texts and no labels"),
        (["a", "b"], [1, float("nan")], r"labels\[1\] is nan"),
        (["a", "b"], ["x", 2], r"labels\[1\] is 2"),
        (["a", "b"], ["x", "x"], "at least two labels"),
        (["a", "b"], [["x"], "y"], r"labels\[1\] is 'y'"),
        (["a", "b"], np.array([[0, 2], [1, 0]]), "only 0 and 1"),
        (["a", "é" * 1_000_001], ["x", "y"], r"texts\[1\] has 2,000,002 bytes"),
        (["a"] * 30, range(30), "look like texts or ids"),
        (["a"] * 10_002, [i // 2 for i in range(10_002)], "the limit is 5,000"),
        (["", " "], ["x", "y"], "Every training text is empty"),
    ],
)
def test_bad_input_is_named(texts, labels, message):
    with pytest.raises(InputError, match=message):
        TextClassifier(**TINY).fit(texts, labels)


def test_predicting_before_fitting_says_so():
    with pytest.raises(InputError, match="Call fit"):
        TextClassifier().predict(["a"])


@pytest.mark.parametrize(
    "name",
    [
        *("estimator_cloneable", "estimator_repr", "estimator_tags_renamed", "valid_tag_types"),
        *("no_attributes_set_in_init", "do_not_raise_errors_in_init_or_set_params", "set_params"),
        *("parameters_default_constructible", "get_params_invariance", "mixin_order"),
        "estimators_unfitted",
    ],
)
def test_scikit_learns_checks_that_need_no_table_of_numbers_pass(name):
    getattr(estimator_checks, f"check_{name}")("TextClassifier", TextClassifier())


def test_scikit_learn_routes_only_weights_and_groups_as_metadata():
    routing = TextClassifier().get_metadata_routing()
    data = {"validation_data", "soft_data", "unlabelled"}
    assert set(routing.fit.requests) == {"sample_weight", "groups", *data}
    assert (set(routing.score.requests), routing.predict.requests) == ({"sample_weight"}, {})


def test_a_pickle_has_no_texts_and_answers_and_exports_as_its_classifier_does(tmp_path):
    texts, labels = made_up_messages(100)
    classifier = TextClassifier(**TINY).fit(
        X=[f"{text} qz{i}x" for i, text in enumerate(texts)], y=labels
    )
    pickled = pickle.dumps(classifier)
    assert not any(text.encode() in pickled for text in texts)
    assert classifier.record_.words.values[:20].tobytes() not in pickled
    copied = load(pickle.loads(pickled).export(tmp_path))
    np.testing.assert_array_equal(copied.predict_proba(texts), classifier.predict_proba(texts))


def test_scikit_learns_tools_take_it_with_pandas_columns(holdout):
    frame = pd.DataFrame(dict(zip(["text", "label"], toy_examples(700), strict=True)))
    frame.index += 1000
    classifier = TextClassifier(**LEARNING, pool_size=(3, 3))
    assert is_classifier(classifier)
    assert clone(classifier).get_params() == classifier.get_params()
    pipeline = make_pipeline(FunctionTransformer(lambda rows: rows[["text"]]), classifier)
    grid = {"textclassifier__learning_rate": [0, 1]}
    search = GridSearchCV(pipeline, grid, cv=[(np.arange(600), np.arange(600, 700))])
    search.fit(frame, frame["label"].astype("category"))
    assert search.best_params_ == {"textclassifier__learning_rate": 1}
    assert search.score(frame, frame["label"]) > 0.9
    copied = copy.deepcopy(search.best_estimator_[-1])
    np.testing.assert_allclose(copied.predict_proba(frame["text"]), search.predict_proba(frame))

    untrained = clone(classifier).set_params(epochs=1, learning_rate=0)
    losses = cross_val_score(untrained, frame["text"], frame["label"], cv=2, scoring="neg_log_loss")
    np.testing.assert_allclose(losses, -np.log(3), atol=0.05)
    with pytest.raises(InputError, match="Unknown setting 'unit'"):
        classifier.set_params(unit=3)


def test_the_keras_model_on_strings_gives_the_same_answers_and_trains_on(trained, tmp_path):
    texts = np.array([*toy_examples(20, seed=3)[0], "", "GÉNIAL\u2028差"], object)
    trained.to_keras().save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    expected = trained.predict_proba(texts)
    np.testing.assert_allclose(model.predict(texts, verbose=0), expected, atol=1e-5)
    model.fit(texts, np.zeros(len(texts)), epochs=3, verbose=0)
    assert model.predict(texts, verbose=0)[:, 0].mean() > expected[:, 0].mean()
    np.testing.assert_array_equal(trained.predict_proba(texts), expected)


def test_a_rare_class_is_learned_from_rows_sorted_by_label(holdout):
    texts, labels = toy_examples(3000)
    rows = sorted(zip(labels, texts, strict=True))
    bad, good = ([row for row in rows if row[0] == label] for label in ("bad", "good"))
    labels, texts = zip(*bad, *good[:50], ("once", "it was so very okay"), strict=True)
    classifier = TextClassifier(**LEARNING).fit(texts, labels)
    assert classifier.classes_.tolist() == ["bad", "good", "once"]
    assert np.mean(classifier.predict([text for _, text in good[50:]]) == "good") > 0.9


def test_the_public_signatures_can_be_inspected():
    public = [getattr(bgru_caru, name) for name in bgru_caru.__all__] + [spark.label]
    for function in filter(inspect.isfunction, [*public, *vars(TextClassifier).values()]):
        assert inspect.signature(function).parameters
