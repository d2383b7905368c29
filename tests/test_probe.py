import numpy as np
import pytest

from bgru_caru.runtime.task import ONE_LABEL, SEVERAL_LABELS
from bgru_caru.training.probe import Probe


def clusters(labels, rows, seed=0, noise=0.12):
    """Each label's centre, and rows about them."""
    random = np.random.default_rng(seed)
    centres = np.random.default_rng(labels).normal(0, 0.1, (labels, 40)).astype("f")
    targets = np.arange(rows) % labels
    return centres, centres[targets] + random.normal(0, noise, (rows, 40)).astype("f"), targets


def fit(vectors, targets, names, weights=None, task=ONE_LABEL, unlabelled=None):
    weights = np.ones(len(targets)) if weights is None else weights
    return Probe(vectors, targets, weights, names, task).fit(unlabelled)


def accuracy(probe, labels, noise=0.12):
    _, vectors, targets = clusters(labels, 3_000, seed=9, noise=noise)
    return np.mean(probe.logits(vectors).argmax(axis=1) == targets)


@pytest.mark.parametrize("seed", range(3))
def test_it_is_weighted_discriminant_analysis_with_directions_of_one_length(seed):
    centres, vectors, targets = clusters(4, 30, seed)
    weights = np.random.default_rng(seed).uniform(0.2, 2, 30)
    means = np.array([np.average(vectors, 0, weights * (targets == i)) for i in range(4)])
    residuals, means = vectors - means[targets], means - np.average(vectors, 0, weights)
    inverse = np.linalg.inv((weights * residuals.T) @ residuals + 9 * np.eye(40))
    expected = np.array([inverse @ mean / np.sqrt(mean @ inverse @ mean) for mean in means]).T
    kernel = fit(vectors, targets, 0 * centres, weights).kernel
    np.testing.assert_allclose(
        kernel / np.linalg.norm(kernel), expected / np.linalg.norm(expected), atol=1e-5
    )


def test_names_help_if_they_tell_of_their_rows_and_else_do_no_harm():
    centres, vectors, targets = clusters(30, 60, noise=0.2)
    plain, named, misnamed = (
        accuracy(fit(vectors, targets, names), 30, noise=0.2)
        for names in (0 * centres, centres, np.roll(centres, 1, axis=0))
    )
    assert named > plain + 0.1
    assert misnamed == pytest.approx(plain, abs=0.01)


def test_its_probabilities_suit_lopsided_labels():
    centres, vectors, targets = clusters(2, 4_000, noise=0.4)
    kept = (targets == 0) | (np.arange(4_000) % 20 == 1)
    vectors, targets = vectors[kept], targets[kept]
    probe = fit(vectors[:600], targets[:600], 0 * centres)
    rare = ONE_LABEL.probabilities(probe.logits(vectors[600:]))[:, 1]
    assert rare.mean() == pytest.approx(targets.mean(), abs=0.03)


def test_unlabelled_vectors_sharpen_the_means_of_a_few_rows():
    centres, vectors, targets = clusters(10, 20, noise=0.15)
    others = clusters(10, 2_000, seed=1, noise=0.15)[1]
    plain, taught = (fit(vectors, targets, 0 * centres, unlabelled=own) for own in (None, others))
    assert accuracy(taught, 10, 0.15) > accuracy(plain, 10, 0.15) + 0.02


def test_a_row_may_have_several_labels_or_none_and_a_label_no_row():
    random = np.random.default_rng(0)
    ticks = (random.random((400, 4)) < [0.3, 0.5, 0.1, 0]).astype("f")
    centres = random.normal(0, 0.15, (4, 40)).astype("f")
    vectors = ticks @ centres + random.normal(0, 0.1, (400, 40)).astype("f")
    probe = fit(vectors[:200], ticks[:200], 0 * centres, task=SEVERAL_LABELS)
    assert np.mean((probe.logits(vectors[200:]) > 0) == ticks[200:]) > 0.95


@pytest.mark.parametrize("rows", [2, 3, 9])
def test_one_row_to_a_label_is_enough(rows):
    centres, vectors, targets = clusters(rows, rows)
    logits = fit(vectors, targets, 0 * centres).logits(vectors)
    assert logits.argmax(axis=1).tolist() == targets.tolist()
