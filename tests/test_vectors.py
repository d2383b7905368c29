import gzip
import hashlib
import http.server
import pickle
import re
import sys
import threading
import zipfile

import huggingface_hub
import numpy as np
import pytest
import tokenizers
from gensim.models import KeyedVectors
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression

from bgru_caru import InputError, TextClassifier
from bgru_caru.data.downloads import Download, has_checksum
from bgru_caru.datasets import load_dataset
from bgru_caru.pretrained import files, hub, load_vectors
from bgru_caru.pretrained.licences import credit_vectors
from bgru_caru.runtime.settings import Settings
from bgru_caru.runtime.vocabulary import Vocabulary
from tests.helpers import TINY, serving, toy_examples

WORDS = ["the", "Great", "great", "Café", "splendid"]
TABLE = np.arange(15, dtype="float32").reshape(5, 3) / 8
GLOVE = "".join(f"{w} {' '.join(map(str, row))}\n" for w, row in zip(WORDS, TABLE, strict=True))


def load(name, folder=None, texts=(), **settings):
    return load_vectors(Settings.of(vectors=str(name), **settings), texts, folder)


def assert_is_the_table(vectors):
    found = vectors.embed(["great", "cafe\u0301", "absent"], seed=0)
    np.testing.assert_array_equal(found[:2], TABLE[[2, 3]])
    assert 0 < np.abs(found[2]).max() <= 0.1


@pytest.mark.parametrize("name", ["v.bin", "v.bin.gz", "v.vec", "binary.txt", "glove", "glove.gz"])
def test_a_file_is_known_by_its_contents(name, tmp_path):
    path = tmp_path / name
    if "glove" in name:
        path.write_bytes(gzip.compress(GLOVE.encode()) if "gz" in name else GLOVE.encode())
    else:
        keyed = KeyedVectors(3)
        keyed.add_vectors(WORDS, TABLE)
        keyed.save_word2vec_format(str(path), binary="bin" in name)
    assert_is_the_table(load(path))


@pytest.mark.parametrize("name", ["vectors.txt", "glove.6B.50d", "word2vec"])
def test_without_gensim_the_error_says_how_to_install_it(name, here, monkeypatch):
    (here / "vectors.txt").write_text(GLOVE, "utf-8")
    monkeypatch.setitem(sys.modules, "gensim", None)
    monkeypatch.delattr(Download, "fetch")
    with pytest.raises(InputError, match=r"needs gensim.*\./install-gensim"):
        load(name, here, texts=[["words", "that", "no", "cache", "has"]])


def test_a_file_is_parsed_once_until_it_changes(tmp_path, monkeypatch):
    path = tmp_path / "glove.txt"
    path.write_text(GLOVE, "utf-8")
    load(path)
    with monkeypatch.context() as patch:
        patch.delattr(KeyedVectors, "load_word2vec_format")
        assert_is_the_table(load(path))
    path.write_text("other 1 2\n")
    assert list(load(path).public_words) == ["other"]


@pytest.mark.parametrize(
    "contents",
    [
        b"",
        b"text,label\ngreat film,good\n",
        pickle.dumps({"great": [1.0]}),
        b"5 3\ngreat 1 2 3\n",
        b"5 300\ngreat \x00\x01\x02",
        b"great 1 2 3\nawful 1 2\n",
        b"great 1 nan 3\n",
    ],
)
def test_a_file_of_the_wrong_kind_is_refused(contents, tmp_path):
    (tmp_path / "wrong").write_bytes(contents)
    with pytest.raises(InputError, match="Can't read .*wrong as word vectors"):
        load(tmp_path / "wrong")


def test_glove_is_downloaded_or_found_unpacked(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "glove.6B.zip", "w") as archive:
        archive.writestr("glove.6B.50d.txt", GLOVE)
    checksum = hashlib.sha256((tmp_path / "glove.6B.zip").read_bytes()).hexdigest()
    with serving(tmp_path) as url:
        archive = Download(f"{url}/glove.6B.zip", has_checksum(checksum))
        monkeypatch.setattr(files, "GLOVE", archive)
        assert_is_the_table(load("glove.6B.50d", tmp_path / "data"))
    (tmp_path / "glove.6B.100d.txt").write_text(GLOVE, "utf-8")
    assert_is_the_table(load("glove.6B.100d", tmp_path))


