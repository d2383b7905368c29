"""Scores as text for a terminal."""

from collections.abc import Sequence

from bgru_caru.metrics import Scores


def format_scores(scores: Scores) -> str:
    low, high = scores.accuracy_interval
    classes = [
        [label, *(f"{row[name]:.1%}" for name in ("precision", "recall", "f1")), row["examples"]]
        for label, row in scores.classes.items()
    ]
    confusion = [[label, *row] for label, row in zip(scores.labels, scores.confusion, strict=True)]
    return "\n".join(
        [
            f"Accuracy  {scores.accuracy:.2%} (95% interval {low:.1%} to {high:.1%}) "
            f"on {scores.examples:,} test rows",
            f"Macro-F1  {scores.macro_f1:.2%}",
            "",
            _table([["", "precision", "recall", "F1", "rows"], *classes]),
            "",
            _table([["true \\ predicted", *scores.labels], *confusion]),
        ]
    )


def _table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in cells
    )
