"""Which rows a model has seen, so that it is never scored on them, and its held-out answers.

A hash can confirm a guess at its text, so a record stays in the run's folder and is never exported.
"""

import json
import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from bgru_caru.data.examples import NO_GROUP, Examples
from bgru_caru.data.families import have_relatives
from bgru_caru.data.label_map import UNCHANGED, LabelMap
from bgru_caru.data.ragged import Ragged
from bgru_caru.errors import InputError
from bgru_caru.evaluation.held_out import HeldOut
from bgru_caru.files import cache_folder, whole_file
from bgru_caru.runtime.answers import Answers, chosen_labels
from bgru_caru.runtime.manifest import Manifest
from bgru_caru.runtime.versions import read_manifest

RUNS = Path("runs")


@dataclass(frozen=True)
class Evidence:
    """What a decision is fitted on, beside the held-out answers.

    The first three have a value for each row, and the others are those of the fit's `Objective`.
    """

    targets: np.ndarray
    weights: np.ndarray
    families: np.ndarray
    shares: np.ndarray
    class_weights: np.ndarray

    def with_answers(self, answers: Answers, trained_share: float) -> HeldOut:
        """To be scored, which needs no texts."""
        names, targets = answers.labels, self.targets
        labels = chosen_labels(targets, names) if targets.ndim == 2 else [names[i] for i in targets]
        rows = Examples([""] * len(labels), labels, families=self.families)
        return HeldOut(rows, answers, trained_share)


@dataclass(frozen=True)
class HeldOutAnswers:
    """What was said of some rows by models that hadn't learned them. It has no texts."""

    hashes: np.ndarray
    answers: Answers
    trained_share: float  # as in `Scores`
    evidence: Evidence | None = None

    def rows_of(self, examples: Examples) -> np.ndarray:
        """Each one's place here, or -1."""
        order = np.argsort(self.hashes)
        rows = order[np.searchsorted(self.hashes[order], examples.hashes) % len(order)]
        return np.where(self.hashes[rows] == examples.hashes, rows, -1)


@dataclass(frozen=True)
class Record:
    """The hashes of texts, with those of any model that this one started from.

    Attributes:
        source: Where a command found the data.
        words: The fingerprints of `trained`, and then of `validated`. Without them, only exact
            duplicates count as seen.
        groups: Those that have training rows.
        tested: The rows that a command set aside from the user's file.
        label_map: The one that it was trained with. A label that was dropped may be private too.
    """

    trained: np.ndarray
    validated: np.ndarray
    source: dict[str, Any] = field(default_factory=dict)
    words: Ragged | None = None
    groups: np.ndarray | None = None
    tested: np.ndarray | None = None
    held_out: HeldOutAnswers | None = None
    label_map: LabelMap = UNCHANGED

    def after(self, earlier: Record) -> Record:
        """With the rows that the earlier model had seen."""
        words = Ragged.joined(self._words, earlier._words)
        own, other = (np.arange(len(each._words)) < len(each.trained) for each in (self, earlier))
        hashes, trained = np.r_[self._hashes, earlier._hashes], np.r_[own, other]
        parts = map(np.flatnonzero, (trained, ~trained))
        first, second = (rows[np.unique(hashes[rows], return_index=True)[1]] for rows in parts)
        groups = [each.groups for each in (self, earlier) if each.groups is not None]
        return replace(
            self,
            trained=hashes[first],
            validated=hashes[second],
            words=words.take(np.r_[first, second]),
            groups=np.unique(np.concatenate(groups)) if groups else None,
        )

    def was_trained_on(self, examples: Examples) -> np.ndarray:
        """Which rows have a relative, or their group, among the training rows."""
        return self._related(examples, len(self.trained))

    def has_seen(self, examples: Examples) -> np.ndarray:
        """Validation rows chose the epoch and the calibration, so they count."""
        return self._related(examples, len(self._hashes))

    def save(self, model_id: str, run_dir: Path | None) -> None:
        """A model that was fitted in Python with no run folder has the cache folder for one."""
        if run_dir is not None:
            self._write(_file(run_dir, model_id))
        with suppress(OSError):  # A home folder that can't be written to mustn't stop an export.
            if run_dir is None:
                self._write(_file(cache_folder(), model_id))
            else:
                with whole_file(_signpost(model_id)) as draft:
                    draft.write_bytes(bytes(run_dir.resolve()))

    def _write(self, path: Path) -> None:
        with whole_file(path) as draft:
            draft.touch()
            draft.chmod(0o600)
            np.savez(draft, **self.arrays())

    def arrays(self) -> dict[str, Any]:
        arrays = {name: own for name, own in vars(self).items() if isinstance(own, np.ndarray)}
        arrays |= {"words": self._words.values, "lengths": self._words.lengths}
        if held := self.held_out:
            arrays |= {f"answers_{name}": own for name, own in held.answers.arrays().items()}
            arrays |= {"held_out": held.hashes, "trained_share": np.array(held.trained_share)}
            if held.evidence:
                arrays |= {f"evidence_{name}": own for name, own in vars(held.evidence).items()}
        label_map = json.dumps(self.label_map.names)
        return {**arrays, "source": json.dumps(self.source), "label_map": label_map}

    @classmethod
    def from_arrays(cls, stored: Mapping[str, Any], labels: list[str]) -> Record:
        def part(prefix: str) -> dict[str, Any]:
            names = (name for name in stored if name.startswith(prefix))
            return {name.removeprefix(prefix): stored[name] for name in names}

        held_out = None
        if "held_out" in stored:
            held_out = HeldOutAnswers(
                stored["held_out"],
                Answers(labels, **part("answers_")),
                float(stored["trained_share"]),
                Evidence(**evidence) if (evidence := part("evidence_")) else None,
            )
        return cls(
            stored["trained"],
            stored["validated"],
            json.loads(str(stored["source"])),
            Ragged(stored["words"], stored["lengths"]) if "words" in stored else None,
            stored.get("groups"),
            stored.get("tested"),
            held_out,
            LabelMap(json.loads(str(stored.get("label_map", "{}")))),
        )

    @property
    def _hashes(self) -> np.ndarray:
        return np.r_[self.trained, self.validated]

    @property
    def _words(self) -> Ragged:
        if self.words is None:
            return Ragged(np.zeros(0, np.uint16), np.zeros(len(self._hashes), int))
        return self.words

    def _related(self, examples: Examples, count: int) -> np.ndarray:
        lengths = self._words.lengths[:count]
        words = Ragged(self._words.values[: lengths.sum()], lengths)
        related = have_relatives(examples.texts, words, self._hashes[:count])
        if self.groups is not None and examples.groups is not None:
            related |= np.isin(examples.groups, self.groups) & (examples.groups != NO_GROUP)
        return related


