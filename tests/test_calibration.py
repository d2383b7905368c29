import numpy as np
import pytest

from bgru_caru.calibration import NEVER, calibrate, log_probabilities


def overconfident(rows, seed, factor=3):
    """Logits that are so many times too large, and labels drawn from the right ones."""
    random = np.random.default_rng(seed)
    logits = 2 * random.normal(size=(rows, 5))
    return factor * logits, (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


@pytest.mark.parametrize("factor", [0.5, 3])
def test_the_temperature_undoes_a_wrong_scale(factor):
    temperature = calibrate(*overconfident(5000, 0, factor), 0).temperature
    assert temperature == pytest.approx(factor, rel=0.05)


def test_a_few_right_answers_do_not_make_it_certain():
    logits = np.array([[2.0, 0], [0, 2]] * 4)
    scaled = logits / calibrate(logits, np.array([0, 1] * 4), 0).temperature
    assert np.exp(log_probabilities(scaled, False)).max() == pytest.approx(0.9, abs=0.01)


def test_new_rows_mostly_reach_the_target_precision_and_many_are_answered():
    logits, targets = overconfident(20_000, 99)
    reached, shares = [], []
    for seed in range(40):
        calibration = calibrate(*overconfident(1000, seed), 0.9)
        confidence = np.exp(log_probabilities(logits / calibration.temperature, False)).max(axis=1)
        answered = confidence >= calibration.abstain_below
        shares.append(answered.mean())
        reached.append(np.mean(logits.argmax(axis=1)[answered] == targets[answered]) >= 0.9)
    assert np.mean(reached) > 0.7
    assert np.mean(shares) > 0.15


def test_a_precision_that_the_rows_cannot_show_always_abstains():
    assert calibrate(*overconfident(50, 0), 0.99).abstain_below == NEVER


def test_each_common_label_gets_the_threshold_that_parts_its_rows():
    targets = (np.random.default_rng(0).random((400, 2)) < 0.3).astype(np.int8)
    logits = targets + np.array([-4.0, 2.0])
    calibration = calibrate(logits, targets, 0)
    probabilities = np.exp(log_probabilities(logits / calibration.temperature, True))
    np.testing.assert_array_equal(probabilities >= calibration.thresholds, targets)
