"""`novelty` and `off_topic`, from a fit to its export."""

import dataclasses

import numpy as np
import pytest
import tensorflow as tf

from bgru_caru import InputError, TextClassifier, load
from bgru_caru.runtime.novelty import STRANGENESS
from bgru_caru.runtime.task import ONE_LABEL, SEVERAL_LABELS
from bgru_caru.runtime.vocabulary import UNKNOWN
from bgru_caru.training.novelty import (
    UNRANKED,
    fit_novelty,
    threshold_for_examples,
    threshold_for_share,
    token_strangeness,
)
from tests.helpers import TINY, made_up_messages

QUICK = TINY | {"epochs": 1, "epoch_steps": 1, "adversarial": 0, "min_texts": 2}
# Each has the word that gives a label away, so the model is sure of it.
STRANGE = ["my zebra is great", "great quokkas whirl", "awful 天气 预报", "jazz awful yoghurt myth"]
PASTED = "vexjuwy keeps the code quizchaw"


@pytest.fixture(scope="module")
def fitted():
    texts, labels = made_up_messages(400)
    texts[:12] = [f"{text} {PASTED}" for text in texts[:12]]
    return TextClassifier(target_precision=0.9, **QUICK).fit(texts, labels)


def test_a_text_of_strange_words_is_off_topic_and_unanswered_however_sure_the_model_is(fitted):
    threshold = fitted.manifest.calibration.abstain_below
    assert (fitted.predict_proba(STRANGE).max(axis=1) > threshold).all()
    assert fitted.off_topic(STRANGE).all()
    assert not fitted.confident(STRANGE).any()
    assert fitted.novelty([]).shape == (0,)


def test_the_cross_fit_stores_its_share_off_topic_and_new_texts_have_no_more(fitted):
    texts, _ = made_up_messages(2000, seed=1)
    reported, held = fitted.manifest.own_scores["off_topic_share"], fitted.record_.held_out.answers
    assert reported == held.off_topic.mean()
    assert 0.02 < reported < 0.07
    assert fitted.off_topic(texts).mean() < 0.07  # The model that ships has learned from more.
    assert fitted.confident(texts).mean() > 0.9
    assert not (held.confident & held.off_topic).any()


def test_a_rounded_export_has_the_same_novelty_in_the_graph_and_in_the_runtime(
    fitted, tmp_path, unverified
):
    texts, classifier = [*STRANGE, *made_up_messages(20, seed=1)[0]], TextClassifier()
    vars(classifier).update(vars(fitted))
    version = classifier.compact().export(tmp_path)
    served = tf.saved_model.load(version).signatures["serving_default"](tf.constant(texts))
    loaded = load(version)
    np.testing.assert_allclose(served["novelty"], loaded.novelty(texts), atol=1e-5)
    np.testing.assert_array_equal(served["off_topic"], loaded.off_topic(texts))
    np.testing.assert_array_equal(served["confident"], loaded.confident(texts))
    np.testing.assert_array_equal(loaded.novelty(texts), classifier.novelty(texts))


def test_a_public_word_that_one_passage_has_is_as_strange_as_one_that_none_has(tmp_path):
    # The first thousands of words are there so that these two are of much the same rank.
    words = [*(f"w{i}" for i in range(3000)), "quizchaw", "unwritten", "great"]
    (tmp_path / "vectors.txt").write_text("".join(f"{word} 0.1 0.2\n" for word in words))
    texts, labels = made_up_messages(60)
    texts[:12] = [f"{text} {PASTED}" for text in texts[:12]]
    settings = QUICK | {"model": "bgru_att", "vectors": str(tmp_path / "vectors.txt")}
    model = TextClassifier(**settings).fit(texts, labels, made_up_messages(9, 1)).predictor.model
    pasted, unwritten, common = (
        model.weights[STRANGENESS][model.words.index(w)] for w in words[-3:]
    )
    assert pasted == pytest.approx(unwritten, abs=1e-3)
    assert common < unwritten / 10


def test_a_word_is_stranger_the_more_other_texts_have_it_and_the_less_ours_do():
    texts, ranks = np.array([0, 50, 0, 900, 900, 0, 0]), np.array([*[UNRANKED] * 4, 5, UNRANKED, 5])
    own = token_strangeness(texts, ranks)
    assert own[3] < own[4] < own[5] == own[UNKNOWN] < own[6]


@pytest.mark.parametrize("task", [ONE_LABEL, SEVERAL_LABELS])
def test_new_texts_reach_the_threshold_as_often_as_asked_even_with_few_rows_to_a_label(task):
    def rows(count):
        logits, labels = random.normal(-4, 1, (count, 100)), random.integers(100, size=count)
        logits[np.arange(count), labels] += random.normal(10 + labels / 20, 2)
        return logits, random.uniform(0, 0.3, count)

    random, shares = np.random.default_rng(0), []
    for _ in range(20):
        measure, own = fit_novelty(*rows(300), np.ones(300), task)
        threshold = threshold_for_share(own, np.ones(300), 0.1)
        shares.append(np.mean(measure.of(*rows(1000), task) >= threshold))
    assert np.mean(shares) == pytest.approx(0.1, abs=0.012)


@pytest.mark.parametrize(
    ("task", "labels", "weight"),
    [(ONE_LABEL, 2, 0.08), (ONE_LABEL, 16, 0.16), (SEVERAL_LABELS, 16, 0.08)],
)
def test_weak_evidence_counts_for_more_among_many_rival_labels(task, labels, weight):
    measure, _ = fit_novelty(3 * np.eye(labels), np.zeros(labels), np.ones(labels), task)
    usual, weaker = measure.of(np.eye(labels)[0] * [[3], [0]], np.zeros(2), task)
    assert weaker - usual == pytest.approx(weight * measure.usual_leads[0])


def test_thresholds():
    novelty, weights = np.arange(10.0), np.ones(10)
    assert threshold_for_share(novelty, weights, 0.2) == 7.5
    assert threshold_for_share(novelty, weights, 0.05) is None
    assert threshold_for_share(novelty, weights, 0) is None
    assert threshold_for_share(np.zeros(10), weights, 0.5) is None
    assert threshold_for_examples(novelty, weights, np.array([1.5, 8.5, 8.7, 20])) == 8.25
    assert threshold_for_examples(novelty, weights, novelty) is None


def test_with_no_rows_held_out_it_measures_novelty_and_calls_nothing_off_topic():
    classifier = TextClassifier(**QUICK).fit(*made_up_messages(8))
    assert np.isfinite(classifier.novelty(STRANGE)).all()
    assert not classifier.off_topic(STRANGE).any()
    with pytest.raises(InputError, match="too few rows to hold any out"):
        classifier.tune(off_topic=STRANGE)


def test_a_measure_for_other_words_is_refused(fitted):
    model = fitted.predictor.model
    with pytest.raises(ValueError, match="for other words"):
        dataclasses.replace(model, weights=model.weights | {STRANGENESS: np.zeros(3, "f")})
