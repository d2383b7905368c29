"""Toy data, and ways to run the product as a user does."""

import csv
import functools
import http.server
import io
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
import tokenizers

from bgru_caru.cli import main
from bgru_caru.data.examples import Examples
from bgru_caru.data.splits import hold_out
from bgru_caru.runtime.defaults import MODEL_DEFAULTS
from bgru_caru.runtime.model import VARIABLES

ROOT = Path(__file__).parents[1]
# An adversary doubles the time that a step takes to trace, so only some tests have one.
TINY = {"vectors": "none", "units": 12, "embedding_size": 16, "epochs": 2, "adversarial": 0}
TINY["verbose"] = False
TINY_FLAGS = ["--units=8", "--embedding_size=8", "--epochs=2", "--batch_size=50", "--adversarial=0"]
# The least that learns the toy task.
LEARNING = TINY | {"model": "bgru_att", "epochs": 8, "dropout": 0.1}
LEARNING_FLAGS = [f"--{name}={value}" for name, value in LEARNING.items() if name != "verbose"]

CUES = {"bad": ["awful", "плохо", "差"], "good": ["great", "génial", "👍"], "meh": ["okay", "ठीक"]}
FILLERS = ["the", "a", "film", "was", "and", "it", "very", "so", "this", "food", ",", "."]

AWKWARD_TEXTS = [
    b"",
    b"   \n\t",
    b"great",
    b"the film was awful",
    "GÉNIAL 👍🏽 差 плохо ठीक مرحبا".encode(),
    b"caf\xe9 \xff\xfe great \xc3",
    b"awful\x00great",
    b"[padding] [unknown] <br /> ...",
    b"x" * 20_000,
    b"the film was great. It was so awful! " * 300,
    b"so great " * 500,
]


def toy_examples(count, seed=0):
    """Texts of filler words, with one word that gives the label away."""
    random = np.random.default_rng(seed)
    texts, labels = [], []
    for label in random.choice(list(CUES), count):
        words = list(random.choice(FILLERS, random.integers(2, 9)))
        words.insert(random.integers(len(words) + 1), random.choice(CUES[label]))
        texts.append(" ".join(words))
        labels.append(str(label))
    return texts, labels


def toy_fit(classifier, count, **more):
    """With validation rows, which spares it the folds of a cross-fit."""
    rows = Examples(*toy_examples(count))
    train, validation = map(rows.take, hold_out(rows, "validation", 0, 0.1))
    return classifier.fit(train.texts, train.labels, (validation.texts, validation.labels), **more)


def made_up_messages(count, seed=0):
    """Unrelated texts of 6 to 14 made-up words, with one among them that hints at the label."""
    random = np.random.default_rng(seed)
    words = [a + b + c for a in "bdfgklmnprst" for b in "aeiou" for c in ("n", "la", "sko", "ti")]
    labels = random.choice(["bad", "good"], count).tolist()
    texts = []
    for label in labels:
        own = random.choice(words, random.integers(6, 14)).tolist()
        own.insert(random.integers(len(own)), CUES[label][0])
        texts.append(" ".join(own))
    return texts, labels


@contextmanager
def holding_out():
    """A file of a few hundred rows is then split as one of many thousands is."""
    with mock.patch.multiple("bgru_caru.data.folds", FEW_FAMILIES=0, VERY_FEW=0):
        yield


@contextmanager
def exporting(graph, verified):
    """With no `graph`, an export has only what the light runtime reads."""

    def write_for_the_runtime(model, folder):
        arrays = (own for parts in model.stored_arrays().values() for own in parts.values())
        (folder / VARIABLES).parent.mkdir()
        (folder / VARIABLES).write_bytes(b"".join(array.tobytes() for array in arrays))
        model.write_beside(folder)

    from bgru_caru.export import publishing, saved_model, verification

    write = saved_model.write_export if graph else write_for_the_runtime
    verify = verification.verify if verified else lambda *_: None
    with mock.patch.multiple(publishing, write_export=write, verify=verify):
        yield


@contextmanager
def small_defaults():
    """For the docs' examples, which name no sizes. They are there to be run, not to be accurate."""
    small = {"units": 8, "embedding_size": 16, "adversarial": 0, "epochs": 2, "epoch_steps": 1}
    with mock.patch.dict(MODEL_DEFAULTS["auto"], small), holding_out():
        yield


def write_csv(path, rows, **options):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **options).writerows(rows)
    return Path(path)


def write_encoder(folder, words, table):
    """A sentence encoder whose token states are these words' rows. Returns its name."""
    ids = {word: i for i, word in enumerate([*words, "?"])}
    splitter = tokenizers.Tokenizer(tokenizers.models.WordLevel(ids, "?"))
    splitter.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    inputs = [
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.INT64, [None, None])
        for name in ("input_ids", "attention_mask")
    ]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "encoder",
        inputs,
        [onnx.helper.make_tensor_value_info("states", onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(np.pad(table, [(0, 1), (0, 0)]).astype("f"), "table")],
    )
    (folder / "onnx").mkdir(parents=True)
    splitter.save(str(folder / "tokenizer.json"))
    opsets = [onnx.helper.make_opsetid("", 17)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=9)
    onnx.save(model, folder / "onnx" / "model.onnx")
    return f"hf:{folder}"


def read_csv(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def command(*arguments, status=0):
    """Runs `bgru-caru` in this process, which spares it TensorFlow's import."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="") for _ in range(2))
    handler, code = signal.getsignal(signal.SIGTERM), 0
    with redirect_stdout(out), redirect_stderr(err):
        try:
            main(list(map(str, arguments)))
        except SystemExit as exit:
            code = exit.code
        finally:
            signal.signal(signal.SIGTERM, handler)
    stdout, stderr = (stream.detach().getvalue().decode() for stream in (out, err))
    assert code == status, stderr
    return subprocess.CompletedProcess(arguments, code, stdout, stderr)


def python(*arguments, cwd=None, check=True, stdin=None, **environment):
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env={k: v for k, v in os.environ.items() if k != "TF_CPP_MIN_LOG_LEVEL"} | environment,
        input=stdin,
        capture_output=True,
        text=True,
    )
    assert not check or result.returncode == 0, result.stderr
    return result


def train(*flags, **options):
    return python(ROOT / "train.py", *flags, **options)


def evaluate(*flags, **options):
    return python(ROOT / "eval.py", *flags, **options)


@contextmanager
def serving(folder):
    """Serves a folder over HTTP on the loopback address, and yields its URL."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def refusing():
    """Yields the URL of a port of ours that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
