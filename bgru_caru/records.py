"""Which rows a model has seen, so that it is never scored on them.

A hash can confirm a guess at its text, so a record stays in the run's folder and is never exported.
"""

import json
import re
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bgru_caru.datasets.splits import hash_texts
from bgru_caru.errors import InputError
from bgru_caru.storage.files import cache_folder, whole_file

RUNS = Path("runs")


@dataclass(frozen=True)
class Record:
    trained: np.ndarray  # the hashes of the texts, and of those of any model that it started from
    validated: np.ndarray
    source: dict[str, Any] = field(default_factory=dict)  # where a command found the data

    def __add__(self, other: "Record") -> "Record":
        trained = np.union1d(self.trained, other.trained)
        return Record(trained, np.union1d(self.validated, other.validated), self.source)

    def was_trained_on(self, texts: Sequence[str]) -> np.ndarray:
        return np.isin(hash_texts(texts), self.trained)

    def has_seen(self, texts: Sequence[str]) -> np.ndarray:
        """Validation rows chose the epoch and the calibration, so they count."""
        return np.isin(hash_texts(texts), np.r_[self.trained, self.validated])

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
            source = json.dumps(self.source)
            np.savez(draft, trained=self.trained, validated=self.validated, source=source)


def find_record(metadata: Mapping[str, Any], version: Path, run_dir: Path | None) -> Record | None:
    """Looks in this run folder, the default one, and the one that the run had on this machine."""
    model_id = str(metadata.get("id"))
    if not re.fullmatch("[0-9a-f]{32}", model_id):
        return None
    folders = list(filter(None, [run_dir, default_run_dir(version.parent), cache_folder()]))
    with suppress(OSError):
        folders.append(Path(_signpost(model_id).read_text("utf-8", "surrogateescape")))
    for folder in folders:
        with (
            suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
            np.load(_file(folder, model_id), allow_pickle=False) as stored,
        ):
            return Record(stored["trained"], stored["validated"], json.loads(str(stored["source"])))
    return None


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
