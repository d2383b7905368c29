"""Scores as tables for a terminal."""

from collections.abc import Mapping

from bgru_caru.cli.terminal import format_table
from bgru_caru.metrics.scores import Scores, Standing
from bgru_caru.reports.verdicts import baseline_verdicts, score_lines, teaching_verdict

_MOST_MATRIX_LABELS = 12


def format_scores(scores: Scores) -> str:
    classes = [
        [label, *(f"{row[name]:.1%}" for name in ("precision", "recall", "f1")), row["examples"]]
        for label, row in scores.classes.items()
    ]
    if len(scores.labels) <= _MOST_MATRIX_LABELS and not scores.multi_label:
        rows = ([label, *row] for label, row in zip(scores.labels, scores.confusion, strict=True))
        confusion = format_table([["true \\ predicted", *scores.labels], *rows])
    else:
        pairs = ([*pair, rows] for pair, rows in scores.mix_ups.most_common(10))
        confusion = format_table([["true", "most often taken for", "rows"], *pairs], names=2)
    classes_table = format_table([["", "precision", "recall", "F1", "rows"], *classes])
    return "\n".join([*score_lines(scores), "", classes_table, "", confusion])


def format_baselines(scores: Scores, baselines: Mapping[str, Scores]) -> str:
    columns = {"accuracy": "accuracy", "macro-F1": "macro_f1"}
    if scores.multi_label:
        columns["micro-F1"] = "micro_f1"
    rows = [
        [name, *(f"{getattr(each, figure):.1%}" for figure in columns.values())]
        for name, each in {"this model": scores, **baselines}.items()
    ]
    return "\n".join([format_table([["", *columns], *rows]), *baseline_verdicts(scores, baselines)])


def format_standings(standings: Mapping[str, Standing]) -> str:
    rows = [
        [name, f"{each.scores.accuracy:.1%}", f"{each.scores.macro_f1:.1%}", f"{each.speed:,.0f}"]
        for name, each in standings.items()
    ]
    table = format_table([["", "accuracy", "macro-F1", "texts a second"], *rows])
    return f"{table}\n{teaching_verdict(standings)}"
