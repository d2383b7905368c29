"""A fit's state after each epoch, so that the same command can go on from there."""

import dataclasses
import hashlib
import json
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bgru_caru import __version__
from bgru_caru.files import whole_file
from bgru_caru.runtime.settings import Settings


@dataclass
class State:
    """Of networks that train side by side. Batch order and dropout follow from the seed.

    Attributes:
        figures: For each epoch, each network's training figures and held-out tally.
        arrays: Named lists of them, such as each network's variables while it trains.
    """

    figures: list[list[Any]] = field(default_factory=list)
    arrays: dict[str, list[np.ndarray]] = field(default_factory=dict)


def checkpoint_file(run_dir: Path, settings: Settings, data: Iterable[np.ndarray]) -> Path:
    """Named after all that decides the result, so a run that differs in anything can't find it.

    Args:
        data: The rows, their splits, and whatever weights don't follow from the seed.
    """
    digest = hashlib.blake2b(digest_size=16)
    digest.update(json.dumps([__version__, dataclasses.asdict(settings)]).encode())
    for array in data:
        digest.update(f"{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).ravel().data)
    return run_dir / "checkpoints" / f"{digest.hexdigest()}.npz"


class Checkpoint:
    """The states of a fit's stages, by name. Only the chief has a file, and shares what it finds.

    Args:
        share: `Trainer.from_chief`.
    """

    def __init__(
        self, path: Path | None, share: Callable[[Sequence[Any]], list[np.ndarray]]
    ) -> None:
        self.path = path
        facts, arrays = self._read()
        kinds = [(array.shape, array.dtype.name) for array in arrays]
        coded = np.frombuffer(json.dumps([facts, kinds]).encode(), np.uint8)
        [size] = share([len(coded)])
        facts, kinds = json.loads(share([np.resize(coded, int(size))])[0].tobytes())
        shared = iter(share(arrays or [np.zeros(*kind) for kind in kinds]))
        self.stages = {
            stage: State(figures, {name: [next(shared) for _ in range(n)] for name, n in sizes})
            for stage, figures, sizes in facts
        }

    def save(self) -> None:
        if self.path is None:
            return
        facts = [
            (stage, state.figures, [(name, len(own)) for name, own in state.arrays.items()])
            for stage, state in self.stages.items()
        ]
        arrays = [a for state in self.stages.values() for own in state.arrays.values() for a in own]
        with whole_file(self.path) as draft:
            np.savez(draft, *arrays, facts=json.dumps(facts))

    def _read(self) -> tuple[list[Any], list[np.ndarray]]:
        """A file that is missing, or fails its checksums, has no stages."""
        if self.path is None:
            return [], []
        try:
            with np.load(self.path, allow_pickle=False) as stored:
                arrays = [stored[f"arr_{i}"] for i in range(len(stored) - 1)]
                return json.loads(str(stored["facts"])), arrays
        except OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile:
            return [], []
