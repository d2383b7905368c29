"""The vocabulary that a model starts with, and its words' vectors."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bgru_caru.data.ragged import Ragged
from bgru_caru.errors import InputError
from bgru_caru.pretrained import load_vectors
from bgru_caru.pretrained.source import Vectors, canonical
from bgru_caru.runtime.defaults import ENGLISH_VECTORS
from bgru_caru.runtime.settings import Settings
from bgru_caru.runtime.tokenizer import split_words
from bgru_caru.runtime.vocabulary import ENDING, RESERVED
from bgru_caru.seeds import derive_seed
from bgru_caru.training.corpus import Corpus, ShareableWords
from bgru_caru.training.novelty import UNRANKED
from bgru_caru.training.privacy import Witnesses

# They are the alternatives of one pattern, which RE2 must be able to compile.
MOST_CODES = 10_000


def starting_words(
    corpus: Corpus,
    rows: np.ndarray,
    seen: Witnesses,
    settings: Settings,
    data_dir: Path,
    kept: list[str] | None,
    say: Callable[[str], None],
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Returns the words, their vectors, and their ranks among the source's, commonest first.

    Args:
        kept: The words of the model to start from, if there is one.
    """
    tokens, texts = (each.tolist() for each in seen.count_words())
    counts = Counter(dict(zip(map(corpus.words.__getitem__, tokens), texts, strict=True)))
    if not counts:
        raise InputError("Every training text is empty. Check that texts and labels are in order.")
    if settings.vectors not in ("none", ENGLISH_VECTORS):
        name = re.sub("@[0-9a-f]{40}", "", settings.vectors)
        say(f"Getting the vectors {name}. The first time is the slowest.")
    vectors = load_vectors(settings, ShareableWords(corpus, rows), data_dir)
    if kept is not None and vectors.size != settings.embedding_size:
        raise InputError(
            f"These vectors have {vectors.size} dimensions, and those of the model to start "
            f"from have {settings.embedding_size}. Give the vectors that it had, or none."
        )
    if settings.vectors != "none":
        covered = [count for word, count in counts.items() if canonical(word) in vectors.rows]
        say(
            f"Coverage: they have {len(covered) / len(counts):.1%} of the {len(counts):,} "
            f"training words whole, which is {sum(covered) / counts.total():.1%} of their uses."
        )
    words = choose_vocabulary(counts, vectors, settings, kept or ())
    spelled = [""] * len(RESERVED) + words[len(RESERVED) :]
    table = vectors.embed(spelled, derive_seed(settings.seed, "embedding"))
    if not np.isfinite(table).all():
        raise InputError(f"{settings.vectors} has numbers that aren't finite. Get it afresh.")
    ranks = vectors.rows if vectors.public_words else {}
    return words, table, np.array([ranks.get(canonical(word), UNRANKED) for word in words])


def choose_codes(corpus: Corpus, seen: Witnesses, settings: Settings) -> list[str]:
    """The numbers that so many unrelated texts share that none can be one customer's."""
    tokens, counts = seen.count_words()
    shared = np.isin(tokens, corpus.numbers) & (counts >= 2 * settings.min_texts)
    commonest = tokens[shared][np.argsort(-counts[shared], kind="stable")]
    return [corpus.words[token] for token in commonest[:MOST_CODES].tolist()]


def least_texts(settings: Settings) -> int:
    """How many unrelated texts must have anything, for an export to show that one did."""
    return min(2, settings.min_texts)


def shared_counts(seen: Witnesses, spellings: Ragged, size: int, settings: Settings) -> np.ndarray:
    """For each of so many ids, the unrelated texts that have it, or 0 if they are too few."""
    ids, counts = seen.count_words(spellings)
    return np.bincount(ids, counts * (counts >= least_texts(settings)), size)


def choose_vocabulary(
    spellings: Counter[str], vectors: Vectors, settings: Settings, kept: Sequence[str] = ()
) -> list[str]:
    """The training words that are safe to ship, then the source's commonest, up to the limit.

    Args:
        spellings: In how many unrelated texts each occurs.
        kept: An earlier model's words, which stay as well.
    """
    counts: Counter[str] = Counter()
    chosen: dict[str, str] = {}  # each word's commonest spelling
    for spelling, count in sorted(spellings.items(), key=lambda item: (-item[1], item[0])):
        counts[canonical(spelling)] += count
        chosen.setdefault(canonical(spelling), spelling)

    safe = [
        word
        for word, count in counts.most_common()
        if count >= (least_texts(settings) if word in vectors.public_words else settings.min_texts)
    ]
    # These are the same whatever else was in the texts, and so say nothing of it.
    taken = set(safe)
    unseen = (word for word in vectors.public_words if word not in taken)
    common = list(itertools.islice(unseen, 2 * settings.max_words))
    # "e-mail" is three tokens to us, and would never be looked up.
    usable = itertools.compress(common, _are_tokens(common))
    endings = _endings(vectors, settings.max_words // 5) if settings.is_stacked else []
    words = [*endings, *(chosen[word] for word in safe), *usable][: settings.max_words]
    # Sorted, because any other order would say something about the training texts.
    return [*RESERVED, *sorted({*words, *kept})]


def _endings(vectors: Vectors, most: int) -> list[str]:
    """The shortest, with which any word can be finished."""
    endings = sorted(vectors.endings, key=len)
    in_use = [ending.replace(ENDING, "a") for ending in endings]
    return list(itertools.compress(endings, _are_tokens(in_use)))[:most]


def _are_tokens(words: list[str]) -> list[bool]:
    pairs = zip(words, split_words(words), strict=True)
    return [len(split) == 1 and word in (split[0], canonical(split[0])) for word, split in pairs]
