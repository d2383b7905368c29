"""`bgru-caru serve`, as its clients and its operator meet it."""

import asyncio
import base64
import dataclasses
import gzip
import http.client
import json
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import numpy as np
import psutil
import pytest
import tensorflow as tf
from google.protobuf import json_format
from tensorflow_serving.apis import get_model_metadata_pb2, get_model_status_pb2

from bgru_caru.export.signatures import ServingGraph
from bgru_caru.runtime.answers import Calibration
from bgru_caru.runtime.model import VARIABLES
from bgru_caru.runtime.predictor import Predictor
from bgru_caru.server import connections, signatures
from bgru_caru.server.access import Access
from bgru_caru.server.batching import Scheduler
from bgru_caru.server.refusals import Refusal
from tests.helpers import AWKWARD_TEXTS, command, python
from tests.random_models import any_texts, random_model
from tests.servers import eventually, publish, read_reply, served

PREDICT, CLASSIFY = "/v1/models/reviews:predict", "/v1/models/reviews:classify"
SECRET = "a-private-word"
TEXTS = [*AWKWARD_TEXTS, *(text.encode(errors="surrogatepass") for text in any_texts(30, seed=3))]
BINARY = [{"b64": base64.b64encode(text).decode()} for text in TEXTS]


@pytest.fixture(scope="module")
def model():
    return random_model("auto", calibration=Calibration(1.5, 0.5, offsets=[0, 0.3, 0.1]))


@pytest.fixture(scope="module")
def graph(model):
    return ServingGraph(model).signatures


@pytest.fixture(scope="module")
def server(model, tmp_path_factory):
    export = publish(model, tmp_path_factory.mktemp("served") / "reviews" / "7").parent
    with served(export, "--workers=2", "--allowed_hosts=Proxy.example") as server:
        yield server
    assert SECRET not in server.log.read_text()
    assert "Traceback" not in server.log.read_text()


def relabelled(model, label):
    labels = [f"{label}{i}" for i in range(3)]
    manifest = dataclasses.replace(model.manifest, labels=labels, classes=labels)
    return dataclasses.replace(model, manifest=manifest)


def assert_same(columns, tensors):
    assert columns.keys() - {"novelty", "off_topic"} == tensors.keys() - {"novelty", "off_topic"}
    for name, tensor in tensors.items():
        if tensor.dtype == tf.string:
            assert columns[name] == np.vectorize(bytes.decode, "O")(tensor.numpy()).tolist(), name
        else:
            assert np.array(columns[name]).dtype.kind == tensor.numpy().dtype.kind, name
            np.testing.assert_allclose(columns[name], tensor, atol=2e-5, rtol=1e-3, err_msg=name)


@pytest.mark.parametrize("signature", ["serving_default", "explain"])
def test_rows_and_columns_have_the_saved_models_outputs(server, graph, signature):
    # Of a repeated word's equal weights, rounding would choose which are kept.
    rows = [i for i, text in enumerate(TEXTS) if len(text) < 1000 or signature != "explain"]
    expected, sent = (
        graph[signature](tf.constant([TEXTS[i] for i in rows])),
        [BINARY[i] for i in rows],
    )
    assert set(expected["confident"].numpy()) == {False, True}
    for inputs in (sent, {"text": sent}):
        columns = server.ask(PREDICT, {"signature_name": signature, "inputs": inputs}).body[
            "outputs"
        ]
        assert_same(columns, expected)
    assert (set(columns["novelty"]), set(columns["off_topic"])) == ({0.0}, {False})
    for instances in (sent, [{"text": each} for each in sent]):
        reply = server.ask(PREDICT, {"signature_name": signature, "instances": instances})
        assert_same(
            {name: [row[name] for row in reply.body["predictions"]] for name in columns}, expected
        )


