import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score

from bgru_caru.evaluation.intervals import Difference
from bgru_caru.evaluation.reliability import Reliability
from bgru_caru.evaluation.scores import Scores
from bgru_caru.runtime.answers import chosen_labels


def test_figures_for_each_class():
    scores = Scores(list("aaabbd"), list("aabbca"), list("abce"))
    assert scores.labels == list("abced")
    assert scores.confusion[0].tolist() == [2, 1, 0, 0, 0]
    assert scores.accuracy == 0.5
    assert scores.classes["a"] == pytest.approx(
        {"precision": 2 / 3, "recall": 2 / 3, "f1": 2 / 3, "examples": 3}
    )
    assert scores.macro_f1 == pytest.approx((2 / 3 + 1 / 2 + 0 + 0) / 4)
    assert (scores + scores).examples == 12


def test_precision_is_not_recall():
    row = Scores(list("aaab"), list("abbb"), list("ab")).classes["a"]
    assert (row["precision"], row["recall"]) == (1, pytest.approx(1 / 3))


@pytest.mark.parametrize(("right", "rows"), [(0, 5), (7, 10), (20, 20), (880, 1066)])
def test_the_interval_is_wilsons(right, rows):
    scores = Scores(["a"] * rows, ["a"] * right + ["b"] * (rows - right), ["a", "b"])
    expected = binomtest(right, rows).proportion_ci(method="wilson")
    assert scores.accuracy_interval == pytest.approx((expected.low, expected.high), abs=1e-6)


def test_multi_label_scores_are_scikit_learns():
    true, predicted = np.random.default_rng(0).random((2, 200, 4)) < [0.1, 0.3, 0.5, 0.05]
    scores = Scores(chosen_labels(true, "abcd"), chosen_labels(predicted, "abcd"), "abcd")
    assert scores.accuracy == pytest.approx(accuracy_score(true, predicted))
    assert scores.micro_f1 == pytest.approx(f1_score(true, predicted, average="micro"))
    assert scores.macro_f1 == pytest.approx(f1_score(true, predicted, average="macro"))


def test_unseen_labels_are_scored_with_and_without():
    result = Scores(list("aabz"), list("abba"), list("ab")).to_json()
    assert (result["accuracy"], result["unseen_labels"]) == (0.5, ["z"])
    assert result["without_unseen"]["accuracy"] == pytest.approx(2 / 3)


def test_the_calibration_error_weighs_each_bins_gap_by_its_rows():
    confidence, right = np.array([0.95, 0.95, 1.0, 0.62]), np.array([1, 1, 0, 1], bool)
    reliability = Reliability(confidence, right, confidence > 0.9)
    assert reliability.expected_error == pytest.approx((abs(2.9 - 2) + abs(0.62 - 1)) / 4)
    assert reliability.abstention == pytest.approx({"answered": 0.75, "precision": 2 / 3})


@pytest.mark.parametrize(("rows", "copies"), [(30, 1), (1000, 1), (200, 4)])
def test_the_paired_interval_covers_the_truth_19_times_in_20(rows, copies):
    random, families, held = np.random.default_rng(0), np.repeat(np.arange(rows), copies), []
    for _ in range(2000):
        outcomes = random.choice(3, rows, p=[0.1, 0.15, 0.75])[families]
        low, high = Difference.between(outcomes > 0, outcomes != 1, families).interval
        held.append(low < -0.05 < high)
    assert 0.93 < np.mean(held) < 0.98


def noisy(rows, seed, copies=1, right=0.7):
    random, shares = np.random.default_rng(seed), [0.8, 0.15, 0.05]
    true, guess = random.choice(list("abc"), (2, rows), p=shares)
    predicted = np.where(
        np.random.default_rng([seed, int(100 * right)]).random(rows) < right, true, guess
    )
    families = np.repeat(np.arange(rows), copies)
    return Scores(true[families].tolist(), predicted[families].tolist(), "abc", None, families)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("metric", ["accuracy", "macro_f1", "balanced_accuracy"])
def test_each_metrics_intervals_hold_the_truth_and_count_families(metric, copies):
    truth, worse = (getattr(noisy(200_000, 0, right=right), metric) for right in (0.7, 0.5))
    held = []
    for seed in range(1, 301):
        scores = noisy(400, seed, copies)
        gain = scores.gain_over(noisy(400, seed, copies, 0.5), metric)
        intervals = [(scores.interval(metric), truth), (gain.interval, truth - worse)]
        held.append([low < value < high for (low, high), value in intervals])
    assert all(0.91 < share < 0.995 for share in np.mean(held, axis=0))


def test_balanced_accuracy_is_scikit_learns():
    scores = noisy(300, 0)
    assert scores.balanced_accuracy == pytest.approx(
        balanced_accuracy_score(scores.true, scores.predicted)
    )
    true, predicted = np.random.default_rng(0).random((2, 200, 2)) < [0.1, 0.4]
    several = Scores(chosen_labels(true, "ab"), chosen_labels(predicted, "ab"), "ab")
    each = map(balanced_accuracy_score, true.T, predicted.T, strict=True)
    assert several.balanced_accuracy == pytest.approx(np.mean(list(each)))


def test_the_interval_of_stand_ins_is_wider_and_reaches_higher_by_what_more_rows_may_bring():
    stand_ins = Scores(["a"] * 300, ["a"] * 240 + ["b"] * 60, "ab", trained_share=0.64)
    low, high = binomtest(160, 200).proportion_ci(method="wilson")
    assert stand_ins.accuracy_interval == pytest.approx((low, 1 - 0.8 * (1 - high)), abs=1e-6)
