"""Which texts of a pool are most worth labelling.

One pass keeps a shortlist, on which a text is the likelier the more the model doubts it. From that,
each pick is the text that best stands for the doubtful ones that nothing labelled or picked is like
yet. That is greedy facility location (Wei, Iyer and Bilmes, 2015), weighted by doubt.
"""

import heapq
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bgru_caru.data.examples import Examples, Label, hash_texts
from bgru_caru.data.families import with_families
from bgru_caru.data.inputs import as_texts
from bgru_caru.data.ragged import scramble
from bgru_caru.errors import InputError
from bgru_caru.evaluation.records import Record
from bgru_caru.files import AnyPath
from bgru_caru.labelling.arguments import labelled_examples, predictor_and_record
from bgru_caru.labelling.likeness import Wording
from bgru_caru.labelling.workers import Workers
from bgru_caru.pretrained.source import unit
from bgru_caru.runtime.answers import Answers
from bgru_caru.runtime.manifest import Manifest
from bgru_caru.runtime.predictor import Predictor

if TYPE_CHECKING:
    from bgru_caru.classifier import TextClassifier

type Batch[Item] = tuple[Sequence[str], Sequence[Item]]

MOST_PICKS = 5_000
SHORTLIST, _SHORTLIST_TO_A_PICK = 10_000, 3
# Of the labelled rows, so many show what is covered already.
_MOST_LABELLED = 5_000
_NGRAM_DIMENSIONS = 2_048
# What the n-grams, the model's word vectors and its probabilities each count for in a likeness.
_SHARES = np.array([0.42, 0.42, 0.16])
# Among texts that the model is sure of, variety still decides.
_LEAST_WORTH = 1e-4
_BATCH_TEXTS, _ROWS_AT_ONCE = 4_096, 1_000


class Pick[Item](NamedTuple):
    item: Item
    predicted: Label | None  # None with no model


class _Candidate[Item](NamedTuple):
    priority: float
    worth: float
    text: str
    item: Item


@dataclass(frozen=True)
class Selector:
    """What is known before the pool is read, which may be nothing.

    Attributes:
        record: Of the rows that the model has seen, which count as labelled too.
        forks: Whether this process may fork workers, which one with other threads may not.
    """

    count: int
    predictor: Predictor | None = None
    record: Record | None = None
    labelled: Examples | None = None
    forks: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.count, int | np.integer) or not 1 <= self.count <= MOST_PICKS:
            raise InputError(
                f"The count must be from 1 to {MOST_PICKS:,}, not {self.count!r:.50}. For more, "
                "label these, train, and ask again."
            )

    def select[Item](self, pool: Iterable[Batch[Item]]) -> list[Pick[Item]]:
        """The best first, from batches of texts with an item for each. There may be too few."""
        candidates, least = self._shortlist(pool)
        candidates = self._unrelated(candidates)
        if not candidates:
            return []
        texts = [each.text for each in candidates]
        if self.labelled:
            texts += self.labelled.take(np.argsort(self.labelled.hashes)[:_MOST_LABELLED]).texts
        answers = self.predictor.answer(texts) if self.predictor else None
        worth = np.array([each.worth for each in candidates], np.float32)
        likeness, covered = _likeness(self._vectors(texts, answers), len(candidates))
        # In a priority sample (Duffield, Lund and Thorup, 2007), a text stands for that much worth.
        rows = _cover(likeness, covered, np.maximum(worth, np.float32(least)), worth, self.count)
        predicted = answers.take(np.array(rows)).predicted if answers else [None] * len(rows)
        return [Pick(candidates[row].item, own) for row, own in zip(rows, predicted, strict=True)]

    def _shortlist[Item](self, pool: Iterable[Batch[Item]]) -> tuple[list[_Candidate[Item]], float]:
        """Those of the highest priority, in that order, and the priority that it took."""
        size, known = max(SHORTLIST, _SHORTLIST_TO_A_PICK * self.count), self._known_hashes()
        kept: dict[int, _Candidate[Item]] = {}
        least = 0.0
        for (texts, items), worth in self._with_worth(each for each in pool if each[0]):
            hashes = hash_texts(texts)
            # The text draws its own lot, so neither its place nor its repeats matter.
            priorities = worth * 2.0**64 / (scramble(hashes) + 1.0)
            is_known = known[np.searchsorted(known[:-1], hashes)] == hashes
            for i in np.flatnonzero((priorities > least) & ~is_known).tolist():
                if texts[i].strip():
                    own = _Candidate(priorities[i], worth[i], texts[i], items[i])
                    kept.setdefault(int(hashes[i]), own)
            if len(kept) > size:
                best = sorted(kept.items(), key=lambda pair: -pair[1].priority)
                kept, least = dict(best[:size]), best[size][1].priority
        return sorted(kept.values(), key=lambda each: -each.priority), least

    def _with_worth[Item](
        self, pool: Iterable[Batch[Item]]
    ) -> Iterator[tuple[Batch[Item], np.ndarray]]:
        if self.predictor is None:
            yield from ((batch, np.ones(len(batch[0]))) for batch in pool)
            return
        rarity = self._rarity(self.predictor.model.manifest)
        with Workers(self.predictor, _worth, self.forks) as workers:
            yield from workers.map((batch, (batch[0], rarity)) for batch in pool)

    def _known_hashes(self) -> np.ndarray:
        """In order, and with one more at the end that is above them all."""
        parts = [self.labelled.hashes if self.labelled else None]
        if record := self.record:
            parts += [record.trained, record.validated, record.tested]
        highest = np.array([2**64 - 1], np.uint64)
        return np.sort(np.concatenate([*(each for each in parts if each is not None), highest]))

    def _rarity(self, manifest: Manifest) -> np.ndarray:
        """For each of the model's labels, up to 1. Its held-out rows show their shares too."""
        counts: Mapping[str, int] = {
            name: own["examples"] for name, own in manifest.own_scores.get("classes", {}).items()
        }
        counts = self.labelled.label_counts() if self.labelled else counts
        rarity = np.array([counts.get(name, 0) + 1 for name in manifest.labels]) ** -0.5
        return rarity / rarity.max()

    def _unrelated[Item](self, candidates: list[_Candidate[Item]]) -> list[_Candidate[Item]]:
        """The first of each family that has no labelled row."""
        if not candidates:
            return []
        own = Examples([each.text for each in candidates], [""] * len(candidates))
        families = with_families(own + self.labelled if self.labelled else own).families
        assert families is not None
        families, taken = np.split(families, [len(own)])
        if self.record:
            taken = np.r_[taken, families[self.record.has_seen(own)]]
        firsts = np.sort(np.unique(families, return_index=True)[1])
        return [candidates[row] for row in firsts[~np.isin(families[firsts], taken)]]

    def _vectors(self, texts: list[str], answers: Answers | None) -> np.ndarray:
        wording = Wording(texts)
        ngrams = wording.ngram_vectors(_NGRAM_DIMENSIONS)
        if self.predictor is None or answers is None:
            return ngrams
        parts = ngrams, wording.word_vectors(self.predictor.model), unit(answers.probabilities**0.5)
        for part, share in zip(parts, _SHARES, strict=True):
            part *= np.sqrt(share)
        return np.hstack(parts)