def test_a_long_texts_explanation_has_its_strongest_tokens(server, graph):
    text = " ".join(any_texts(120, seed=4)).encode(errors="replace").decode()
    expected = graph["explain"](tf.constant([text, ""]))
    found = server.ask(PREDICT, {"signature_name": "explain", "inputs": [text, ""]}).body["outputs"]
    assert found["length"] == expected["length"].numpy().tolist() == [512, 0]
    assert found["positions"][0] == sorted(found["positions"][0])
    strengths = (np.sort(np.abs(each["weights"])) for each in (found, expected))
    np.testing.assert_allclose(*strengths, atol=2e-5)


def test_classify_has_the_saved_models_scores(server, graph):
    examples = [tf.train.Example() for _ in TEXTS]
    for example, text in zip(examples, TEXTS, strict=True):
        example.features.feature["text"].bytes_list.value.append(text)
    expected = graph["classify"](tf.constant([each.SerializeToString() for each in examples]))
    sent = [{}, {"text": [BINARY[1]], "id": 3}, *({"text": each} for each in BINARY[2:])]
    request = {"signature_name": "classify", "context": {"text": BINARY[0]}, "examples": sent}
    pairs = np.array(server.ask(CLASSIFY, request).body["results"], object)
    assert_same({"classes": pairs[..., 0].tolist(), "scores": pairs[..., 1].tolist()}, expected)


def test_a_multi_label_document_model_has_its_own_outputs():
    model = random_model("caru", features=9, multi_label=True)
    predictor, texts = Predictor(model), ["so great. It was awful", "", "okay"]
    columns = signatures.columns_of("explain", predictor, texts, predictor.answer(texts))
    assert_same(columns, ServingGraph(model).signatures["explain"](tf.constant(texts)))
    assert columns.keys() == signatures.outputs_of(model.manifest)["explain"].keys()


def test_status_and_metadata_are_servings_messages(server, graph):
    for path in ("/v1/models/reviews", "/V1/Models/%72eviews/versions/7"):
        status = get_model_status_pb2.GetModelStatusResponse()
        [version] = json_format.ParseDict(server.ask(path).body, status).model_version_status
        assert (version.version, version.state) == (7, version.AVAILABLE)
    reply = server.ask("/v1/models/reviews/versions/7/metadata").body
    assert reply["model_spec"] == {"name": "reviews", "signature_name": "", "version": "7"}
    message = get_model_metadata_pb2.SignatureDefMap()
    described = json_format.ParseDict(reply["metadata"]["signature_def"], message).signature_def
    assert described.keys() == graph.keys()
    for name, function in graph.items():
        assert list(described[name].inputs) == [function.input_signature[0].name]
        for output, tensor in function.get_concrete_function().structured_outputs.items():
            own = described[name].outputs[output]
            assert own.dtype == tensor.dtype.as_datatype_enum
            assert tensor.shape.is_compatible_with(tf.TensorShape(own.tensor_shape))


def test_replies_fit_the_openapi_description(server):
    description = server.ask("/openapi.json").body
    for path, item in description["paths"].items():
        operation, body = item.get("post") or item["get"], None
        if "requestBody" in operation:
            content = operation["requestBody"]["content"]["application/json"]
            jsonschema.validate(body := content["example"], description | content["schema"])
        reply = server.ask(path.format(version=7), body)
        [(kind, content)] = operation["responses"]["200"]["content"].items()
        assert reply.status == 200
        assert reply.headers["Content-Type"].startswith(kind)
        jsonschema.validate(reply.body if "json" in kind else "", content["schema"])
    content = description["paths"][PREDICT]["post"]["responses"]["200"]["content"]
    reply = server.ask(PREDICT, {"signature_name": "explain", "inputs": ["great", ""]})
    jsonschema.validate(reply.body, content["application/json"]["schema"])


