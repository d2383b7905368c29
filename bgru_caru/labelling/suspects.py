"""Ranks labelled rows by how likely their labels are to be wrong."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bgru_caru.data.examples import Examples, Label, as_ticks
from bgru_caru.evaluation.held_out import HeldOut
from bgru_caru.evaluation.records import HeldOutAnswers
from bgru_caru.labelling.label_noise import Beliefs, weigh_one_label, weigh_several_labels
from bgru_caru.labelling.likeness import Wording
from bgru_caru.labelling.neighbours import Neighbours
from bgru_caru.pretrained.encoder import Encoder
from bgru_caru.reports.findings import Audit, Suspect, conflicting_families, confused_pairs
from bgru_caru.runtime.answers import chosen_labels

# Rows are judged among so many others, and fewer if the labels are very many. Time grows with the
# cube of that, and so only in step with the rows.
BLOCK_ROWS, _BLOCK_CELLS = 8_000, 8_000_000
_NGRAM_DIMENSIONS = 4_096
# In the second round, a row teaches so much of what the first believed of it, and not its label.
_BELIEF = 0.6
# Log-probabilities are about so many times the size of the other scores.
_LOG_SCALE = 8
_MOST_WORDS, _READABLE = 5, ("Lu", "Ll", "Lo", "So")


@dataclass(frozen=True)
class Auditor:
    """The evidence to go by.

    Attributes:
        held_out: What a model that hadn't learned them said of some of the rows, or all.
        neighbours: Whether the rows are compared with each other too.
    """

    held_out: HeldOut | None = None
    encoder: Encoder | None = None
    neighbours: bool = True

    def audit(self, rows: Examples, advance: Callable[[int], object] = lambda _: None) -> Audit:
        """The rows must have their families."""
        labels = sorted(rows.label_counts())
        blocks = -(-len(rows) // min(BLOCK_ROWS, _BLOCK_CELLS // len(labels)))
        suspects: list[Suspect] = []
        predicted = list(rows.labels)
        # By hash, so that a file that is sorted by label is dealt out like any other.
        order = np.argsort(rows.hashes, kind="stable")
        for own in (order[first::blocks] for first in range(blocks)):
            block = rows.take(own)
            found = zip(own.tolist(), self._judge(block, labels), strict=True)
            for row, (suspicion, suggested, words, from_text) in found:
                suspects.append(Suspect(row, rows.labels[row], suggested, suspicion, words))
                predicted[row] = from_text
            advance(len(own))
        suspects.sort(key=lambda each: (-each.suspicion, each.row))
        return Audit(suspects, conflicting_families(rows), confused_pairs(rows, predicted))

    def _judge(
        self, rows: Examples, labels: list[str]
    ) -> Iterator[tuple[float, Label, list[str], Label]]:
        """Each row's suspicion, suggestion and words, and the label that its text alone gives."""
        ticks, wording = as_ticks(rows.targets(labels), len(labels)) > 0, Wording(rows.texts)
        beliefs = self._weigh(rows, labels, ticks, wording)
        predicted: Sequence[Label]
        if rows.multi_label:
            suspicions = 1 - np.prod(1 - beliefs.wrong, axis=1)
            chosen = beliefs.from_text >= 0.5
            # A model misses many true labels, so only its strongest objections are passed on.
            strongest = beliefs.wrong >= np.minimum(beliefs.wrong.max(axis=1, keepdims=True), 0.5)
            proposed = np.where(strongest, chosen, ticks)
            suggested, predicted = chosen_labels(proposed, labels), chosen_labels(chosen, labels)
            words = _evidence(wording, ticks, proposed)
            return zip(suspicions.tolist(), suggested, words, predicted, strict=True)
        numbers = beliefs.from_text.argmax(axis=1)
        predicted = [labels[number] for number in numbers]
        words = _evidence(wording, ticks, as_ticks(numbers, len(labels)))
        return zip(beliefs.wrong.tolist(), predicted, words, predicted, strict=True)

    def _weigh(
        self, rows: Examples, labels: list[str], ticks: np.ndarray, wording: Wording
    ) -> Beliefs:
        assert rows.families is not None
        weigh = weigh_several_labels if rows.multi_label else weigh_one_label
        _, families, sizes = np.unique(rows.families, return_inverse=True, return_counts=True)
        say = 1 / sizes[families]  # Near-duplicates aren't further evidence.
        scores = [_model_scores(self.held_out, rows, labels)] if self.held_out else []
        if not self.neighbours:
            return weigh(scores, ticks, say)
        meanings = self.encoder.vectors(rows.texts) if self.encoder else None
        others = Neighbours(wording.ngram_vectors(_NGRAM_DIMENSIONS), meanings, families)
        targets = ticks.astype(np.float32)
        first = weigh([*scores, *others.scores(targets)], ticks, say)
        targets += _BELIEF * (first.with_label - targets)
        return weigh([*scores, *others.scores(targets)], ticks, say)


def _model_scores(held: HeldOut, rows: Examples, labels: list[str]) -> np.ndarray:
    """A row that the model has no answer for scores 0, and a new label its row's mean."""
    places = HeldOutAnswers(held.rows.hashes, held.answers, 1).rows_of(rows)
    columns = {name: i for i, name in enumerate(held.answers.labels)}
    known = np.array([name in columns for name in labels])
    p = held.answers.probabilities[places][:, [columns[name] for name in labels if name in columns]]
    logs = np.log(p + 1e-7) - (np.log(1 - p + 1e-7) if rows.multi_label else 0)
    scores = np.empty((len(rows), len(labels)), np.float32)
    scores[:, known], scores[:, ~known] = logs, logs.mean(axis=1, keepdims=True)
    return scores * (places >= 0)[:, None] / _LOG_SCALE


def _evidence(wording: Wording, ticks: np.ndarray, proposed: np.ndarray) -> list[list[str]]:
    """Each row's words that are far commoner with a label that it gains than without."""
    gains, distinct = proposed & ~ticks, wording.distinct()
    totals = np.bincount(distinct.values, minlength=len(wording.words))
    # Punctuation and numbers say little, and could start a formula in a spreadsheet.
    readable = np.array(
        [unicodedata.category(word[0]) in _READABLE for word in wording.words], bool
    )
    evidence: list[list[str]] = [[] for _ in ticks]
    for gaining, having in zip(gains.T, ticks.T, strict=True):
        if not gaining.any():
            continue
        inside = np.bincount(distinct.take(np.flatnonzero(having)).values, minlength=len(totals))
        share, elsewhere = inside / max(having.sum(), 1), (totals - inside) / (~having).sum()
        weights = readable * np.sqrt(share) * np.log((share + 1e-9) / (2 * elsewhere + 1e-9))
        for row in np.flatnonzero(gaining):
            own = distinct.take(np.array([row])).values
            best = own[np.argsort(-weights[own], kind="stable")[:_MOST_WORDS]]
            evidence[row] += [wording.words[word] for word in best if weights[word] > 0]
    return evidence
