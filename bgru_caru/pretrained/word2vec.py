"""Vectors learned from the training texts themselves."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from bgru_caru.errors import require_gensim
from bgru_caru.pretrained.cache import Table, cached
from bgru_caru.pretrained.source import Vectors

# gensim drops what follows this many words of a sentence.
_LONGEST = 10_000
# A small corpus needs more passes, so aim at this many tokens in all, within these bounds.
_TOKENS_TO_SEE, _FEWEST_EPOCHS, _MOST_EPOCHS = 4_000_000, 5, 20


@dataclass(frozen=True)
class _Sentences:
    """gensim goes through them once for each epoch."""

    texts: Iterable[list[str]]

    def __iter__(self) -> Iterator[list[str]]:
        for text in self.texts:
            yield from (text[i : i + _LONGEST] for i in range(0, len(text), _LONGEST))


def learn_vectors(texts: Iterable[list[str]], size: int, seed: int) -> Vectors:
    digest, tokens = hashlib.sha256(), 0
    for text in texts:
        digest.update(f"{' '.join(text)}\n".encode())
        tokens += len(text)

    def build() -> Table:
        require_gensim("Learning word vectors")
        from gensim.models import Word2Vec

        epochs = int(np.clip(_TOKENS_TO_SEE // tokens, _FEWEST_EPOCHS, _MOST_EPOCHS))
        # Several workers would race, and the seed would not repeat the run.
        learned = Word2Vec(
            _Sentences(texts),
            vector_size=size,
            sg=1,
            min_count=1,
            epochs=epochs,
            workers=1,
            seed=seed,
        ).wv
        return learned.index_to_key, learned.vectors - learned.vectors.mean(axis=0)

    return Vectors(*cached(["word2vec", digest.hexdigest(), size, seed], build), public=False)