def test_word2vec_learns_which_words_go_together_and_calls_none_public():
    random = np.random.default_rng(0)
    topics = [["cat", "dog", "fur"], ["tax", "loan", "bank"]]
    texts = [list(map(str, random.choice(topics[i % 2], 6))) for i in range(1000)]
    vectors = load("word2vec", texts=texts, embedding_size=8)
    cat, dog, tax = vectors.embed(["cat", "dog", "tax"], seed=0)
    assert cat @ dog > 0 > cat @ tax
    assert not vectors.public_words


@pytest.fixture
def hub_model(tmp_path):
    subwords = ["[UNK]", "the", "great", "un", "##great", "film", "##s", "was", "a", "so"]
    model = tokenizers.models.WordPiece({p: i for i, p in enumerate(subwords)}, unk_token="[UNK]")
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = tokenizers.decoders.WordPiece()
    tokenizer.add_special_tokens(["[UNK]"])
    tokenizer.enable_padding(length=4, pad_id=1)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    table = np.random.default_rng(0).normal(3, 1, (len(subwords), 6)).astype("float32")
    tensors = {"embeddings.position_embeddings.weight": np.zeros((99, 6), "float32")}
    save_file(
        tensors | {"embeddings.word_embeddings.weight": table}, tmp_path / "model.safetensors"
    )
    return f"hf:{tmp_path}", table


def test_hub_words_are_sums_of_subwords_centred_reduced_and_scaled(hub_model):
    name, table = hub_model
    vectors = load(name, embedding_size=4)
    assert list(vectors.public_words) == ["the", "great", "un", "film", "was", "a", "so"]
    found = vectors.embed(["the", "films", "ungreats", "zzz"], seed=0)
    assert 0 < np.abs(found[3]).max() <= 0.1

    whole = [1, 2, 3, 5, 7, 8, 9]
    centred = table - table[whole].mean(axis=0)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True)
    reduced = centred @ np.linalg.svd(centred[whole])[2][:4].T
    reduced *= hub.SCALE / np.sqrt(np.mean(reduced[whole] ** 2))
    expected = np.array([reduced[p].sum(axis=0) / len(p) ** 0.5 for p in ([1], [5, 6], [3, 4, 6])])
    # Inner products don't depend on the signs of the principal directions.
    np.testing.assert_allclose(found[:3] @ found[:3].T, expected @ expected.T, atol=1e-5)


def test_two_hub_tables_join_and_auto_reads_an_unknown_word_in_their_subwords(hub_model):
    name, _ = hub_model
    one, both = load(name, embedding_size=4), load(f"{name}+{name}", embedding_size=4)
    assert list(both.endings) == ["##great", "##s"]
    alone, joined = (each.embed(["the", "films", "##s"], seed=0) for each in (one, both))
    np.testing.assert_allclose(alone[1], (one.embed(["film"], 0)[0] + alone[2]) / 2**0.5, atol=1e-6)
    np.testing.assert_allclose(joined @ joined.T, 2 * alone @ alone.T, atol=1e-4)

    settings = TINY | {"vectors": f"{name}+{name}", "epochs": 1}
    classifier = TextClassifier(**settings).fit(*toy_examples(200))
    assert "/" not in classifier.manifest.settings.vectors
    vocabulary = Vocabulary(classifier.predictor.model.words)
    assert [vocabulary.words[i] for i in vocabulary.spell("ungreats")[0]] == [
        "un",
        "##great",
        "##s",
    ]
    words = classifier.explain("Ungreats film").words
    assert [word.text for word in words] == ["Ungreats", "film"]
    assert sum(word.attention for word in words) == pytest.approx(1, abs=1e-5)


