"""Two models' answers on the same rows."""

from dataclasses import dataclass
from typing import Any

from bgru_caru.jobs.held_out import HeldOut
from bgru_caru.metrics.intervals import Difference
from bgru_caru.metrics.scores import Scores


@dataclass(frozen=True)
class Comparison:
    rows: HeldOut
    old: Scores
    new: Scores

    @property
    def difference(self) -> Difference:
        return self.new.gain_over(self.old)

    @property
    def worse_classes(self) -> list[dict[str, Any]]:
        """Those whose F1 fell, the furthest first."""
        worse: list[dict[str, Any]] = [
            {"label": name, "old_f1": old["f1"], "new_f1": new["f1"], "examples": old["examples"]}
            for name, old in self.old.classes.items()
            if (new := self.new.classes.get(name, old))["f1"] < old["f1"]
        ]
        return sorted(worse, key=lambda each: each["new_f1"] - each["old_f1"])

    @property
    def flipped(self) -> list[dict[str, Any]]:
        """The rows whose answer changed: first those that were right, then those that now are."""
        rows = self.rows.examples
        columns = self.rows.places, rows.texts, rows.labels, self.old.predicted, self.new.predicted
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
            "labels": self.new.labels,
            "old": self.old.headline(),
            "difference": difference.accuracy,
            "difference_interval": list(difference.interval),
            "regression": difference.is_regression,
            "worse_classes": self.worse_classes,
            "flipped": self.flipped,
            "left_out_as_seen": self.rows.seen,
        }
