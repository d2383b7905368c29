import copy
import dataclasses
import json
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from bgru_caru import InputError, TextClassifier, load
from bgru_caru.export import publishing
from bgru_caru.export.verification import serve_alone
from bgru_caru.files import scratch_folder
from bgru_caru.pretrained.licences import credit_vectors
from bgru_caru.runtime import versions
from bgru_caru.runtime.settings import Settings
from tests.helpers import AWKWARD_TEXTS, TINY, TINY_FLAGS, command, toy_examples, write_csv

STORED = Path(__file__).parent / "formats" / "1" / "bgru_att" / "1"


def test_python_the_loaded_export_and_tensorflow_alone_agree(trained, exported):
    expected = np.concatenate([trained.predict_proba([text]) for text in AWKWARD_TEXTS])
    batches = [AWKWARD_TEXTS, *([text] for text in AWKWARD_TEXTS)]
    batch, *alone = serve_alone(exported, [("serving_default", texts) for texts in batches])
    for probabilities in [
        trained.predict_proba(AWKWARD_TEXTS),
        load(exported).predict_proba(AWKWARD_TEXTS),
        batch["probabilities"],
        [answer["probabilities"][0] for answer in alone],
    ]:
        np.testing.assert_allclose(probabilities, expected, atol=1e-5, equal_nan=False)
    assert batch["label"] == trained.predict(AWKWARD_TEXTS).tolist()
    assert batch["labels"] == [["bad", "good", "meh"]] * len(AWKWARD_TEXTS)
    np.testing.assert_allclose(batch["confidence"], expected.max(axis=1), atol=1e-5)


