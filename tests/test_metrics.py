import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, f1_score

from bgru_caru.metrics.answers import chosen_labels
from bgru_caru.metrics.intervals import Difference
from bgru_caru.metrics.reliability import Reliability
from bgru_caru.metrics.scores import Scores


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


@pytest.mark.parametrize("rows", [30, 1000])
def test_the_paired_interval_covers_the_truth_19_times_in_20(rows):
    draws = np.random.default_rng(0).multinomial(rows, [0.1, 0.15, 0.75], 4000)
    intervals = np.array([Difference(gained, lost, rows).interval for gained, lost, _ in draws])
    assert 0.935 < np.mean((intervals[:, 0] < -0.05) & (intervals[:, 1] > -0.05)) < 0.975
