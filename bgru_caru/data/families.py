"""Which texts are the same message: with a prefix or a signature, quoted, or with other names.

Each text is compared only with the shortest texts that have its runs of three words, so the work
grows in step with the words. It is compared twice: whole, to find a message that it quotes, and
without its boilerplate, to find a message that it resembles. Sizes are counted in pairs of
neighbouring words, of which two in a script with no spaces count as one.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bgru_caru.data.examples import NO_GROUP, Examples, hash_texts
from bgru_caru.data.fingerprints import fingerprints
from bgru_caru.data.ragged import Ragged, cover, first_places

# A passage of so many words is boilerplate if it is in so many texts, most of which have a passage
# of their own that is several times as rare.
_PASSAGE, _BOILERPLATE_TEXTS, _RARER = 4, 8, 3
_MOST_QUOTES = 100


class _Pairs(NamedTuple):
    """Texts that may be related. `shorter` and `longer` are their numbers, and the rest sizes."""

    shorter: np.ndarray
    longer: np.ndarray
    shared: np.ndarray
    only_shorter: np.ndarray
    only_longer: np.ndarray


def with_families(examples: Examples) -> Examples:
    if examples.families is not None:
        return examples
    words, hashes = fingerprints(examples.texts), examples.hashes
    found = dataclasses.replace(
        examples, families=find_families(words, hashes), fingerprinted=(hashes, words)
    )
    vars(found)["hashes"] = examples.hashes
    return found


def fingerprints_of(examples: Examples) -> Ragged:
    if examples.fingerprinted is None:
        return fingerprints(examples.texts)
    hashes, words = examples.fingerprinted
    order = np.argsort(hashes)
    return words.take_many(order[np.searchsorted(hashes[order], examples.hashes)])


def units_of(examples: Examples) -> np.ndarray:
    """What stays together in a split: a family, or a group. Without either, exact duplicates.

    Groups that share a family are joined too, unless that would leave few of them.
    """
    families = examples.hashes if examples.families is None else examples.families
    if examples.groups is None:
        return families
    own = np.where(examples.groups == NO_GROUP, families, examples.groups)
    names, numbers = np.unique(own, return_inverse=True)
    _, firsts, relatives = np.unique(families, return_index=True, return_inverse=True)
    others = numbers[firsts][relatives]
    links = numbers[numbers != others], others[numbers != others]
    joined = names[_lowest(_clusters(len(names), iter([links])))][numbers]
    largest, was = (np.unique(each, return_counts=True)[1].max(initial=0) for each in (joined, own))
    return joined if largest <= max(3 * int(was), len(own) / 20) else own


def have_relatives(texts: Sequence[str], words: Ragged, hashes: np.ndarray) -> np.ndarray:
    """Which texts are in a family with one of some others, given as to `find_families`."""
    families = find_families(
        Ragged.joined(fingerprints(texts), words), np.r_[hash_texts(texts), hashes]
    )
    return np.isin(families[: len(texts)], families[len(texts) :])


def related_to(texts: Sequence[str], examples: Examples) -> np.ndarray:
    return have_relatives(texts, fingerprints_of(examples), examples.hashes)


def find_families(words: Ragged, hashes: np.ndarray) -> np.ndarray:
    """Names each text's family after the lowest hash in it. The order of the texts doesn't matter.

    Args:
        words: The texts' `fingerprints`.
        hashes: Their `hash_texts`.
    """
    # Exact duplicates may differ in capitals, and so in what looks like a name.
    order = np.lexsort((-words.lengths, hashes))
    hashes, firsts, distinct = np.unique(hashes[order], return_index=True, return_inverse=True)
    rows = order[firsts]
    # One word's hash is too short to tell texts apart.
    keys = np.where(words.lengths[rows] > 1, _wordings(words, rows), hashes)
    _, firsts, wordings = np.unique(keys, return_index=True, return_inverse=True)
    clusters = _clusters(len(firsts), _links(words.take_many(rows[firsts])))[wordings]
    families = np.empty(len(order), np.uint64)
    families[order] = hashes[_lowest(clusters)][distinct]
    return families


def _lowest(clusters: np.ndarray) -> np.ndarray:
    """For each member, the place of its cluster's first."""
    _, firsts, numbers = np.unique(clusters, return_index=True, return_inverse=True)
    return firsts[numbers]


def _links(words: Ragged) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    whole = _pairs(words)
    yield _quotes(whole, whole.only_shorter == 0, len(words))
    boilerplate = _boilerplate(words)
    bare = words.where(~boilerplate)
    own = _pairs(bare) if boilerplate.any() else whole
    # A few words tell two short texts apart, and a tenth of the words two long ones.
    inside = own.only_shorter <= np.minimum(0.6 * (own.shared - 2), 4 + 0.1 * own.shared)
    alike = inside & (own.only_longer <= 0.5 * own.shared)
    yield own.shorter[alike], own.longer[alike]
    yield _quotes(own, inside & ~alike, len(words))
    # Two words have no run of three, and must be the same.
    short, signed = (np.flatnonzero(each.lengths == 2) for each in (words, bare))
    firsts = first_places(np.r_[_wordings(words, short), _wordings(bare, signed)])[len(short) :]
    yield short[firsts[firsts < len(short)]], signed[firsts < len(short)]


