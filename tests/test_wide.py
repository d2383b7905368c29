"""The wide path, against scikit-learn's TF-IDF on the n-grams as strings."""

import unicodedata

import numpy as np
import pytest
import tensorflow as tf
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union

from bgru_caru.datasets.examples import Examples
from bgru_caru.text.spelling import decompose
from bgru_caru.text.tokenizer import tokenize
from bgru_caru.text.words import split_words
from bgru_caru.training.linear import Linear, LinearModels
from bgru_caru.training.mixing import USUAL, fit_mix
from tests.helpers import toy_examples


def word_runs(words):
    words = [unicodedata.normalize("NFD", word) for word in words]
    return [" ".join(words[i : i + n]) for n in (1, 2, 3) for i in range(len(words) - n + 1)]


def character_runs(words):
    spaced = [f" {unicodedata.normalize('NFD', word)} " for word in words]
    return [w[i : i + n] for w in spaced for n in range(2, 6) for i in range(len(w) - n + 1)]


def features(models, texts):
    size = models.wide.hashes.shape[0]
    return models.scores(texts, Linear(np.eye(size, dtype="f"), np.zeros(size)))[0]


@pytest.fixture(scope="module")
def rows():
    return Examples.of(dict(zip(*toy_examples(120), strict=True)).items())


@pytest.fixture(scope="module")
def models(rows):
    return LinearModels(rows, ["bad", "good", "meh"])


def test_the_features_are_tf_idf_of_runs_of_words_and_of_characters(rows, models):
    options = {"sublinear_tf": True, "min_df": 2}
    oracle = make_union(
        *(TfidfVectorizer(analyzer=f, **options) for f in (word_runs, character_runs))
    )
    oracle.fit(split_words(rows.texts))
    texts = ["", *toy_examples(40, seed=1)[0], "greatest ge\u0301nial", "so so so so", "qq"]
    ours, expected = features(models, texts), oracle.transform(split_words(texts)).toarray()
    assert ours.shape[1] == expected.shape[1] + 1
    # The columns are in another order, which inner products don't see.
    np.testing.assert_allclose(ours @ ours.T, expected @ expected.T, atol=1e-5)


def test_what_one_text_alone_has_or_what_looks_private_leaves_no_trace(rows, models):
    texts = [f"{text} zq@xj.kv" for text in rows.texts] + ["Qzx Jjqk"] * 3
    known = LinearModels(Examples(texts, [*rows.labels, *["bad"] * 3]), ["bad", "good", "meh"])
    np.testing.assert_array_equal(known.wide.hashes, models.wide.hashes)


def test_the_words_shares_add_up_and_go_to_the_words_of_the_n_gram(models):
    wide, (kernel, _) = models.wide, models.plain()
    wide.kernel.assign(kernel)
    words, counts = tokenize(tf.constant(["qq it was great qq", "", "awful awful"]))
    found, slopes = wide.features(words, counts), np.eye(3, dtype="f")[[1, 2, 0]]
    shares = wide.word_shares(found, slopes, 7).numpy()
    totals = (wide.product(found).numpy() * slopes).sum(axis=1)
    np.testing.assert_allclose([shares[:5].sum(), 0, shares[5:].sum()], totals, atol=1e-5)
    assert shares[0] == shares[4] == 0 < shares[3] == shares[:5].max()
    assert shares[5] == pytest.approx(shares[6])


def test_naive_bayes_puts_more_of_its_weight_on_the_telling_words(models):
    cue, filler = features(models, ["great", "film"])
    plain, bayes = (
        np.abs(each.kernel[cue > 0, 1]).sum() / np.abs(each.kernel[filler > 0, 1]).sum()
        for each in (models.plain(), models.naive_bayes())
    )
    assert bayes > 2 * plain > 2


def test_characters_come_apart_as_unicode_says():
    words = ["", "café", "Ǻ", "한국어", "ᾂ", "が", "плохой", "👍", "\uffff", "\U0010ffff"]
    found = ["".join(map(chr, codes)) for codes in decompose(tf.constant(words)).to_list()]
    assert found == [unicodedata.normalize("NFD", word) for word in words]


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_mix_never_scores_below_the_plain_svm(multi_label):
    random = np.random.default_rng(0)
    for _ in range(60):
        rows = random.integers(1, 40)
        ticks = np.eye(3, dtype=np.int8)[random.integers(3, size=rows)]
        logits = ticks * random.uniform(-1, 3, (3, 1, 1)) + random.normal(size=(3, rows, 3))
        mix = fit_mix(logits, ticks if multi_label else ticks.argmax(axis=1))
        assert mix.scores["mix"] >= mix.scores["TF-IDF"]
        if not multi_label:
            mixed = np.tensordot(mix.weights[:3], logits, 1)
            right = [(each.argmax(1) == ticks.argmax(1)).sum() for each in (mixed, logits[1])]
            assert right[0] >= right[1]


def test_many_rows_give_the_weight_to_the_path_that_knows():
    random = np.random.default_rng(0)
    targets, logits = random.integers(3, size=3000), random.normal(size=(3, 3000, 3))
    logits[2] += 2 * np.eye(3)[targets]
    np.testing.assert_allclose(fit_mix(logits, targets).weights[:3], [0, 0, 2], atol=0.15)
    assert fit_mix(logits[:, :0], targets[:0]).weights is USUAL
