"""Finding a command's export, and the record of the rows that it has seen."""

from pathlib import Path

from bgru_caru.datasets.source import Source
from bgru_caru.errors import InputError
from bgru_caru.export.versions import METADATA, read_metadata
from bgru_caru.records import Record, find_record

EXPORTS = Path("saved_models")


def latest_export(model: str | None = None, dataset: str | None = None) -> Path:
    """The version written last, among the default export folders of that model and data set."""
    pattern = f"{model or '*'}_{Source(dataset).stem if dataset else '*'}"
    written = sorted(EXPORTS.glob(f"{pattern}/[0-9]*/{METADATA}"), key=lambda p: p.stat().st_mtime)
    for version in (path.parents[1] for path in reversed(written)):
        # The pattern for bgru_att also fits bgru_att_pool.
        if model in (None, read_metadata(version)["settings"]["model"]):
            return version
    raise InputError(f"There is no export in {EXPORTS / pattern}. Train one, or pass --model_dir.")


def record_of(version: Path, run_dir: Path | None, may_lack: bool) -> Record | None:
    record = find_record(read_metadata(version), version, run_dir)
    if record is None and not may_lack:
        raise InputError(
            f"Can't tell which rows {version} was trained on. Name its run's folder with "
            "--run_dir, or pass --assume_unseen if you know that it has seen none of these."
        )
    return record
