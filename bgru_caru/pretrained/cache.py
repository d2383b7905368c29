"""Tables of vectors that were slow to build, kept in the user's cache folder."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bgru_caru.errors import InputError
from bgru_caru.files import cache_folder, check_writable, scratch_folder

type Table = tuple[list[str], np.ndarray]

# Raise this with any change to how a table is built.
RECIPE = 2


def cached(key: object, build: Callable[[], Table]) -> Table:
    """Returns the table for a key that JSON can hold. Only the rows that are used get read."""
    name = hashlib.sha256(json.dumps([RECIPE, key]).encode()).hexdigest()[:32]
    folder = cache_folder() / "tables" / name
    if not folder.exists():
        check_writable(folder, "$XDG_CACHE_HOME")
        _store(build(), folder)
    try:
        words = json.loads((folder / "words.json").read_bytes())
        return words, np.asarray(np.load(folder / "table.npy", mmap_mode="r"))
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"The cached vectors are damaged. Delete {folder} and rerun.") from error


def file_key(path: Path) -> list[object]:
    status = path.stat()
    return [str(path.resolve()), status.st_size, status.st_mtime_ns]


def _store(table: Table, folder: Path) -> None:
    with scratch_folder(folder.parent) as scratch:
        (scratch / "words.json").write_text(json.dumps(table[0]))
        np.save(scratch / "table.npy", table[1])
        try:
            scratch.rename(folder)
        except OSError:
            if not folder.exists():  # Otherwise another run has just stored the same table.
                raise
