"""A run's state after each epoch, so that the same command can go on from there."""

import dataclasses
import hashlib
import json
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bgru_caru import __version__
from bgru_caru.config import Settings
from bgru_caru.datasets.examples import Examples
from bgru_caru.storage.files import whole_file
from bgru_caru.training.stopping import History


@dataclass
class State:
    """Batch order and dropout follow from the seed and the step, so nothing else is needed."""

    history: History = field(default_factory=list)
    best_weights: list[np.ndarray] = field(default_factory=list)
    # The network's and the optimiser's. There are none once training is over.
    variables: list[np.ndarray] = field(default_factory=list)

    @property
    def finished(self) -> bool:
        return bool(self.history) and not self.variables


def checkpoint_file(
    run_dir: Path, settings: Settings, parts: Iterable[Examples], start: Iterable[np.ndarray]
) -> Path:
    """Named after all that decides the result, so a run that differs in anything can't find it.

    Args:
        start: Whatever weights don't follow from the seed, and any soft labels.
    """
    digest = hashlib.blake2b(digest_size=16)
    digest.update(json.dumps([__version__, dataclasses.asdict(settings)]).encode())
    for part in parts:
        digest.update(f"{len(part)}\n".encode())
        for row in zip(part.texts, part.labels, strict=True):
            digest.update(json.dumps(row).encode())
    for weights in start:
        digest.update(np.ascontiguousarray(weights).data)
    return run_dir / "checkpoints" / f"{digest.hexdigest()}.npz"


def save_state(path: Path, state: State) -> None:
    with whole_file(path) as draft:
        facts = json.dumps({"history": state.history, "best": len(state.best_weights)})
        np.savez(draft, *state.best_weights, *state.variables, facts=facts)


def load_state(path: Path) -> State:
    """A file that is missing, or fails its checksums, gives the state before the first epoch."""
    try:
        with np.load(path, allow_pickle=False) as stored:
            facts = json.loads(str(stored["facts"]))
            arrays = [stored[f"arr_{i}"] for i in range(len(stored) - 1)]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return State()
    return State(facts["history"], arrays[: facts["best"]], arrays[facts["best"] :])
