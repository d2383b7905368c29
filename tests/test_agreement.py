"""The SavedModel's graph and the light runtime run one model in two ways, and must agree."""

import functools
import operator

import numpy as np
import onnx
import pytest
import tensorflow as tf

from bgru_caru.export.signatures import ServingGraph
from bgru_caru.networks.tokenizer import tokenizer
from bgru_caru.runtime.answers import Calibration
from bgru_caru.runtime.migrations import rules_of_format_3
from bgru_caru.runtime.predictor import Predictor
from bgru_caru.runtime.text_rules import current_rules
from bgru_caru.runtime.tokenizer import Tokenizer
from tests.random_models import NOVELTY, any_texts, random_model

SMALL = {"features": 9}
NETWORKS = {
    "auto": ("auto", {}),
    "a bag of logits": ("auto", {"network": "bgru_att_bag"}),
    "a bag of vectors": ("auto", {"network": "bgru_att_bag", "embedding_size": 2}),
    "auto on caru": ("auto", SMALL | {"network": "caru", "multi_label": True}),
    "attention pooling": ("bgru_att_pool", {"pool_size": (3, 2)}),
    "two ways of caru": ("bgru_att", {"bgru_cell": "caru"}),
    "chebyshev": ("caru_cheb", SMALL | {"layers": 2, "cell": "mtgru", "pool_size": (2, 4)}),
    "spread": ("caru_cheb", SMALL | {"chebyshev_gradient": "spread", "chebyshev_threshold": "min"}),
    "mean": ("caru", SMALL | {"cell": "lstm", "pooling": "mean", "pool_size": (None, 3)}),
    "all": (
        "caru_cheb",
        SMALL | {"cell": "gru", "chebyshev_threshold": "random", "pool_size": "all"},
    ),
}


def as_tensor(texts):
    return tf.constant([text.encode(errors="surrogatepass") for text in texts])


@pytest.mark.parametrize("sentences", [False, True])
@pytest.mark.parametrize("rules", [lambda: current_rules(["40101"]), rules_of_format_3])
def test_any_text_has_the_same_tokens(rules, sentences):
    texts = any_texts(6_000, seed=sentences)
    tokens, counts = tokenizer(rules(), sentences)(as_tensor(texts))
    expected = np.split(tokens.numpy(), np.cumsum(counts)[:-1])
    for text, found, own in zip(
        texts, Tokenizer(rules(), sentences).split(texts), expected, strict=True
    ):
        assert found == [token.decode() for token in own], ascii(text)


def test_every_character_has_the_same_tokens():
    texts = [f"a{'a'.join(map(chr, range(i, i + 256)))}" for i in range(0, 0x30000, 256)]
    tokens, _ = tokenizer(current_rules())(as_tensor(texts))
    found = [token for own in Tokenizer(current_rules()).tokens(texts) for token in own]
    assert found == [token.decode() for token in tokens.numpy()]


@pytest.mark.parametrize(("name", "chosen"), NETWORKS.values(), ids=NETWORKS)
def test_every_network_has_the_same_answers_and_explanations(name, chosen):
    offsets = None if "multi_label" in chosen else [0, 0.3, 0.1]
    calibration = Calibration(1.5, 0.5, offsets=offsets, novelty=NOVELTY, off_topic_from=0.2)
    model, texts = random_model(name, calibration=calibration, **chosen), any_texts(150, seed=2)
    served = ServingGraph(model).signatures["explain"](as_tensor(texts))
    served = {name: own.numpy() for name, own in served.items()}
    predictor = Predictor(model)
    answers = predictor.answer(texts)
    assert answers.probabilities.std(axis=0).min() > 1e-3
    np.testing.assert_allclose(answers.probabilities, served["probabilities"], atol=1e-5)
    assert answers.names == [label.decode() for label in served["label"]]
    np.testing.assert_allclose(answers.novelty, served["novelty"], atol=1e-5)
    assert 0 < answers.off_topic.mean() < 1
    for each in answers.arrays().keys() & {"confident", "chosen", "off_topic"}:
        np.testing.assert_array_equal(getattr(answers, each), served[each])
    np.testing.assert_allclose(predictor.unknown_shares(texts), served["unknown_share"], atol=1e-6)
    alone = functools.reduce(operator.add, (predictor.answer([text]) for text in texts))
    np.testing.assert_allclose(alone.probabilities, served["probabilities"], atol=1e-5)
    np.testing.assert_allclose(alone.novelty, served["novelty"], atol=1e-5)

    for row, (tokens, weights, attention) in enumerate(predictor.attribute(texts, answers.decided)):
        own = slice(served["length"][row])
        assert tokens == [token.decode() for token in served["tokens"][row, own]]
        np.testing.assert_allclose(weights, served["weights"][row, own], atol=2e-5, rtol=1e-3)
        if "attention" in served:
            np.testing.assert_allclose(attention, served["attention"][row, own], atol=1e-5)
    for graph in model.graphs.values():
        assert {each.domain for each in onnx.load_from_string(graph).opset_import} == {""}


@pytest.mark.parametrize("novelty", [NOVELTY, None])
def test_a_very_long_text_has_the_same_novelty_and_without_a_measure_none(novelty):
    calibration = Calibration(novelty=novelty, off_topic_from=novelty and -9)
    model, texts = random_model("caru", calibration=calibration, **SMALL), ["so great. " * 30_000]
    served = ServingGraph(model).signatures["serving_default"](as_tensor([*texts, ""]))
    for own in (texts, [*texts, ""]):
        answers = Predictor(model).answer(own)
        assert (answers.novelty is None) == (answers.off_topic is None) == (novelty is None)
        expected = answers.novelty if novelty else 0
        np.testing.assert_allclose(served["novelty"][: len(own)], expected, atol=1e-5)
    assert served["off_topic"].numpy().tolist() == [bool(novelty)] * 2
    assert served["confident"].numpy().all()
