import pytest
from scipy.stats import binomtest

from bgru_caru.metrics import Scores


def test_figures_for_each_class():
    scores = Scores.of(list("aaabbd"), list("aabbca"), list("abce"))
    assert scores.labels == list("abced")
    assert scores.confusion[0].tolist() == [2, 1, 0, 0, 0]
    assert scores.accuracy == 0.5
    assert scores.classes["a"] == pytest.approx(
        {"precision": 2 / 3, "recall": 2 / 3, "f1": 2 / 3, "examples": 3}
    )
    assert scores.macro_f1 == pytest.approx((2 / 3 + 1 / 2 + 0 + 0) / 4)
    assert (scores + scores).examples == 12


def test_precision_is_not_recall():
    row = Scores.of(list("aaab"), list("abbb"), list("ab")).classes["a"]
    assert (row["precision"], row["recall"]) == (1, pytest.approx(1 / 3))


@pytest.mark.parametrize(("right", "rows"), [(0, 5), (7, 10), (20, 20), (880, 1066)])
def test_the_interval_is_wilsons(right, rows):
    scores = Scores.of(["a"] * rows, ["a"] * right + ["b"] * (rows - right), ["a", "b"])
    expected = binomtest(right, rows).proportion_ci(method="wilson")
    assert scores.accuracy_interval == pytest.approx((expected.low, expected.high), abs=1e-6)
