"""The two sentence encoders whose vectors the network learns to give. They run in PyTorch."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
import tqdm
import transformers

from bgru_caru.data.ragged import Ragged
from bgru_caru.pretrained.hub_cache import repo_and_revision
from bgru_caru.pretrained.source import principal_directions, unit
from bgru_caru.runtime.defaults import E5, MINILM
from bgru_caru.runtime.sessions import cores
from pretraining.targets import STATE_STEP
from pretraining.vocabulary import written

STATE_SIZE = 128
_TOKENS_AT_ONCE, _TEXTS_AT_ONCE = 1_024, 20_000
# Each one's name, and what goes before its texts. MiniLM knows best what a text is about, and e5
# how it is meant.
TEACHERS = {"minilm": (MINILM, ""), "e5": (E5, "query:")}


class Teacher:
    def __init__(self, name: str, words: Sequence[str]) -> None:
        torch.set_num_threads(1)  # Each core takes batches of its own.
        source, self._prefix = TEACHERS[name]
        repo, revision = repo_and_revision(source.removeprefix("hf:"))
        self._words = words
        loaded: Any = transformers.AutoTokenizer.from_pretrained(repo, revision=revision)
        self._splitter = loaded.backend_tokenizer
        self._splitter.no_padding()
        self._splitter.no_truncation()
        self._model = transformers.AutoModel.from_pretrained(
            repo, revision=revision, dtype=torch.bfloat16
        )

    def read(self, texts: Ragged, with_states: bool) -> tuple[np.ndarray, np.ndarray]:
        """Returns each text's vector, and the principal components of each token's state."""
        vectors = np.zeros((len(texts), self._model.config.hidden_size), np.float16)
        states = np.zeros((len(texts.values) * with_states, STATE_SIZE), np.int8)
        sample = texts.take(np.arange(0, len(texts), len(texts) // 2_000 + 1))
        seen = np.vstack([own for _, _, own in self._batches(sample)])
        mean = seen.mean(axis=0)
        directions = principal_directions(seen - mean, STATE_SIZE)
        directions /= ((seen - mean) @ directions).std() * STATE_STEP
        places = Ragged(np.arange(len(texts.values)), texts.lengths)
        with tqdm.tqdm(total=len(texts), mininterval=30) as bar:
            for rows, own_vectors, own_states in self._batches(texts):
                vectors[rows] = own_vectors
                if with_states:
                    reduced = np.round((own_states - mean) @ directions)
                    states[places.take(rows).values] = reduced.clip(-127, 127)
                bar.update(len(rows))
        return vectors, states

    def _batches(self, texts: Ragged) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Some rows, their vectors and their tokens' states. Texts of one length go together."""
        with ThreadPoolExecutor(cores()) as pool:
            for first in range(0, len(texts), _TEXTS_AT_ONCE):
                rows = np.arange(first, min(first + _TEXTS_AT_ONCE, len(texts)))
                split = [
                    self._split(texts.values[texts.starts[i] :][: texts.lengths[i]]) for i in rows
                ]
                lengths = np.array([len(ids) for ids, _ in split])
                batches = [
                    own
                    for length, count in zip(*np.unique(lengths, return_counts=True), strict=True)
                    for own in np.array_split(
                        np.flatnonzero(lengths == length), -(-length * count // _TOKENS_AT_ONCE)
                    )
                ]
                results = pool.map(self._run, ([split[i] for i in own] for own in batches))
                yield from ((rows[own], *each) for own, each in zip(batches, results, strict=True))

    def _split(self, ids: np.ndarray) -> tuple[list[int], list[int]]:
        """The teacher's ids, and among them the place at which each of ours starts."""
        text, starts = written(ids.tolist(), self._words)
        split = self._splitter.encode(self._prefix + text)
        return split.ids, [split.char_to_token(len(self._prefix) + at) or 0 for at in starts]

    def _run(self, batch: list[tuple[list[int], list[int]]]) -> tuple[np.ndarray, np.ndarray]:
        with torch.inference_mode():
            ids = torch.tensor([ids for ids, _ in batch])
            states = self._model(input_ids=ids).last_hidden_state.float().numpy()
        ours = np.vstack([own[places] for own, (_, places) in zip(states, batch, strict=True)])
        return unit(states.mean(axis=1)), ours
