"""Scores as sentences, for the terminal and the report alike."""

from collections.abc import Mapping

from bgru_caru.metrics.scores import Scores, Standing


def score_lines(scores: Scores) -> list[str]:
    low, high = scores.accuracy_interval
    lines = [
        f"Accuracy  {scores.accuracy:.2%} (95% interval {low:.1%} to {high:.1%}) "
        f"on {scores.examples:,} test rows" + ", with every label right" * scores.multi_label,
        f"Macro-F1  {scores.macro_f1:.2%}",
    ]
    if scores.multi_label:
        lines.append(f"Micro-F1  {scores.micro_f1:.2%}")
    if seen := scores.without_unseen():
        lines.append(
            f"{scores.examples - seen.examples:,} rows have a label that wasn't trained on "
            f"({', '.join(f'{name!r:.40}' for name in scores.unseen[:5])}). Without them, accuracy "
            f"is {seen.accuracy:.2%} and macro-F1 {seen.macro_f1:.2%}."
        )
    if scores.reliability:
        lines.append(f"Expected calibration error  {scores.reliability.expected_error:.3f}")
        if abstention := scores.reliability.abstention:
            precision = abstention["precision"]
            lines.append(
                f"It answers {abstention['answered']:.1%} of the rows"
                + ("." if precision is None else f", with a precision of {precision:.1%}.")
            )
    return lines


def baseline_verdicts(scores: Scores, baselines: Mapping[str, Scores]) -> list[str]:
    """Says where we lose. Micro-F1 is the accuracy, unless rows have several labels."""
    verdicts = []
    for name, theirs in baselines.items():
        if theirs.micro_f1 >= scores.micro_f1:
            verb = "ties with" if theirs.micro_f1 == scores.micro_f1 else "loses to"
            gap = (
                f"micro-F1 {scores.micro_f1:.1%} against {theirs.micro_f1:.1%}"
                if scores.multi_label
                else f"accuracy {scores.gain_over(theirs)}"
            )
            verdicts.append(f"This model {verb} the {name} baseline: {gap}.")
    return verdicts


def teaching_verdict(standings: Mapping[str, Standing]) -> str:
    gain = standings["student"].scores.gain_over(standings["plain model"].scores)
    return f"The teacher moved the accuracy by {gain}."
