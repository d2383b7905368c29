"""Whether a new model may take the place of the one that an export folder is serving."""

from pathlib import Path

from bgru_caru.datasets.examples import Examples
from bgru_caru.errors import InputError
from bgru_caru.export import versions
from bgru_caru.export.saved_model import read_export
from bgru_caru.metrics.scores import Scores
from bgru_caru.predictor import Predictor
from bgru_caru.records import find_record


class HeldBack(InputError):
    """A model wasn't published. `version` is where it was kept instead, if anywhere."""

    def __init__(self, message: str, reason: str, version: Path | None) -> None:
        super().__init__(message)
        self.reason, self.version = reason, version


def objection(
    new: Predictor, validation: Examples, export_dir: Path, run_dir: Path | None
) -> str | None:
    """Why the new model shouldn't be published, if there is a reason."""
    for number in reversed(versions.version_numbers(export_dir)):
        version = export_dir / str(number)
        try:
            old = read_export(version)
        except versions.NewerFormat:
            return f"{version} is from a later release, so the two can't be compared"
        except InputError:
            continue  # A damaged version is no bar to a sound one.
        return _against(new, old, version, validation, run_dir)
    return None


def _against(
    new: Predictor, old: Predictor, version: Path, validation: Examples, run_dir: Path | None
) -> str | None:
    metadata = versions.read_metadata(version)
    if changes := _label_changes(old, new):
        return f"it has other labels than {version} ({changes})"
    # Without a record, any row that the old model was trained on only makes the gate stricter.
    if record := find_record(metadata, version, run_dir):
        validation = validation.where(~record.was_trained_on(validation.texts))
    if not validation:
        return None
    scores = new.score(validation)
    difference = scores.gain_over(old.score(validation))
    if difference.is_regression:
        return (
            f"it is clearly worse than {version}: {difference} on {len(validation):,} "
            "validation rows that neither was trained on"
        )
    was = metadata.get("scores", {}).get("validation", {}).get("accuracy_interval", [0])[0]
    if _only_guesses(scores) and scores.accuracy_interval[1] < was:
        # Labels that got shuffled make the old model look just as bad on these rows.
        return (
            f"at {scores.accuracy:.1%} it is no better than guessing, where {version} had at "
            f"least {was:.1%} on its own validation rows; check the labels"
        )
    return None


def _label_changes(old: Predictor, new: Predictor) -> str:
    changes = [
        f"{verb} {', '.join(f'{name!r:.40}' for name in sorted(names)[:5])}"
        for verb, names in [
            ("adds", set(new.labels) - set(old.labels)),
            ("lacks", set(old.labels) - set(new.labels)),
        ]
        if names
    ]
    if old.settings.multi_label != new.settings.multi_label:
        changes.append(f"is {'' if new.settings.multi_label else 'not '}multi-label")
    return "; ".join(f"it {change}" for change in changes)


def _only_guesses(scores: Scores) -> bool:
    commonest = max(row["examples"] for row in scores.classes.values()) / scores.examples
    return not scores.multi_label and scores.accuracy_interval[0] <= commonest