REFUSED = {
    "another model": ("/v1/models/x:predict", {}, 404, "Servable not found for request: Latest(x)"),
    "another version": ("/v1/models/reviews/versions/1:predict", {}, 404, "Specific(reviews, 1)"),
    "another's status": ("/v1/models/x", None, 404, "Could not find any versions of model x"),
    "a version's status": (
        "/v1/models/reviews/versions/1",
        None,
        404,
        "version 1 of model reviews",
    ),
    "a label": ("/v1/models/reviews/labels/x:predict", {}, 400, "Unrecognized servable version"),
    "a GET": (PREDICT, None, 400, "Malformed request: GET"),
    "no path": (f"/{SECRET}", None, 404, "/openapi.json"),
    "regress": ("/v1/models/reviews:regress", {}, 400, "no regression"),
    "no body": (PREDICT, "", 400, "JSON Parse error"),
    "cut short": (PREDICT, f'{{"instances": ["{SECRET}', 400, "JSON Parse error"),
    "deep": (PREDICT, '{"x": ' + "[" * 1_000_000, 400, "nested too deeply"),
    "nested": (PREDICT, {"instances": [[SECRET]]}, 400, "instances[0]"),
    "null": (PREDICT, {"instances": ["a", None]}, 400, "instances[1]"),
    "no text": (PREDICT, {"instances": [{}]}, 400, "'text'"),
    "another input": (PREDICT, {"instances": [{"body": "a"}]}, 400, "`body`"),
    "no base64": (PREDICT, {"instances": [{"b64": "*"}]}, 400, "base64"),
    "no instances": (PREDICT, {"instances": []}, 400, "length >= 1"),
    "neither": (PREDICT, {}, 400, "Missing 'inputs' or 'instances' key"),
    "both": (PREDICT, {"instances": ["a"], "inputs": ["a"]}, 400, "only one of"),
    "no signature": (PREDICT, {"signature_name": "x", "inputs": ["a"]}, 400, '"x" not found'),
    "no classifier": (CLASSIFY, {"examples": [{"text": "a"}]}, 400, '"signature_name"'),
    "many texts": (PREDICT, {"instances": [""] * 10_001}, 400, "10,000 texts"),
    "a long text": (PREDICT, {"instances": ["é" * 1_000_001]}, 400, "2,000,000 bytes"),
    "many bytes": (PREDICT, {"instances": ["a" * 1_400_000] * 3}, 400, "4,000,000 bytes"),
    "much to explain": (
        *(PREDICT, {"signature_name": "explain", "inputs": ["a" * 200_001]}),
        *(400, "200,000 bytes"),
    ),
}


@pytest.mark.parametrize(("path", "body", "status", "words"), REFUSED.values(), ids=REFUSED)
def test_a_bad_request_gets_servings_error(server, path, body, status, words):
    reply = server.ask(path, body)
    assert (reply.status, list(reply.body)) == (status, ["error"])
    assert words in reply.body["error"]


def test_bodies_may_be_gzipped_or_chunked_but_not_huge_or_garbled(server):
    body = b'{"instances": ["great \xff"]}'
    expected = server.predict(["great \ufffd"]).body
    assert server.ask(PREDICT, gzip.compress(body), Content_Encoding="gzip").body == expected
    assert server.ask(PREDICT, iter([body[:9], body[9:]])).body == expected
    assert (
        server.ask(PREDICT, gzip.compress(b" " * 26_000_000, 1), Content_Encoding="gzip")[0] == 413
    )
    assert server.ask(PREDICT, SECRET, Content_Encoding="gzip").status == 400
    huge = f"POST {PREDICT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {10**10}\r\n\r\n"
    for sent, status in [(huge, 413), (f"GET / HTTP/1.1\r\n{SECRET} \0\r\n\r\n", 400)]:
        with server.socket() as client:
            client.sendall(sent.encode())
            reply = read_reply(client)
        assert (reply.status, list(reply.body)) == (status, ["error"])


def test_another_sites_page_gets_nothing(server):
    own = f"localhost:{server.port}"
    for host in (own, "[::1]:1", "proxy.example"):
        assert server.predict(["a"], Host=host, Origin=f"http://{host}").status == 200
    assert server.ask("/page/model", Host=f"rebound.example:{server.port}").status == 403
    for origin in ("https://other.example", "http://localhost:1", "null"):
        assert server.predict(["a"], Host=own, Origin=origin).status == 403
    headers = server.ask("/").headers
    assert "Access-Control-Allow-Origin" not in headers
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]


