"""From a predictor to a new version in a folder that a server may be watching."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bgru_caru.export import versions
from bgru_caru.export.proof import prove
from bgru_caru.export.saved_model import write_export
from bgru_caru.predictor import Predictor
from bgru_caru.storage.files import flush_to_disk, scratch_folder


def add_version(
    predictor: Predictor, facts: dict[str, Any], export_dir: Path, texts: Sequence[str]
) -> Path:
    """Writes it under a hidden name, proves it on the texts, and only then gives it a number."""
    with scratch_folder(export_dir) as draft:
        write_export(predictor, facts, draft)
        prove(draft, predictor, texts)
        flush_to_disk(*(path for path in draft.rglob("*") if path.is_file()))
        return versions.publish(draft, export_dir)
