"""Where our files go, and how they come to be there whole or not at all."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import platformdirs

from bgru_caru.errors import InputError

AnyPath: TypeAlias = str | os.PathLike[str]


def cache_folder() -> Path:
    return platformdirs.user_cache_path("bgru-caru")


def data_folder(chosen: AnyPath | None = None) -> Path:
    return Path(chosen or os.environ.get("BGRU_CARU_DATA_DIR") or cache_folder()).expanduser()


def check_writable(folder: Path, setting: str) -> None:
    """Raises unless the folder can be made and written to. It makes nothing."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(
            f"Can't write to {folder}: {error.strerror} ({existing}). "
            f"Choose another folder with {setting}."
        ) from error


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder to build things in and rename them from. What is left in it is deleted."""
    # `tempfile` would make a folder that only its owner can read, and a server is someone else.
    scratch = parent / f".partial-{uuid.uuid4().hex}"
    scratch.mkdir(parents=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
