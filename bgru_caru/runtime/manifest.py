"""What a model says of itself. An export has it as `metadata.json`."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from bgru_caru.runtime.answers import Calibration
from bgru_caru.runtime.defaults import METRICS
from bgru_caru.runtime.migrations import FORMAT_VERSION, migrated
from bgru_caru.runtime.settings import Settings
from bgru_caru.runtime.task import Task


@dataclass(frozen=True)
class Origin:
    """The data that a command trained on. It has a file's name, but not its folder."""

    name: str
    from_files: bool
    label_columns: list[str | int]
    label_separator: str | None
    folds: int | None
    max_examples: int | None
    teacher: str | None


@dataclass(frozen=True)
class Manifest:
    """The defaults are for a model that is being made. A stored one must have every field.

    Attributes:
        labels: In the order of the probabilities.
        classes: The same, as Python had them.
        id: Names the record of its rows. Format 1 has none.
        indicator: Whether `fit` was given a table of 0 and 1.
        vectors: The source and the licence of each table of vectors that it started from.
        scores: By the kind of held-out rows, as `Scores.to_json` gives them.
        training_families: How many different texts it has learned from.
        compact: Whether its weights are rounded.
    """

    settings: Settings
    labels: list[str]
    classes: list[str | bool | int | float]
    calibration: Calibration = Calibration()
    id: str | None = None
    indicator: bool = False
    text_columns: list[str | int] = field(default_factory=list)
    vectors: list[dict[str, str]] = field(default_factory=list)
    scores: dict[str, dict[str, Any]] = field(default_factory=dict)
    training_families: int = 0
    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    compact: bool = False
    data: Origin | None = None

    def __post_init__(self) -> None:
        calibration = self.calibration
        leads = calibration.novelty.usual_leads if calibration.novelty else None
        lists = self.labels, self.classes, calibration.thresholds, calibration.offsets, leads
        if len({len(each) for each in lists if each is not None}) > 1:
            raise ValueError("its lists of labels disagree")
        finite = all(map(math.isfinite, [*(calibration.offsets or ()), *(leads or ())]))
        if calibration.metric not in METRICS or not finite:
            raise ValueError("its decision is none that we know")
        if not 0 < calibration.temperature < math.inf:
            raise ValueError(f"its temperature is {calibration.temperature}")

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Manifest:
        """Of any format up to today's."""
        stored = migrated(stored)
        parts = {cls: stored, Settings: stored["settings"], Calibration: stored["calibration"]}
        for kind, part in parts.items():
            if missing := [own.name for own in dataclasses.fields(kind) if own.name not in part]:
                raise ValueError(f"it has no {missing[0]}")
        return msgspec.convert(stored, cls)

    def to_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **dataclasses.asdict(self)}

    @property
    def task(self) -> Task:
        return self.settings.task

    @property
    def own_scores(self) -> dict[str, Any]:
        """On the rows that its fit held out. Test rows decide nothing."""
        return self.scores.get("cross_fit") or self.scores.get("validation") or {}
