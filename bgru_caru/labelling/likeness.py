"""Texts as vectors of length 1, whose products say how alike two texts are."""

from collections.abc import Sequence

import numpy as np

from bgru_caru.data.private import without_private
from bgru_caru.data.ragged import Ragged, scramble
from bgru_caru.pretrained.encoder import START_CHARACTERS
from bgru_caru.pretrained.source import unit
from bgru_caru.runtime.compact import EMBEDDINGS
from bgru_caru.runtime.model import Model
from bgru_caru.runtime.ngrams import NO_HASH, NgramTable, find_ngrams
from bgru_caru.runtime.tokenizer import split_words
from bgru_caru.runtime.vocabulary import Vocabulary

_TEXTS_AT_ONCE = 500


class Wording:
    """The `tokens` with which some texts start, as places in `words`. None looks private."""

    def __init__(self, texts: Sequence[str]) -> None:
        split = split_words(without_private(text[:START_CHARACTERS]) for text in texts)
        places: dict[str, int] = {}
        values = [places.setdefault(word, len(places)) for words in split for word in words]
        self.words = list(places)
        self.tokens = Ragged(np.array(values, int), np.array(list(map(len, split)), int))

    def ngram_vectors(self, size: int) -> np.ndarray:
        """Their TF-IDF, hashed into so many dimensions with random signs."""
        parts = [self.tokens.take(rows) for rows in self._parts()]
        distinct = []
        for part in parts:
            found = find_ngrams(self.words, part)
            distinct.append(_distinct(found.texts, found.hashes, len(part)).values)
        hashes, texts = np.unique(np.concatenate(distinct), return_counts=True)
        # An n-gram of only one text makes it like no other, and would only add to the collisions.
        hashes, texts = hashes[texts > 1], texts[texts > 1]
        idf = 1 + np.log((1 + len(self.tokens)) / (1 + texts))
        table = NgramTable(np.r_[hashes, NO_HASH].astype(np.int32), np.r_[idf, 1].astype("f"))
        bits = (scramble(table.hashes) >> np.uint64(1)).astype(np.int64)
        columns, signs = (bits >> 1) % size, 1 - 2 * (bits & 1)
        vectors = np.zeros((len(self.tokens), size), np.float32)
        for own, part in zip(self._parts(), parts, strict=True):
            found = find_ngrams(self.words, part)
            rows, known = table.rows_of(found.hashes)
            x = table.tf_idf(rows, found.texts[known], len(part))
            cells = np.repeat(np.arange(len(part)), np.diff(x.bounds)) * size + columns[x.rows]
            sums = np.bincount(cells, x.values * signs[x.rows], len(part) * size)
            vectors[own] = sums.reshape(-1, size)
        return unit(vectors)

    def word_vectors(self, model: Model) -> np.ndarray:
        """The sum of the model's vectors for each one's words, of which rare ones count more."""
        table, vocabulary = model.weights[EMBEDDINGS], Vocabulary(model.words)
        words = np.zeros((len(self.words), table.shape[1]), np.float32)
        for vector, word in zip(words, self.words, strict=True):
            vector[:] = table[vocabulary.spell(word)[0]].sum(axis=0)
        texts = np.bincount(self.distinct().values)
        words *= np.sqrt(np.log((1 + len(self.tokens)) / texts))[:, None]
        rows = np.split(self.tokens.values, self.tokens.starts[1:])
        return centred(np.array([words[own].sum(axis=0) for own in rows]))

    def distinct(self) -> Ragged:
        """Each text's words, once each."""
        return _distinct(self.tokens.owners(), self.tokens.values, len(self.tokens))

    def _parts(self) -> list[np.ndarray]:
        rows = np.arange(len(self.tokens))
        return np.split(rows, rows[_TEXTS_AT_ONCE::_TEXTS_AT_ONCE])


def centred(vectors: np.ndarray) -> np.ndarray:
    """Without what all of the texts have in common."""
    return unit(vectors - vectors.mean(axis=0))


def _distinct(texts: np.ndarray, values: np.ndarray, count: int) -> Ragged:
    cells = np.unique(texts.astype(np.int64) << 32 | values)
    return Ragged((cells & 2**32 - 1).astype(np.int32), np.bincount(cells >> 32, minlength=count))