def test_an_anonymous_shared_server_answers_only_to_private_names():
    access = Access(None, shared=True, hosts=frozenset())
    for host in ("model:8501", "model.default.svc.cluster.local"):
        access.check({"Host": host}, public=False)
    with pytest.raises(Refusal, match="--allowed_hosts"):
        access.check({"Host": "rebound.example"}, public=False)


def test_concurrent_clients_get_their_own_answers_and_are_counted(server, model):
    texts = [f"{text} {SECRET}".encode(errors="replace").decode() for text in any_texts(200, 5)]
    expected = Predictor(model).answer(texts)
    counted = {
        ("texts_total",): 200,
        ("abstained_total",): np.sum(~expected.confident),
        ("labels_total", ("label", "b")): expected.names.count("b"),
        ("request_seconds_count", ("route", "predict"), ("code", "400")): 20,
    }
    before = {key: server.metric(key[0], **dict(key[1:])) for key in counted}
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(server.predict, [[each] for each in [None] * 20 + texts]))
    found = [reply.body["predictions"][0]["probabilities"] for reply in replies[20:]]
    np.testing.assert_allclose(found, expected.probabilities, atol=1e-5)
    assert {key: server.metric(key[0], **dict(key[1:])) - before[key] for key in counted} == counted


def test_novelty_and_off_topic_are_given_and_counted(model, tmp_path):
    predictor, texts = Predictor(model), ["great", "awful"]
    own = {"novelty": np.array([0.5, 2.0]), "off_topic": np.array([False, True])}
    answers = dataclasses.replace(predictor.answer(texts), **own)
    columns = signatures.columns_of("serving_default", predictor, texts, answers)
    assert (columns["novelty"], columns["off_topic"]) == ([0.5, 2.0], [False, True])
    script = """from bgru_caru.server.metrics import *
Metrics().count_answers(
    Answers("ab", np.arange(2), np.eye(2), novelty=np.r_[0.5, 2], off_topic=np.r_[False, True]))
print(exposition().decode())"""
    lines = python("-c", script, PROMETHEUS_MULTIPROC_DIR=str(tmp_path)).stdout.splitlines()
    assert {"bgru_caru_off_topic_total 1.0", "bgru_caru_novelty_sum 2.5"} <= set(lines)


def test_waiting_requests_make_one_batch_and_fail_alone_and_the_queues_are_bounded(model):
    predictor, batches = Predictor(model), []

    def run(_, __, texts):
        batches.append(texts)
        return {"number": list(map(int, texts))}

    async def together(*requests):
        scheduler = Scheduler(run)
        for _ in range(2):  # The second time finds the queues as empty as the first.
            batches.clear()
            asked = (scheduler.answer("serving_default", predictor, texts) for texts in requests)
            replies = await asyncio.gather(*asked, return_exceptions=True)
        return replies

    assert asyncio.run(together(["1"], ["2", "3"])) == [{"number": [1]}, {"number": [2, 3]}]
    assert batches == [["1", "2", "3"]]
    good, bad = asyncio.run(together(["1"], ["x"]))
    assert (good, type(bad)) == ({"number": [1]}, ValueError)
    for size, count in [(4_000, 300), (1_000_000, 20)]:
        replies = asyncio.run(together(*[["1".ljust(size)]] * count))
        assert replies[0] == {"number": [1]}
        assert replies[-1].status == 503