def _quotes(pairs: _Pairs, inside: np.ndarray, texts: int) -> tuple[np.ndarray, np.ndarray]:
    """A text that stands in many others is a footer or a phrase: the sooner, the shorter it is."""
    shorter, longer, shared = (each[inside] for each in pairs[:3])
    most = np.clip(texts // 10, 10, _MOST_QUOTES)
    quoted = np.bincount(shorter)[shorter] <= np.minimum(2 ** np.minimum(shared - 4, 20), most)
    return shorter[quoted], longer[quoted]


def _boilerplate(words: Ragged) -> np.ndarray:
    """Which words are in a footer, a greeting or a stock phrase."""
    hashes, starting = words.runs(_PASSAGE)
    passages = first_places(hashes)
    del hashes
    runs = Ragged(passages, words.reduce(starting))
    uses = np.bincount(passages).astype(np.int32)
    # A word is as common as its commonest passage, and then a passage as its commonest word. So a
    # name in a template, with the template's words around it, isn't a passage of its own.
    commonness = cover(uses[passages], starting, _PASSAGE)
    commonness = cover(commonness, np.ones_like(starting), _PASSAGE)
    rarest = runs.reduce(np.roll(commonness, 1 - _PASSAGE)[starting], np.minimum)
    del commonness
    beside_rarer = passages[runs.spread(_RARER * rarest) <= uses[passages]]
    is_boilerplate = 2 * np.bincount(beside_rarer, minlength=len(uses)) > uses
    return cover((is_boilerplate & (uses >= _BOILERPLATE_TEXTS))[passages], starting, _PASSAGE)


def _pairs(words: Ragged) -> _Pairs:
    order = np.argsort(words.lengths, kind="stable")
    words = words.take_many(order)
    hashes, starting = words.runs(3)
    runs = Ragged(first_places(hashes), words.reduce(starting))
    del hashes, starting
    leaders = Ragged(runs.owners()[runs.values], runs.lengths)  # the shortest text with each run
    del runs
    found = []
    for rows, own in leaders.chunks(np.arange(len(words))):
        pairs, votes = np.unique(own.spread(rows) << 32 | own.values, return_counts=True)
        longer, shorter = pairs >> 32, pairs & 2**32 - 1
        likely = (longer != shorter) & (3 * votes >= leaders.lengths[shorter])
        shorter, longer = shorter[likely], longer[likely]
        found.append((order[shorter], order[longer], *_overlap(words, shorter, longer)))
    return _Pairs(*map(np.concatenate, zip(*found, strict=True)))


def _overlap(words: Ragged, shorter: np.ndarray, longer: np.ndarray) -> tuple[np.ndarray, ...]:
    """The last three of `_Pairs`."""
    rows, places = np.unique(longer, return_inverse=True)
    have, sizes = _word_pairs(words.take(rows), np.arange(len(rows)))
    wanted, own_sizes = _word_pairs(words.take(shorter), places)
    known = np.r_[np.sort(have.values), -1]
    found = known[np.searchsorted(known[:-1], wanted.values)] == wanted.values
    shared = wanted.reduce(found * _size(wanted.values))
    return shared, own_sizes - shared, sizes[places] - shared


def _word_pairs(words: Ragged, marks: np.ndarray) -> tuple[Ragged, np.ndarray]:
    """Each text's pairs under its mark, and its size."""
    first, second = (each.astype(np.int64) for each in (words.values, np.roll(words.values, -1)))
    pairs = Ragged(words.spread(marks) << 32 | first << 16 | second, words.lengths)
    pairs = pairs.where(pairs.positions() < pairs.spread(pairs.lengths - 1))
    return pairs, pairs.reduce(_size(pairs.values))


def _size(pairs: np.ndarray) -> np.ndarray:
    return np.where(pairs & 1, np.float32(0.5), np.float32(1))


def _wordings(words: Ragged, rows: np.ndarray) -> np.ndarray:
    return np.concatenate([own.row_hashes() for _, own in words.chunks(rows)])


def _clusters(texts: int, links: Iterator[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Each text's cluster, grown from the best-linked texts.

    A cluster takes all texts within two links, and goes further only while it is small. So a chain
    of texts, each like the next, is cut into short lengths.
    """
    ones, others = map(np.concatenate, zip(*links, strict=True))
    ends = np.unique(np.r_[ones << 32 | others, others << 32 | ones])
    neighbours = Ragged(ends & 2**32 - 1, np.bincount(ends >> 32, minlength=texts))
    small = min(texts // 50, 50)
    clusters, free = np.arange(texts), neighbours.lengths > 0
    for centre in np.argsort(-neighbours.lengths, kind="stable")[: free.sum()].tolist():
        if not free[centre]:
            continue
        ring, size, steps = np.array([centre]), 0, 0
        while len(ring) and (steps <= 2 or size + len(ring) <= small):
            clusters[ring], free[ring] = centre, False
            size, steps = size + len(ring), steps + 1
            ring = neighbours.take(ring).values
            ring = np.unique(ring[free[ring]])
    return clusters
