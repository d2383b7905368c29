"""A confusion matrix that is small enough to read."""

from collections import Counter
from dataclasses import dataclass

from bgru_caru.evaluation.scores import Scores


@dataclass(frozen=True)
class Confusion:
    """`rows[true][predicted]`. If `labels` are only some, a last column sums up the others."""

    labels: list[str]
    rows: list[list[int]]
    is_whole: bool

    @classmethod
    def of(cls, scores: Scores, most_labels: int) -> Confusion:
        """Of more labels than that, it keeps those in the commonest mix-ups."""
        if len(scores.labels) <= most_labels:
            return cls(scores.labels, scores.confusion.tolist(), is_whole=True)
        confused = (name for pair, _ in scores.mix_ups.most_common() for name in pair)
        labels = list(dict.fromkeys([*confused, *scores.labels]))[:most_labels]
        cells: Counter[tuple[str, str | None]] = Counter()
        for (true, predicted), rows in scores.mix_ups.items():
            cells[true, predicted if predicted in labels else None] += rows
        cells.update({(name, name): rows_found(scores, name) for name in labels})
        columns = [*labels, None]
        return cls(labels, [[cells[a, b] for b in columns] for a in labels], is_whole=False)


def rows_found(scores: Scores, label: str) -> int:
    figures = scores.classes[label]
    return round((figures["recall"] or 0) * figures["examples"])
