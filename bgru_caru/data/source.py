"""The data that a command was pointed at: a named data set or a file, and perhaps a test file."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bgru_caru.data.examples import Dataset
from bgru_caru.data.families import with_families
from bgru_caru.data.label_map import UNCHANGED, LabelMap
from bgru_caru.data.labelled_file import LabelledFile, Schema, read_labelled
from bgru_caru.data.survey import check_labels, survey
from bgru_caru.data.tables.suffixes import uncompressed
from bgru_caru.data.tables.table import ReadOptions
from bgru_caru.datasets import CHOICES, is_named, load_dataset
from bgru_caru.errors import InputError, unknown
from bgru_caru.files import AnyPath

# These take seconds, and so are announced.
_SLOW_BYTES, _SLOW_ROWS = 20_000_000, 200_000


@dataclass(frozen=True)
class Loaded:
    dataset: Dataset
    schema: Schema
    notes: list[str]
    facts: dict[str, Any]


@dataclass(frozen=True)
class Source:
    dataset: str
    test_file: str | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    validation_file: str | None = None
    label_map: LabelMap = UNCHANGED

    @property
    def path(self) -> Path | None:
        return None if is_named(self.dataset) else Path(self.dataset).expanduser()

    @property
    def public_name(self) -> str:
        """Without the folders of this machine."""
        return self.dataset if self.path is None else self.path.resolve().name

    @property
    def stem(self) -> str:
        """Fit for a folder's name."""
        name = self.public_name
        if self.path is not None and not self.path.is_dir():
            name = uncompressed(name).stem
        return re.sub(r"[^\w.-]", "_", name)

    def check_exists(self) -> None:
        if self.path is not None and not self.path.exists():
            raise unknown("data set", self.dataset, [*CHOICES, "or the path of a file that exists"])
        for flag, name in [
            ("test_file", self.test_file),
            ("validation_file", self.validation_file),
        ]:
            if name and not Path(name).expanduser().exists():
                raise InputError(f"There is no --{flag} {name}. Check its name.")
        if self.path is None and any(self.options.row_columns.values()):
            raise InputError(f"{self.dataset} has no columns of groups, times or weights to name.")

    def load(
        self,
        data_dir: AnyPath | None,
        known: Sequence[str] = (),
        say: Callable[[str], None] = lambda _: None,
    ) -> Loaded:
        """Reads all that training needs. The file's labels take the known ones' spellings."""
        self.check_exists()
        label_map = self.label_map
        if self.path is None:
            file, data = None, load_dataset(self.dataset, data_dir)
            unmapped, data = frozenset(data.train.label_counts()), label_map.dataset(data)
            labels, notes = sorted(data.train.label_counts()), []
            schema = Schema(labels=labels, multi_label=False, label_map=label_map)
        else:
            if self.path.stat().st_size > _SLOW_BYTES:
                say(f"Reading {self.path}.")
            file = read_labelled(self.path, self.options, Schema(labels=known, label_map=label_map))
            unmapped = file.unmapped
            check_labels(file.examples, label_map.labels(known))
            if len(file.examples) > _SLOW_ROWS:
                say(f"Looking for near-duplicates among {len(file.examples):,} rows.")
            file = dataclasses.replace(file, examples=with_families(file.examples))
            data, schema, notes = Dataset(file.examples), file.schema, list(file.notes)
        notes += label_map.notes([*unmapped, *known])
        facts: dict[str, Any] = {"examples": len(data.train), "labels": list(schema.labels)}
        test_notes = []
        if self.test_file:
            test = self._read_beside(self.test_file, schema, known)
            data = dataclasses.replace(data, test=with_families(test.examples))
            test_notes += test.notes
            facts["test_left_out"] = test.skipped
        if self.validation_file:
            validation = self._read_beside(self.validation_file, schema, known)
            data = dataclasses.replace(data, validation=validation.examples)
            test_notes += validation.notes
        if file is not None:
            found = survey(file, data.test)
            notes, facts = notes + found.notes, facts | found.facts
        return Loaded(data, schema, notes + test_notes, facts)

    def _read_beside(self, name: str, schema: Schema, known: Sequence[str]) -> LabelledFile:
        file = read_labelled(Path(name).expanduser(), self.options, schema)
        names = self.label_map.labels([*schema.labels, *known])
        if file.schema.labels and set(file.schema.labels).isdisjoint(names):
            raise InputError(
                f"{file.name} has labels such as {file.schema.labels[0]!r:.40}, and the "
                f"training rows such as {schema.labels[0]!r:.40}. Name them alike in both."
            )
        return file

    def to_json(self) -> dict[str, Any]:
        """With whole paths, so that it can be read again from any folder."""
        return {
            "dataset": str(self.path.resolve()) if self.path else self.dataset,
            "test_file": self.test_file and str(Path(self.test_file).expanduser().resolve()),
            "options": dataclasses.asdict(self.options),
            "label_map": self.label_map.names,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Source:
        options, label_map = ReadOptions(**stored["options"]), LabelMap.of(stored.get("label_map"))
        return cls(stored["dataset"], stored["test_file"], options, label_map=label_map)
