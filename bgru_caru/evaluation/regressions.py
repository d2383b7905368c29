"""Why a model shouldn't take another's place. The gate and `compare` both go by this."""

from collections.abc import Mapping
from typing import Any

from bgru_caru.data.label_map import UNCHANGED, LabelMap
from bgru_caru.evaluation.intervals import wilson
from bgru_caru.evaluation.scores import Scores
from bgru_caru.runtime.defaults import METRICS
from bgru_caru.runtime.manifest import Manifest

type Json = Mapping[str, Any]

# Fewer families can't show that a model guesses.
_ENOUGH_FAMILIES = 100
# A model of far fewer rows must show that it is no more than this much worse.
_MARGIN = 0.02
_FEW_ANSWERS = 0.2


def objection(
    new: Manifest,
    old: Manifest,
    name: str,
    paired: tuple[Scores, Scores] | None,
    label_map: LabelMap = UNCHANGED,
) -> str | None:
    """Gives the reason, if there is one.

    Args:
        name: The old one's.
        paired: The new and the old one's scores on the same rows, which neither has learned.
        label_map: The changes of labels that are meant.
    """
    if changes := label_changes(new, old, label_map):
        return f"it has other labels than {name} ({changes})"
    ours, theirs = new.own_scores, old.own_scores
    difference = None
    if paired:
        scores, difference = paired[0], paired[0].gain_over(paired[1])
        if difference.is_regression:
            return (
                f"it is clearly worse than {name}: {difference} of {METRICS[scores.metric]}, on "
                f"{scores.examples:,} rows that were held out from both"
            )
    # Labels that got shuffled make the old model look just as bad on the same rows. So each model
    # is also judged on its own.
    pairs = [(paired[0].to_json(), paired[1].to_json())] if paired else []
    for mine, other in filter(all, [*pairs, (ours, theirs)]):
        if reason := _lost_class(mine, other, name) or _abstains(mine, other, name):
            return reason
    if reason := only_guesses(new):
        return reason
    families, had = new.training_families, old.training_families
    if 2 * families < had and (difference is None or difference.interval[0] < -_MARGIN):
        return (
            f"it learned from {families:,} different texts and {name} from {had:,}, and its "
            "rows are too few to show that it is as good"
        )
    if ours and theirs and (not paired or paired[0].examples < _ENOUGH_FAMILIES):
        return _scores_lower(ours, theirs, name)
    return None


def label_changes(new: Manifest, old: Manifest, label_map: LabelMap = UNCHANGED) -> str:
    ours, theirs = (set(label_map.labels(each.labels)) for each in (new, old))
    changes = [
        f"{verb} {', '.join(f'{name!r:.40}' for name in sorted(names)[:5])}"
        for verb, names in [("adds", ours - theirs), ("lacks", theirs - ours)]
        if names
    ]
    if old.task is not new.task:
        changes.append(f"is {'' if new.task.independent else 'not '}multi-label")
    return "; ".join(f"it {change}" for change in changes)


def only_guesses(manifest: Manifest) -> str | None:
    """Any way of guessing has the same balanced accuracy, however lopsided the labels are."""
    scores = manifest.own_scores
    if scores.get("families", 0) < _ENOUGH_FAMILIES:
        return None
    present = sum(each["examples"] > 0 for each in scores["classes"].values())
    chance = 1 / 2 if scores["multi_label"] else 1 / present
    low, high = scores["balanced_accuracy_interval"]
    if present < 2 or low > chance or high > chance + (1 - chance) / 3:
        return None
    return (
        f"it is no better than guessing: its balanced accuracy on {scores['examples']:,} held-out "
        f"rows is {scores['balanced_accuracy']:.1%}, where guesses get {chance:.1%}; check the "
        "labels"
    )


def _lost_class(new: Json, old: Json, name: str) -> str | None:
    for label, was in old.get("classes", {}).items():
        now = new.get("classes", {}).get(label)
        if not now or not now["examples"] or not was["f1"] or now["f1"] > was["f1"] / 3:
            continue
        if _overlap_interval(now, new)[1] < _overlap_interval(was, old)[0]:
            found, had = (round(each["recall"] * each["examples"]) for each in (now, was))
            return (
                f"it has lost the class {label!r:.40}: it finds {found:,} of {now['examples']:,} "
                f"rows (F1 {now['f1']:.0%}), where {name} found {had:,} of {was['examples']:,} "
                f"(F1 {was['f1']:.0%})"
            )
    return None


def _overlap_interval(row: Json, scores: Json) -> tuple[float, float]:
    """Of the rows that have a label or were given it, the share that did both. F1 grows with it."""
    share = row["f1"] / (2 - row["f1"])
    rows = row["recall"] * row["examples"] / share if share else row["examples"]
    return wilson(share, rows * scores.get("families", scores["examples"]) / scores["examples"])


def _abstains(new: Json, old: Json, name: str) -> str | None:
    now, was = (each.get("abstention", {"answered": 1})["answered"] for each in (new, old))
    if now >= min(_FEW_ANSWERS, was / 2):
        return None
    return (
        f"it abstains on nearly everything: it answers {now:.0%} of the rows, where {name} "
        f"answers {was:.0%}"
    )


def _scores_lower(new: Json, old: Json, name: str) -> str | None:
    # A model that is meant to do well by another metric may give up some of the old one's.
    metric = new["metric"] if f"{new.get('metric')}_interval" in old else "accuracy"
    if new[f"{metric}_interval"][1] >= old[f"{metric}_interval"][0]:
        return None
    return (
        f"it is clearly worse than {name}: its {METRICS[metric]} is {new[metric]:.1%} against "
        f"{old[metric]:.1%}, each on its own held-out rows"
    )
