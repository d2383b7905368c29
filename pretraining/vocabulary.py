"""The pretrained network's words, the vectors that they start from, and the texts in their ids."""

import itertools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bgru_caru.data.ragged import Ragged
from bgru_caru.pretrained import load_vectors
from bgru_caru.pretrained.source import canonical
from bgru_caru.runtime.defaults import JOINED_VECTORS
from bgru_caru.runtime.settings import Settings
from bgru_caru.runtime.text_rules import current_rules
from bgru_caru.runtime.vocabulary import ENDING, RESERVED, Vocabulary
from bgru_caru.training.corpus import Corpus, TokenIds
from bgru_caru.training.vocabulary import choose_vocabulary

# A word that neither table has whole must occur so often.
_LEAST_USES = 30


def read_words(texts: Sequence[str], data_dir: Path) -> tuple[list[str], np.ndarray, Ragged]:
    """Returns the words, commonest first, their vectors, and the texts' ids."""
    corpus = Corpus(texts, current_rules(), sentences=False)
    rows = np.arange(len(texts))
    uses = np.bincount(corpus.tokens.take_many(rows).values, minlength=len(corpus.words))
    counts = Counter(dict(zip(map(canonical, corpus.words[1:]), uses[1:].tolist(), strict=True)))
    settings = Settings.of(vectors=JOINED_VECTORS, min_texts=_LEAST_USES)
    vectors = load_vectors(settings, [], data_dir)
    chosen = choose_vocabulary(counts, vectors, settings)[len(RESERVED) :]
    chosen.sort(key=lambda word: (-counts[word], vectors.rows.get(word, len(vectors.rows))))
    words = [*RESERVED, *chosen]
    table = vectors.embed([""] * len(RESERVED) + chosen, seed=0)
    spellings, _ = corpus.spellings(Vocabulary(words))
    return words, table, TokenIds(corpus.tokens, spellings).packed(rows)


def written(ids: Sequence[int], words: Sequence[str]) -> tuple[str, list[int]]:
    """A text with these ids, and the character at which each one starts."""
    pieces = [
        word.removeprefix(ENDING) if word.startswith(ENDING) or word == "n't" else f" {word}"
        for word in map(words.__getitem__, ids)
    ]
    ends = itertools.accumulate(map(len, pieces))
    starts = [end - len(piece.lstrip()) for end, piece in zip(ends, pieces, strict=True)]
    return "".join(pieces), starts
