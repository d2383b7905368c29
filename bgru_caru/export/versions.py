"""The numbered versions in an export folder, and the JSON in each. This needs no TensorFlow."""

import errno
import json
from pathlib import Path
from typing import Any

from bgru_caru.errors import InputError

FORMAT_VERSION = 1
METADATA = Path("assets.extra", "metadata.json")
VOCABULARY = Path("assets.extra", "vocabulary.json")


def version_numbers(export_dir: Path) -> list[int]:
    names = [path.name for path in export_dir.iterdir()] if export_dir.is_dir() else []
    return sorted(int(name) for name in names if name.isascii() and name.isdigit())


def publish(finished: Path, export_dir: Path) -> Path:
    """Renames a finished SavedModel to the next free number."""
    while True:
        version = export_dir / str(max(version_numbers(export_dir), default=0) + 1)
        try:
            return finished.rename(version)
        except OSError as error:
            if error.errno not in (errno.EEXIST, errno.ENOTEMPTY):  # Another run took the number.
                raise


def find_version(model_dir: Path) -> Path:
    """Takes one version, or an export folder for its newest."""
    if (model_dir / METADATA).exists():
        return model_dir
    if numbers := version_numbers(model_dir):
        return model_dir / str(numbers[-1])
    raise InputError(
        f"There is no exported model in {model_dir}. Name an export folder, or one numbered "
        "version in it, or train a model first."
    )


def read_metadata(version: Path) -> dict[str, Any]:
    try:
        metadata: dict[str, Any] = json.loads((version / METADATA).read_bytes())
        newer = metadata["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(version, error) from error
    if newer:
        raise InputError(
            f"{version} has format {metadata['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade bgru-caru."
        )
    return metadata


def damaged(version: Path, error: Exception) -> InputError:
    reason = str(error).partition("\n")[0][:200]
    return InputError(f"{version} is damaged ({reason}). Copy it afresh, or export it again.")
