"""Vectors learned from the training texts themselves."""

import hashlib
from collections.abc import Sequence

import numpy as np

from bgru_caru.vectors.cache import Table, cached
from bgru_caru.vectors.source import Vectors

# gensim drops what follows this many words of a sentence.
_LONGEST = 10_000
# A small corpus needs more passes, so aim at this many tokens in all, within these bounds.
_TOKENS_TO_SEE, _FEWEST_EPOCHS, _MOST_EPOCHS = 4_000_000, 5, 20


def learn_vectors(texts: Sequence[list[str]], size: int, seed: int) -> Vectors:
    def build() -> Table:
        from gensim.models import Word2Vec

        parts = [text[i : i + _LONGEST] for text in texts for i in range(0, len(text), _LONGEST)]
        epochs = np.clip(_TOKENS_TO_SEE // sum(map(len, parts)), _FEWEST_EPOCHS, _MOST_EPOCHS)
        # Several workers would race, and the seed would not repeat the run.
        learned = Word2Vec(
            parts, vector_size=size, sg=1, min_count=1, epochs=int(epochs), workers=1, seed=seed
        ).wv
        return learned.index_to_key, learned.vectors - learned.vectors.mean(axis=0)

    digest = hashlib.sha256()
    for text in texts:
        digest.update(f"{' '.join(text)}\n".encode())
    return Vectors(*cached(["word2vec", digest.hexdigest(), size, seed], build), public=False)