def suggest(
    texts: Iterable[str],
    count: int,
    model: "TextClassifier | AnyPath | None" = None,
    labelled: tuple[Iterable[str], Iterable[Any]] | None = None,
) -> list[int]:
    """The places among `texts` of those that are most worth labelling, the best first.

    They are never two of a family, so there may be fewer than `count`. A generator is read once,
    and never held whole.

    Args:
        model: A trained classifier, or an export's folder. With none, they are a varied batch.
        labelled: The texts that are labelled already, and their labels. Those that the model was
            trained on count too, if it has its record of them.
    """

    def batches() -> Iterator[tuple[Sequence[str], range]]:
        rest, first = iter(as_texts(texts) if hasattr(texts, "__len__") else texts), 0
        while batch := as_texts(list(itertools.islice(rest, _BATCH_TEXTS))):
            yield batch, range(first, first + len(batch))
            first += len(batch)

    known = None if labelled is None else labelled_examples(*labelled)[0]
    selector = Selector(count, *predictor_and_record(model), known)
    return [pick.item for pick in selector.select(batches())]


def _worth(predictor: Predictor, texts: Sequence[str], rarity: np.ndarray) -> np.ndarray:
    """How near the model is to another answer, times the rarity of the labels in question."""
    answers = predictor.answer(texts)
    p = answers.probabilities
    if answers.chosen is None:
        second, first = np.partition(p, -2, axis=1)[:, -2:].T
        return (1 - first + second) * (p @ rarity) + _LEAST_WORTH
    thresholds = np.clip(predictor.model.manifest.calibration.thresholds or 0.5, 0.05, 0.95)
    nearness = np.minimum(p / thresholds, (1 - p) / (1 - thresholds))
    return (nearness * rarity).max(axis=1) + _LEAST_WORTH


def _likeness(vectors: np.ndarray, candidates: int) -> tuple[np.ndarray, np.ndarray]:
    """Of the first so many to each other, and to the nearest of the rest, in a byte each."""
    likeness = np.empty((candidates, candidates), np.uint8)
    covered = np.empty(candidates, np.uint8)
    for first in range(0, candidates, _ROWS_AT_ONCE):
        rows = slice(first, min(first + _ROWS_AT_ONCE, candidates))
        # Squared, so that a few near texts count for more than many far ones.
        own = (255 * (vectors[rows] @ vectors[first:].T).clip(0, 1) ** 2).round().astype(np.uint8)
        among, others = np.split(own, [candidates - first], axis=1)
        likeness[rows, first:], likeness[first:, rows] = among, among.T
        covered[rows] = others.max(axis=1, initial=0)
    return likeness, covered


def _cover(
    likeness: np.ndarray, covered: np.ndarray, demand: np.ndarray, worth: np.ndarray, count: int
) -> list[int]:
    """A row's gain can only fall, so only the one that leads is ever worked out again."""

    def entry(row: int) -> tuple[float, int]:
        return -float((np.maximum(likeness[row], covered) - covered) @ demand * worth[row]), row

    waiting, picks = sorted(map(entry, range(len(likeness)))), list[int]()
    while waiting and len(picks) < count:
        leader = entry(heapq.heappop(waiting)[1])
        if waiting and leader > waiting[0]:
            heapq.heappush(waiting, leader)
        else:
            picks.append(leader[1])
            covered = np.maximum(covered, likeness[leader[1]])
    return picks
