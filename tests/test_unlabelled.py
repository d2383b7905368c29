"""A frozen sentence encoder teaches the model on texts that have no labels."""

import json
from pathlib import Path

import numpy as np
import pytest

from bgru_caru import InputError, TextClassifier, load
from bgru_caru.data.examples import Examples
from bgru_caru.training.distillation import frozen
from bgru_caru.training.rows import TrainingRows
from tests.helpers import TINY, command, made_up_messages, write_csv, write_encoder

TEXTS, LABELS = made_up_messages(60)
# Only the encoder knows that these words mean what "great" and "awful" do.
OTHERS, TESTS = (
    [text.replace("great", "qwibble").replace("awful", "snarfle") for text in own]
    for own in (made_up_messages(500, seed=1)[0], made_up_messages(100, seed=2)[0])
)


@pytest.fixture
def encoder(here):
    words = sorted({word for text in TEXTS + OTHERS for word in text.split()})
    table = np.random.default_rng(0).normal(0, 0.1, (len(words), 80))
    for column, alike in enumerate([("great", "qwibble"), ("awful", "snarfle")]):
        table[np.isin(words, alike), column] = 3
    return write_encoder(here / "encoder", words, table)


def test_the_model_learns_words_that_no_labelled_row_has_and_never_a_test_row(encoder):
    write_csv("rows.csv", [("text", "label"), *zip(TEXTS, LABELS, strict=True)])
    answers = made_up_messages(100, seed=2)[1]
    write_csv("test.csv", [("text", "label"), *zip(TESTS, answers, strict=True)])
    Path("more.txt").write_text("\n".join([*OTHERS, *map(str.upper, TESTS[:7]), *TEXTS[:5]]))
    flags = ["--dataset=rows.csv", "--test_file=test.csv", "--unlabelled=more.txt", "--json"]
    run = command("train", *flags, f"--encoder={encoder}")
    assert "Left out 7 texts like test rows" in run.stderr
    assert "Left out 5 texts like labelled rows" in run.stderr
    result = json.loads(run.stdout)
    assert result["accuracy"] > 0.9 > 0.7 > result["baselines"]["TF-IDF"]["accuracy"]
    assert load(result["model_dir"]).metadata_["data"]["teacher"] == "hf:encoder"


def taught(labels, encoder):
    rows = TrainingRows.of(["bad", "good"], Examples(TEXTS, labels), None, None, None)
    return rows, frozen.teach(rows, OTHERS, encoder, Path(), print)


def test_a_folds_student_learns_nothing_of_the_labels_that_it_is_scored_on(encoder, monkeypatch):
    rows, soft = taught(LABELS, encoder)
    fold = rows.splits.folds[1]
    changed = ["good" if i in fold.held_out else label for i, label in enumerate(LABELS)]
    monkeypatch.setattr("bgru_caru.training.rows.choose_splits", lambda *_: rows.splits)
    both = [
        TrainingRows.of(rows.classes, rows.examples, None, own, None)
        for own in (soft, taught(changed, encoder)[1])
    ]
    first, second = (own.targets_for(fold)[own.learned(fold)] for own in both)
    assert len(first) == len(fold.train) + 100
    np.testing.assert_array_equal(first, second)
    first, second = (own.targets_for(rows.splits.final) for own in both)
    assert np.abs(first - second).max() > 0.05


def test_it_teaches_several_labels_to_a_row_and_takes_a_sample_of_many_texts(
    encoder, monkeypatch, capsys
):
    monkeypatch.setattr(frozen, "MOST_TEXTS", 300)
    labels = [["good", "any"] if label == "good" else ["any"] for label in LABELS]
    classifier = TextClassifier(**TINY | {"epochs": 8, "verbose": True}, encoder=encoder)
    classifier.fit(TEXTS[:40], labels[:40], (TEXTS[40:], labels[40:]), unlabelled=OTHERS)
    assert "a sample of 300" in capsys.readouterr().err
    liked = np.array(["qwibble" in text for text in TESTS])
    good = classifier.predict_proba(TESTS)[:, 1]
    assert good[liked].mean() > good[~liked].mean() + 0.1


def test_with_enough_labelled_rows_it_says_that_it_has_nothing_to_teach(monkeypatch, capsys):
    monkeypatch.setattr(frozen, "ENOUGH_ROWS", 50)
    assert taught(LABELS, "hf:never/opened")[1] is None
    assert "From 60 labelled rows" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("texts", "more", "message"),
    [
        (["很好吃", "太慢了"], {"unlabelled": ["还行"]}, "reads only Latin script"),
        (["so good", "so bad"], {"unlabelled": ["So good"]}, "no unlabelled texts but those like"),
        (["so good", "so bad"], {"unlabelled": []}, "no unlabelled texts"),
        (["a", "b"], {"unlabelled": ["c"], "soft_data": (["d"], [[1, 0]])}, "not both"),
    ],
)
def test_what_it_cant_teach_on_is_named(texts, more, message):
    with pytest.raises(InputError, match=message):
        TextClassifier(**TINY).fit(texts, ["x", "y"], **more)
