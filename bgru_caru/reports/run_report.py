"""The page that each training run writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bgru_caru.datasets.examples import Label, members
from bgru_caru.metrics.scores import MOST_MATRIX_LABELS, Scores, Standing
from bgru_caru.reports.explanation import Explanation
from bgru_caru.reports.pages import render
from bgru_caru.reports.verdicts import baseline_verdicts, score_lines, teaching_verdict

Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    """Lines in a square. The template draws it."""

    title: str
    x_name: str
    lines: Mapping[str, Points]
    x_ticks: Sequence[float]
    y_ticks: Sequence[float]

    def x(self, value: float) -> float:
        return round(44 + 264 * _share(value, self.x_ticks), 1)

    def y(self, value: float) -> float:
        return round(200 - 190 * _share(value, self.y_ticks), 1)


def run_report(
    title: str,
    notes: Sequence[str],
    metadata: Mapping[str, Any],
    scores: Scores,
    baselines: Mapping[str, Scores],
    standings: Mapping[str, Standing],
    mistakes: Sequence[tuple[Label, Explanation]],
) -> str:
    assert scores.reliability is not None
    bins = scores.reliability.bins
    lines = {
        "measured": [(each["confidence"], each["accuracy"]) for each in bins],
        "perfect": [(0.0, 0.0), (1.0, 1.0)],
    }
    quarters = [i / 4 for i in range(5)]
    return render(
        "run.html",
        title=title,
        notes=notes,
        metadata=metadata,
        scores=scores,
        summary=score_lines(scores),
        baselines=baselines,
        verdicts=baseline_verdicts(scores, baselines),
        standings=standings,
        teaching_verdict=teaching_verdict(standings) if standings else None,
        curves=[_curve(metadata["history"], name) for name in ("loss", "accuracy")],
        calibration=Chart("Accuracy", "confidence", lines, quarters, quarters),
        bins=bins,
        matrix=scores.confusion.tolist() if len(scores.labels) <= MOST_MATRIX_LABELS else None,
        mistakes=[(members(true), explanation) for true, explanation in mistakes],
    )


def _curve(history: Sequence[Mapping[str, float]], name: str) -> Chart:
    lines = {
        line: [(epoch, figures[key]) for epoch, figures in enumerate(history, 1)]
        for line, key in [("validation", f"validation_{name}"), ("training", name)]
        if key in history[0]
    }
    values = [value for points in lines.values() for _, value in points]
    low, span = min(values), max(max(values) - min(values), 0.01)
    step = -(-len(history) // 5)
    epochs = range(1, len(history) + step + (len(history) == 1), step)
    return Chart(name.capitalize(), "epoch", lines, epochs, [low + span * i / 4 for i in range(5)])


def _share(value: float, ticks: Sequence[float]) -> float:
    return (value - ticks[0]) / (ticks[-1] - ticks[0])
