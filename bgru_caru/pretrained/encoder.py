"""A pretrained sentence encoder, which knows what texts mean from far more than a user's rows."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bgru_caru.errors import InputError
from bgru_caru.files import AnyPath
from bgru_caru.pretrained.hub_cache import hub_cache, repo_and_revision
from bgru_caru.pretrained.source import unit
from bgru_caru.runtime.sessions import Sessions, cores

# all-MiniLM-L6-v2, as ONNX.
ENGLISH = "hf:Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
# So much of a text says what it is about, and bounds the work for a long one.
START_CHARACTERS = 1_000
_FILES = ("tokenizer.json", "onnx/model.onnx")
_MOST_TOKENS, _TOKENS_AT_ONCE = 256, 1_024


class Encoder:
    """`source` is `REPO`, `REPO@REVISION`, or a folder that holds a copy of the two files."""

    def __init__(self, source: str, data_dir: AnyPath | None = None) -> None:
        import tokenizers

        try:
            tokenizer_file, graph_file = (_locate(source, name, data_dir) for name in _FILES)
            self._splitter = tokenizers.Tokenizer.from_file(str(tokenizer_file))
            self._splitter.no_padding()
            self._splitter.enable_truncation(_MOST_TOKENS)
            graph = graph_file.read_bytes()
            self._sessions = Sessions({"encoder": graph}, {})
            self._takes_types = b"token_type_ids" in graph
            self.vectors(["a text"])
        except Exception as error:  # The three libraries' errors share no other base.
            reason = str(error.__cause__ or error).strip().partition("\n")[0][:200]
            raise InputError(
                f"Can't open the encoder {source} ({reason}). Check the name and the network, or "
                f"save its {' and '.join(_FILES)} in a folder and pass --encoder=hf:FOLDER. "
                "--encoder=none needs no download."
            ) from error

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """The mean of the states of each one's first tokens, at length 1."""
        ids = [self._splitter.encode(_start(text)).ids or [0] for text in texts]
        lengths = np.array(list(map(len, ids)))
        # Texts of one length need no padding.
        batches = [
            rows
            for length, count in zip(*np.unique(lengths, return_counts=True), strict=True)
            for rows in np.array_split(
                np.flatnonzero(lengths == length), -(-length * count // _TOKENS_AT_ONCE)
            )
        ]
        with ThreadPoolExecutor(cores()) as pool:
            means = list(pool.map(lambda rows: self._means([ids[i] for i in rows]), batches))
        return unit(np.concatenate(means)[np.argsort(np.concatenate(batches))])

    def _means(self, ids: list[list[int]]) -> np.ndarray:
        tokens = np.array(ids, np.int64)
        inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}
        if self._takes_types:
            inputs["token_type_ids"] = np.zeros_like(tokens)
        return self._sessions.run("encoder", inputs)[0].mean(axis=1)


def _start(text: str) -> str:
    """The tokeniser refuses a lone surrogate."""
    return text[:START_CHARACTERS].encode(errors="replace").decode()


def _locate(source: str, name: str, data_dir: AnyPath | None) -> Path:
    import huggingface_hub

    if (folder := Path(source).expanduser()).is_dir():
        return folder / name
    repo, revision = repo_and_revision(source)
    cache = hub_cache(repo, data_dir)
    return Path(huggingface_hub.hf_hub_download(repo, name, revision=revision, cache_dir=cache))