@pytest.fixture
def own_hub(hub_model, tmp_path, monkeypatch):
    """A hub on the loopback address, with an empty cache. Yields the names that were downloaded."""
    downloads = []

    class Hub(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            name = path.rpartition("/")[2]
            downloads.extend([name] * (self.command == "GET" and "/resolve/" in path))
            return str(tmp_path / name)

        def end_headers(self):
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha1(self.path.encode()).hexdigest())
            super().end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url, constants = f"http://127.0.0.1:{server.server_port}", huggingface_hub.constants
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "shared"))
        yield downloads
        server.shutdown()


def test_hub_files_go_to_the_data_folder_unless_the_hubs_cache_has_them(own_hub, tmp_path):
    def places(repo, data_dir):
        assert "film" in load(f"hf:own/{repo}", data_dir, embedding_size=4).rows
        found = tmp_path.glob(f"**/models--own--{repo}/snapshots/*/model.safetensors")
        return [path.relative_to(tmp_path).parts[0] for path in found]

    assert places("new", tmp_path / "data") == places("new", tmp_path / "data") == ["data"]
    assert places("old", None) == places("old", tmp_path / "data") == ["shared"]
    assert own_hub == ["tokenizer.json", "model.safetensors"] * 2


def test_a_timeout_of_years_is_no_error(own_hub, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 10**9)
    assert "film" in load("hf:own/new", embedding_size=4).rows


@pytest.mark.parametrize(
    ("name", "licences"),
    [
        ("glove.6B.50d", ["PDDL-1.0"]),
        ("hf:distilbert/distilgpt2+hf:other/model", ["Apache-2.0", "unknown"]),
        ("hf:distilgpt2", ["unknown"]),
        ("mine.txt", ["unknown"]),
        ("word2vec", []),
    ],
)
def test_only_a_licence_that_we_have_read_is_named(name, licences):
    assert [each["licence"] for each in credit_vectors(name)] == licences


@pytest.mark.parametrize("model", ["auto", "bgru_att"])
def test_the_default_vectors_are_accurate_and_know_words_that_no_training_text_has(model):
    """A linear model learns from 200 reviews. On random vectors it gets 60% of the others right."""
    try:
        vectors = load_vectors(Settings.of(model), (), None)
    except InputError as error:
        if not isinstance(error.__cause__, huggingface_hub.errors.LocalEntryNotFoundError):
            raise
        pytest.skip(f"The Hugging Face hub can't be reached: {error}")
    reviews = load_dataset("sample").train
    texts = [re.findall("[a-z]+", text.lower()) for text in reviews.texts]
    words = sorted({word for text in texts for word in text})
    table = dict(zip(words, vectors.embed(words, seed=0), strict=True))
    means = np.array([np.mean([table[word] for word in text], axis=0) for text in texts])
    labels, taught = np.array(reviews.labels), np.arange(len(texts)) % 5 == 0
    model = LogisticRegression(C=10).fit(means[taught], labels[taught])
    assert model.score(means[~taught], labels[~taught]) > 0.78

    good = "magnificent splendid marvelous exquisite fabulous phenomenal"
    bad = "atrocious abysmal horrendous pathetic lousy appalling"
    found = model.predict(vectors.embed(f"{good} {bad}".split(), seed=0))
    assert found.tolist() == ["positive"] * 6 + ["negative"] * 6


def test_training_starts_from_the_vectors_and_knows_their_common_words(tmp_path, capsys):
    (tmp_path / "mine.txt").write_text(GLOVE, "utf-8")
    settings = TINY | {"vectors": tmp_path / "mine.txt", "verbose": True, "epochs": 1}
    predictor = TextClassifier(**settings).fit(*toy_examples(200)).predictor
    table = predictor.model.weights["embedding-embeddings"]
    np.testing.assert_array_equal(table[predictor.model.words.index("splendid")], TABLE[4])
    assert predictor.model.manifest.settings.vectors == "mine.txt"
    assert predictor.model.manifest.vectors == [{"source": "mine.txt", "licence": "unknown"}]
    assert "Coverage: they have 10.0% of the 20 training words" in capsys.readouterr().err
