import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from bgru_caru import InputError, TextClassifier, load
from bgru_caru.export import versions
from tests.helpers import AWKWARD_TEXTS, TINY, python, toy_examples

TESTS = Path(__file__).parent


def test_python_the_loaded_export_and_tensorflow_alone_agree(trained, exported, tmp_path):
    expected = np.concatenate([trained.predict_proba([text]) for text in AWKWARD_TEXTS])
    (tmp_path / "texts.json").write_text(json.dumps([text.hex() for text in AWKWARD_TEXTS]))
    served = json.loads(python(TESTS / "serve_alone.py", exported, tmp_path / "texts.json").stdout)
    for probabilities in [
        trained.predict_proba(AWKWARD_TEXTS),
        load(exported).predict_proba(AWKWARD_TEXTS),
        served["batch"]["probabilities"],
        [answer["probabilities"][0] for answer in served["alone"]],
    ]:
        np.testing.assert_allclose(probabilities, expected, atol=1e-5, equal_nan=False)
    assert served["batch"]["label"] == trained.predict(AWKWARD_TEXTS).tolist()
    assert served["batch"]["labels"] == [["bad", "good", "meh"]] * len(AWKWARD_TEXTS)
    np.testing.assert_allclose(served["batch"]["confidence"], expected.max(axis=1), atol=1e-5)


def test_any_bytes_get_the_same_answer_in_any_batch(trained, exported):
    random = np.random.default_rng(0)
    texts = [random.bytes(random.integers(30)) + text.encode() for text in toy_examples(30)[0]]
    texts = np.array(texts + [b""] * 10, object)
    expected = trained.predict_proba(texts)
    model = tf.saved_model.load(exported)
    for size in [0, *random.integers(1, 40, 15)]:
        rows = random.integers(0, len(texts), size)
        served = model.signatures["serving_default"](text=tf.constant(texts[rows], tf.string))
        np.testing.assert_allclose(served["probabilities"], expected[rows], atol=1e-5)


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
    assert (
        sum(np.prod(shape) for _, shape in stored if shape)
        == trained.predictor.network.count_params()
    )


def test_loading_never_reads_the_stored_graph(trained, exported, tmp_path):
    copy = shutil.copytree(exported, tmp_path / "1")
    (copy / "saved_model.pb").write_bytes(b"not a graph")
    np.testing.assert_allclose(
        load(copy).predict_proba(["great"]), trained.predict_proba(["great"])
    )


@pytest.fixture(scope="module")
def with_secrets():
    texts, labels = toy_examples(100)
    for i in range(4):
        texts[i] += " write to zorblatt@quuxmail.example key sk9fjq2xk"
    texts = [f"{text} 4929123456781234" for text in texts]
    return TextClassifier(**TINY).fit(texts * 3, labels * 3)


def test_no_rare_word_or_long_number_is_in_any_exported_byte(with_secrets, tmp_path):
    version = with_secrets.export(tmp_path)
    everything = b"".join(path.read_bytes() for path in version.rglob("*") if path.is_file())
    assert b"awful" in everything
    for secret in (b"zorblatt", b"quuxmail", b"sk9fjq2xk", b"4929123456781234"):
        assert secret not in everything


def test_versions_count_up_and_the_newest_is_loaded(with_secrets, tmp_path):
    assert with_secrets.export(tmp_path) == tmp_path / "1"
    (tmp_path / "9").mkdir()
    assert with_secrets.export(tmp_path) == versions.find_version(tmp_path) == tmp_path / "10"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1", "10", "9"]
    assert (tmp_path / "10").stat().st_mode == (tmp_path / "9").stat().st_mode


def test_a_failed_export_leaves_nothing(with_secrets, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_text", full_disk)
    with pytest.raises(OSError, match="No space"):
        with_secrets.export(tmp_path)
    assert not list(tmp_path.iterdir())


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
def test_a_damaged_or_newer_export_is_named(name, contents, message, with_secrets, tmp_path):
    (with_secrets.export(tmp_path) / name).write_bytes(contents)
    with pytest.raises(InputError, match=message):
        load(tmp_path)
