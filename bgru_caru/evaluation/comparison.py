"""Two models' answers on the same rows."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bgru_caru.data.examples import Examples, members
from bgru_caru.data.label_map import UNCHANGED, LabelMap
from bgru_caru.errors import InputError
from bgru_caru.evaluation import regressions
from bgru_caru.evaluation.held_out import HeldOut
from bgru_caru.evaluation.intervals import Difference
from bgru_caru.evaluation.scores import Scores
from bgru_caru.runtime.manifest import Manifest


@dataclass(frozen=True)
class Comparison:
    rows: Examples
    places: list[int | str]
    old: Scores
    new: Scores
    objection: str | None  # the gate's
    relabelled: int  # the rows left out because only one model has their label

    @classmethod
    def of(
        cls,
        models: Sequence[Manifest],
        answers: Sequence[HeldOut],
        places: Sequence[int | str],
        old_name: str,
        label_map: LabelMap = UNCHANGED,
    ) -> Comparison:
        """Takes the old and the new model's manifest, and their answers in the map's names."""
        old, new = models
        # A label that was renamed, added or dropped is no mistake of the model that lacks it.
        changed = set(label_map.labels(old.labels)) ^ set(label_map.labels(new.labels))
        kept = np.array([changed.isdisjoint(members(each)) for each in answers[0].rows.labels])
        if not kept.any():
            changes = regressions.label_changes(new, old, label_map)
            raise InputError(
                f"The new model has other labels ({changes}), and no row has one that both know. "
                "Compare models whose labels are named alike, or give a --label_map."
            )
        before, after = (each.where(kept).score(new.calibration.metric) for each in answers)
        return cls(
            answers[0].rows.where(kept),
            list(itertools.compress(places, kept)),
            before,
            after,
            regressions.objection(new, old, old_name, (after, before), label_map),
            int(np.sum(~kept)),
        )

    @property
    def difference(self) -> Difference:
        return self.new.gain_over(self.old)

    @property
    def worse_classes(self) -> list[dict[str, Any]]:
        """Those whose F1 fell, the furthest first."""
        worse: list[dict[str, Any]] = [
            {"label": name, "old_f1": old["f1"], "new_f1": new["f1"], "examples": old["examples"]}
            for name, old in self.old.classes.items()
            if old["examples"] and (new := self.new.classes.get(name, old))["f1"] < old["f1"]
        ]
        return sorted(worse, key=lambda each: each["new_f1"] - each["old_f1"])

    @property
    def flipped(self) -> list[dict[str, Any]]:
        """The rows whose answer changed: first those that were right, then those that now are."""
        rows = self.rows
        columns = self.places, rows.texts, rows.labels, self.old.predicted, self.new.predicted
        flipped = [
            {"row": place, "text": text, "true": true, "old": old, "new": new}
            for place, text, true, old, new in zip(*columns, strict=True)
            if old != new
        ]
        return sorted(flipped, key=lambda r: (r["old"] != r["true"], r["new"] != r["true"]))

    def to_json(self) -> dict[str, Any]:
        difference = self.difference
        return {
            **self.new.headline(),
            "metric": self.new.metric,
            "labels": self.new.labels,
            "old": self.old.headline(),
            "difference": difference.change,
            "difference_interval": list(difference.interval),
            "regression": self.objection is not None,
            "reason": self.objection,
            "worse_classes": self.worse_classes,
            "flipped": self.flipped,
            "left_out_as_relabelled": self.relabelled,
        }
