"""The light peers as they would be shipped, from raw strings to labels, with their own tokenisers.

Each function trains one, and returns one round of its work.
"""

from collections.abc import Callable
from pathlib import Path

import joblib
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from sklearn.preprocessing import normalize
from tokenizers import Tokenizer

from benchmarks.light_peers import MINILM, fit_fasttext, fit_logistic
from benchmarks.timing import Round
from benchmarks.workload import Workload, pad
from bgru_caru.data.splits import Split
from bgru_caru.files import scratch_folder
from bgru_caru.runtime.sessions import cores

MINILM_IN_ONNX = "Xenova/all-MiniLM-L6-v2"
_MINILM_BATCH, _MINILM_TOKENS = 16, 256
Embed = Callable[[list[str]], np.ndarray]


def fasttext(rows: Split, work: Workload) -> Round:
    """It splits at spaces, which suits texts that come tokenised, as MR's do."""
    model = fit_fasttext(rows, np.array(_training_texts(rows), object))
    requests = work.requests()
    return lambda: list(map(model.predict, requests))


def model2vec(name: str | None, cache: str, rows: Split, work: Workload) -> Round:
    embed = open_model2vec(name, cache)
    return _classify(embed, embed(_training_texts(rows)), rows, work)


def open_model2vec(name: str | None, cache: str | Path) -> Embed:
    """With no name, one that is distilled from MiniLM."""
    from model2vec import StaticModel

    distilled = Path(cache, "model2vec")
    if name is None and not distilled.exists():
        from model2vec.distill import distill

        with scratch_folder(distilled.parent) as draft:
            distill(MINILM).save_pretrained(draft)
            draft.rename(distilled)
    return StaticModel.from_pretrained(name or distilled).encode


def minilm(file: str, cache: str, rows: Split, work: Workload) -> Round:
    features = joblib.Memory(cache, verbose=0).cache(_minilm_features)(file, _training_texts(rows))
    return _classify(open_minilm(file), features, rows, work)


def _classify(embed: Embed, features: np.ndarray, rows: Split, work: Workload) -> Round:
    head, requests = fit_logistic(rows, features), work.requests()
    return lambda: [head.predict(embed(request)) for request in requests]


def _minilm_features(file: str, texts: list[str]) -> np.ndarray:
    return open_minilm(file)(texts)


def open_minilm(file: str) -> Embed:
    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM_IN_ONNX, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MINILM_TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    session = onnxruntime.InferenceSession(hf_hub_download(MINILM_IN_ONNX, f"onnx/{file}"), options)

    def embed(texts: list[str]) -> np.ndarray:
        """In batches of similar length, which pad little."""
        tokens = [np.array(each.ids) for each in tokenizer.encode_batch_fast(texts)]
        order, sums = np.argsort(list(map(len, tokens))), []
        for start in range(0, len(order), _MINILM_BATCH):
            ids = pad([tokens[row] for row in order[start : start + _MINILM_BATCH]])
            mask = np.sign(ids)
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            sums.append((mask[:, None].astype("f") @ session.run(None, inputs)[0])[:, 0])
        return normalize(np.concatenate(sums)[order.argsort()])

    return embed


def _training_texts(rows: Split) -> list[str]:
    return [*rows.train.texts, *rows.validation.texts]