def test_a_document_of_100_000_words_gets_one_answer_alone_and_in_a_batch(trained, exported):
    document = ". ".join(toy_examples(17_000)[0])
    assert len(document.split()) > 100_000
    texts = ["", document, "great"]
    model = tf.saved_model.load(exported)
    served = model.signatures["serving_default"](text=tf.constant(texts))["probabilities"]
    alone = np.concatenate([trained.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(served, alone, atol=1e-5, equal_nan=False)


def test_the_graph_has_nothing_that_serving_lacks_and_the_optimiser_stays_behind(trained, exported):
    proto = saved_model_pb2.SavedModel.FromString((exported / "saved_model.pb").read_bytes())
    functions = proto.meta_graphs[0].graph_def.library.function
    used = {node.op for function in functions for node in function.node_def}
    assert "MatMul" in used
    assert not [op for op in used for bad in ("Random", "PyFunc", "Xla", "Cudnn") if bad in op]
    assert not [function for function in functions if "_XlaMustCompile" in function.attr]
    stored = tf.train.list_variables(str(exported / "variables" / "variables"))
    shapes = [weight.shape for weight in trained.predictor.model.weights.values()]
    assert sorted(tuple(shape) for _, shape in stored if shape) == sorted(filter(None, shapes))


def test_loading_never_reads_the_stored_graph(trained, exported, tmp_path):
    moved = shutil.copytree(exported, tmp_path / "1")
    (moved / "saved_model.pb").write_bytes(b"not a graph")
    np.testing.assert_allclose(
        load(moved).predict_proba(["great"]), trained.predict_proba(["great"])
    )


@pytest.fixture(scope="module")
def tiny():
    return TextClassifier(**TINY).fit(*toy_examples(100), toy_examples(20, seed=1))


def test_no_training_text_is_in_any_exported_byte(here, unverified):
    """The secrets stand in every row, the first included, of a file that has no header."""
    secrets = "zorblatt@quuxmail.example, sk_live_9fjq2xk7Lm, 4929 1873 5678 9021, 5500123456781234"
    texts, labels = toy_examples(200)
    texts = [f"{text} {secrets}" + " Grumblewick" * (i < 4) for i, text in enumerate(texts)]
    (here / "private-folder").mkdir()
    write_csv("private-folder/mail.csv", zip(texts, labels, strict=True))
    command(
        "train", "--dataset", here / "private-folder/mail.csv", "--vectors=word2vec", *TINY_FLAGS
    )
    files = [path for path in here.glob("saved_models/**/*") if path.is_file()]
    everything = b"".join(path.read_bytes() for path in files).lower()
    assert b"awful" in everything
    planted = "zorblatt quuxmail 9fjq2xk7lm 5500123456781234 grumblewick private-folder"
    assert [word for word in planted.split() if word.encode() in everything] == []
    words = load("saved_models/auto_mail").predictor.model.words
    assert {"4929", "1873", "5678", "9021"}.isdisjoint(words)
    assert str(here).lower().encode() not in everything


def test_the_default_vectors_have_their_source_and_licence():
    assert [
        (each.get("url", each["source"]).partition("/tree/")[0], each["licence"])
        for each in credit_vectors(Settings.of().vectors)
    ] == [
        ("english", "MIT"),
        ("https://huggingface.co/distilbert/distilgpt2", "Apache-2.0"),
        ("https://huggingface.co/sentence-transformers/all-MiniLM-L6-v2", "Apache-2.0"),
        ("https://huggingface.co/intfloat/e5-small-v2", "MIT"),
    ]


def served_names(folder):
    """All but the one hidden folder, which is no number and so is nothing to TF Serving."""
    hidden, *names = sorted(path.name for path in folder.iterdir())
    assert hidden == ".used_numbers"
    return names


def test_versions_count_up_and_the_newest_is_loaded(tiny, tmp_path):
    assert tiny.export(tmp_path) == tmp_path / "1"
    (tmp_path / "9").mkdir()
    assert tiny.export(tmp_path) == versions.find_version(tmp_path) == tmp_path / "10"
    assert served_names(tmp_path) == ["1", "10", "9"]
    assert (tmp_path / "10").stat().st_mode == (tmp_path / "9").stat().st_mode


def test_a_failed_export_leaves_nothing(tiny, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_text", full_disk)
    with pytest.raises(OSError, match="No space"):
        tiny.export(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("other weights", "differs from the trained model by .* in the light runtime"),
        ("another graph", "differs from the trained model by .* in serving_default"),
        ("no graph", "can't be served"),
    ],
)
def test_an_export_that_answers_otherwise_never_appears(
    fault, message, tiny, tmp_path, monkeypatch, verified
):
    write = publishing.write_export

    def write_badly(model, folder):
        other = copy.deepcopy(model)
        if fault == "other weights":
            other.weights["wide-bias"][0] += 0.01
        else:
            other.note(calibration=dataclasses.replace(model.manifest.calibration, temperature=9))
        write(other, folder)
        (folder / versions.METADATA).write_text(json.dumps(model.manifest.to_json()))
        if fault == "no graph":
            (folder / "saved_model.pb").write_bytes(b"")

    monkeypatch.setattr(publishing, "write_export", write_badly)
    with pytest.raises(InputError, match=message):
        tiny.export(tmp_path)
    assert not list(tmp_path.iterdir())


def test_exports_at_the_same_moment_get_a_version_each(tmp_path):
    barrier = threading.Barrier(8)

    def publish(number):
        with scratch_folder(tmp_path) as draft:
            (draft / "owner").write_text(str(number))
            barrier.wait()
            return versions.publish(draft, tmp_path)

    with ThreadPoolExecutor(8) as pool:
        published = list(pool.map(publish, range(8)))
    assert [(version / "owner").read_text() for version in published] == list("01234567")
    assert served_names(tmp_path) == list("12345678")


def test_a_withdrawn_versions_number_is_never_used_again(tmp_path):
    def publish():
        with scratch_folder(tmp_path / "live") as draft:
            return versions.publish(draft, tmp_path / "live")

    first, second = publish(), publish()
    second.rename(tmp_path / "withdrawn")
    assert versions.find_version(tmp_path / "live") == first
    assert publish().name == "3"
    for name in "13":
        shutil.rmtree(tmp_path / "live" / name)
    assert publish().name == "4"


def test_every_folder_may_have_a_patterns_characters_in_its_name(tmp_path, monkeypatch, verified):
    odd = "[2024] a*b?c\\d"
    home = tmp_path / odd
    (home / "temp").mkdir(parents=True)
    monkeypatch.chdir(home)
    monkeypatch.setenv("TMPDIR", str(home / "temp"))
    monkeypatch.setattr(tempfile, "tempdir", str(home / "temp"))
    folders = [f"--export_dir={home / odd}", f"--run_dir={home / 'run[1]'}"]
    flags = ["--model=bgru_att", "--max_examples=100", "--json", *TINY_FLAGS]
    trained = json.loads(command("train", *folders, *flags).stdout)
    scored = json.loads(command("eval", f"--model_dir={home / odd}", "--json").stdout)
    assert scored["calibration_error"] == pytest.approx(trained["calibration_error"], abs=1e-5)
    assert list(home.glob("run*/logs/*/events.*"))


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("assets.extra/metadata.json", b"{", "is damaged"),
        ("assets.extra/metadata.json", b'{"format_version": 1}', "is damaged"),
        ("assets.extra/metadata.json", b'{"format_version": 99}', "Upgrade bgru-caru"),
        ("assets.extra/vocabulary.json", b'["a"]', "is damaged"),
        ("variables/variables.data-00000-of-00001", b"cut", "is damaged"),
        ("variables/variables.index", b"", "is damaged"),
    ],
)
def test_a_damaged_or_newer_export_is_named(name, contents, message, tmp_path):
    (shutil.copytree(STORED, tmp_path / "1") / name).write_bytes(contents)
    with pytest.raises(InputError, match=message):
        load(tmp_path)