def test_slow_and_surplus_clients_are_sent_away(monkeypatch):
    monkeypatch.setattr(connections, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(connections, "MOST_CONNECTIONS", 3)
    head = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n"

    async def handle(request):
        with pytest.raises(Refusal) as refused:
            await connections.Bodies().read(request)
        return connections.refusal_reply(refused.value)

    async def first_lines():
        pool, clients = connections.Connections(handle), []
        with socket.create_server(("127.0.0.1", 0)) as listener:
            for sent in (head, head + b"\r\n{", b"", b""):
                clients.append(socket.create_connection(listener.getsockname(), timeout=200))
                clients[-1].sendall(sent)
                pool.adopt(listener.accept()[0])
        lines = [await asyncio.to_thread(each.recv, 12) for each in clients]
        for each in clients:
            each.close()
        return lines

    assert asyncio.run(first_lines()) == [b"HTTP/1.1 408", b"HTTP/1.1 408", b"", b"HTTP/1.1 503"]


def test_versions_come_and_go_with_no_failed_request_and_sigterm_finishes(model, tmp_path):
    export, seen, done = tmp_path / "reviews", [[], []], threading.Event()
    publish(relabelled(model, "x"), export / "1")

    def ask_on(own):
        with server.connect() as connection:
            while not done.wait(0.01):
                own.append(server.predict(["great"], connection).body["predictions"][0]["label"][0])

    def wait_for(label):
        eventually(
            lambda: all(own[-1:] == [label] for own in seen) or any(c.done() for c in clients)
        )

    def states():
        versions = server.ask(server.model).body["model_version_status"]
        return {each["version"]: (each["state"], each["status"]["error_code"]) for each in versions}

    with served(export, "--workers=2") as server, ThreadPoolExecutor() as pool:
        clients = [pool.submit(ask_on, own) for own in seen]
        try:
            wait_for("x")
            publish(relabelled(model, "y"), export / "2")
            wait_for("y")
            assert states() == {"2": ("AVAILABLE", "OK"), "1": ("END", "OK")}

            half_copied = publish(relabelled(model, "z"), tmp_path / "3")
            weights = (half_copied / VARIABLES).read_bytes()
            (half_copied / VARIABLES).write_bytes(weights[:100])
            half_copied.rename(export / "3")
            eventually(lambda: server.metric("failed_versions") == 1)
            assert (states()["3"], states()["2"]) == (("END", "UNKNOWN"), ("AVAILABLE", "OK"))
            (export / "3" / VARIABLES).write_bytes(weights)
            wait_for("z")

            for number in "23":
                (export / number).rename(tmp_path / f"withdrawn-{number}")
            wait_for("x")
            shutil.rmtree(export)
        finally:
            done.set()
        for client in clients:
            client.result()

        supervisor = psutil.Process(server.process.pid)
        first, second = supervisor.children()
        first.kill()
        eventually(lambda: len(set(supervisor.children()) - {first, second}) == 1)
        first_replies = [
            server.predict(["great"]).body["predictions"][0]["label"] for _ in range(4)
        ]
        assert {label[0] for label in first_replies} == {"x"}

        workers, body = supervisor.children(), json.dumps({"instances": ["great"]}).encode()
        with server.connect() as slow:
            slow.putrequest("POST", PREDICT)
            slow.putheader("Content-Length", len(body))
            slow.putheader("Expect", "100-continue")
            slow.endheaders(body[:5])
            assert slow.sock.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 100"
            server.process.terminate()
            eventually(lambda: refuses(server) and any(map(has_ended, workers)))
            slow.send(body[5:])
            reply = read_reply(slow.getresponse())
        assert (reply.status, reply.headers["Connection"]) == (200, "close")
        assert server.process.wait() == 0
        assert all(map(has_ended, workers))
    assert server.log.read_text().count("Version 3 didn't load") == 1


def refuses(server):
    try:
        return server.ask("/ready").status != 200
    except OSError, http.client.HTTPException:
        return True


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_it_says_why_it_cannot_start(model, server, here, monkeypatch):
    def error(*flags):
        return command("serve", "--model_dir=reviews", "--workers=1", *flags, status=1).stderr

    assert "no exported model" in error()
    assert "needs a token" in error("--host=0.0.0.0")
    version = publish(model, here / "reviews" / "1")
    assert "another --port" in error(f"--port={server.port}")
    (version / VARIABLES).write_bytes(b"")
    assert "No version in reviews can be served" in error("--port=0")
    monkeypatch.setenv("BGRU_CARU_TOKEN", "")
    assert "8 to 1,000 characters" in error()
