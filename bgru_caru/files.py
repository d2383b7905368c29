"""Where our files go, and how they come to be there whole or not at all."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
import platformdirs

from bgru_caru.errors import InputError

type AnyPath = str | os.PathLike[str]

_PARTIAL = ".partial-"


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
    _sweep(parent)
    # `tempfile` would make a folder that only its owner can read, and a server is someone else.
    holder = parent / f"{_PARTIAL}{uuid.uuid4().hex}"
    holder.mkdir(parents=True)
    try:
        with filelock.FileLock(holder / "lock"):
            (holder / "work").mkdir()
            yield holder / "work"
    finally:
        shutil.rmtree(holder, ignore_errors=True)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yields another name to write under. If all goes well, the file then takes `path`'s place."""
    with scratch_folder(path.parent) as scratch:
        draft = scratch / path.name
        if path.exists():  # A private file stays private.
            draft.touch()
            shutil.copymode(path, draft)
        yield draft
        flush_to_disk(draft)
        draft.replace(path)


def flush_to_disk(*paths: Path) -> None:
    """Without this, a power cut could keep a rename and lose what was renamed."""
    for path in paths:
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def _sweep(parent: Path) -> None:
    """Deletes the scratch folders of processes that were killed, and so hold no lock."""
    for work in parent.glob(f"{_PARTIAL}*/work"):
        with suppress(OSError), filelock.FileLock(work.with_name("lock"), blocking=False):
            shutil.rmtree(work.parent, ignore_errors=True)