def honest_answers(
    answer: Callable[[Sequence[str]], Answers],
    record: Record | None,
    rows: Examples,
    validated: bool = False,
) -> tuple[np.ndarray, HeldOut]:
    """Which rows a model can be scored on, and those with its answers.

    It answers those that are new to it. For a row that it has learned, the answer that its
    cross-fit stored stands in.

    Args:
        validated: Whether the rows that it was validated on may count.
    """
    fresh, places = np.ones(len(rows), bool), np.full(len(rows), -1)
    stored = record.held_out if record else None
    if record:
        fresh = ~(record.was_trained_on(rows) if validated else record.has_seen(rows))
    if record and stored:
        learned = np.isin(rows.hashes, record.trained)
        places = np.where(learned, stored.rows_of(rows), -1)
    recalled = places >= 0
    answers, share = answer(rows.where(fresh).texts), 1.0
    if stored and recalled.any():
        answers += stored.answers.take(places[recalled])
        share -= (1 - stored.trained_share) * recalled.sum() / (recalled | fresh).sum()
    order = np.argsort(np.r_[np.flatnonzero(fresh), np.flatnonzero(recalled)])
    return fresh | recalled, HeldOut(rows.where(fresh | recalled), answers.take(order), share)


def find_record(manifest: Manifest, version: Path, run_dir: Path | None) -> Record | None:
    """Looks in this run folder, the default one, and the one that the run had on this machine."""
    return _find(manifest, version, run_dir)[0]


def record_folder(manifest: Manifest, version: Path, run_dir: Path | None) -> Path | None:
    """Where `find_record` finds it."""
    return _find(manifest, version, run_dir)[1]


def _find(
    manifest: Manifest, version: Path, run_dir: Path | None
) -> tuple[Record | None, Path | None]:
    model_id = str(manifest.id)
    if not re.fullmatch("[0-9a-f]{32}", model_id):
        return None, None
    folders = list(filter(None, [run_dir, default_run_dir(version.parent), cache_folder()]))
    with suppress(OSError):
        folders.append(Path(_signpost(model_id).read_text("utf-8", "surrogateescape")))
    for folder in folders:
        with (
            suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
            np.load(_file(folder, model_id), allow_pickle=False) as stored,
        ):
            return Record.from_arrays(stored, manifest.labels), folder
    return None, None


def record_of(version: Path, run_dir: Path | None, may_lack: bool) -> Record | None:
    record = find_record(read_manifest(version), version, run_dir)
    if record is None and not may_lack:
        raise InputError(
            f"Can't tell which rows {version} was trained on. Name its run's folder with "
            "--run_dir, or pass --assume_unseen if you know that it has seen none of these."
        )
    return record


def default_run_dir(export_dir: Path) -> Path:
    return RUNS / export_dir.resolve().name


def check_apart(export_dir: Path, run_dir: Path) -> None:
    if run_dir.resolve().is_relative_to(export_dir.resolve()):
        raise InputError(
            f"The run folder {run_dir} is inside the export folder, which must hold only what is "
            "safe to ship. Choose another --run_dir or --export_dir."
        )


def _file(run_dir: Path, model_id: str) -> Path:
    return run_dir / "rows" / f"{model_id}.npz"


def _signpost(model_id: str) -> Path:
    """Holds the run folder's path, which an export has no business with."""
    return cache_folder() / "rows" / f"{model_id}.txt"
