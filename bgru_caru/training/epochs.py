"""The loop over epochs, which stops early, keeps the best one, and resumes.

The networks of a cross-fit take each epoch in turn, on one traced train step. Each is judged on the
rows that the others hold out, so its own have no say in its epoch or its rate.
"""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bgru_caru.training.checkpoints import Checkpoint, State
from bgru_caru.training.progress import Progress
from bgru_caru.training.stopping import History, Judge, best_epoch
from bgru_caru.training.trainer import Trainer


class Validated(NamedTuple):
    """What came of one network's epoch."""

    weights: list[np.ndarray]  # as they would ship
    logits: np.ndarray
    tally: np.ndarray  # see `stopping.tally`


class Trained(NamedTuple):
    history: History  # of all the networks together
    logits: list[np.ndarray]  # each one's, at the best epoch of that history
    own_logits: list[np.ndarray]  # each one's, at the epoch that the others chose
    weights: list[np.ndarray]  # of a network that trained alone


def run_epochs(
    trainer: Trainer,
    starts: Sequence[list[np.ndarray]],
    parts: Sequence[np.ndarray],
    validate: Callable[[int, list[np.ndarray]], Validated],
    checkpoint: Checkpoint,
    progress: Progress,
    like: History | None = None,
) -> Trained:
    """Trains a network on each part's rows.

    Args:
        starts: For each network, the values of the trainer's variables.
        validate: Takes a network's number, and its weights.
        like: Train as this history did, up to its best epoch, with nothing held out.
    """
    count = len(parts)
    state = checkpoint.stages.setdefault("folds" if count > 1 else "final", State())
    if state.figures:
        progress.say(f"Resuming after epoch {len(state.figures)}, from {checkpoint.path}.")
    everyone = list(range(count))
    guessing = trainer.settings.task.guessing_loss(trainer.data.targets[parts[0]])
    rules = trainer.settings, guessing, count > 1, like
    whole = Judge(everyone, everyone, *rules)
    judges = [Judge([i], [j for j in everyone if j != i] or [i], *rules) for i in everyone]
    while not all(judge.has_stopped(state.figures) for judge in [whole, *judges]):
        started, epoch, figures, logits = time.perf_counter(), len(state.figures), [], []
        for i, (rows, judge) in enumerate(zip(parts, judges, strict=True)):
            trainer.assign(state.arrays.get(f"variables {i}", starts[i]))
            trainer.network.optimizer.learning_rate = judge.rate(state.figures)
            stage = f"Epoch {epoch + 1}/{whole.epochs}" + f", fold {i + 1}" * (count > 1)
            own, weights = trainer.train_epoch(rows, epoch, progress, stage)
            state.arrays[f"variables {i}"] = [each.numpy() for each in trainer.variables]
            validated = validate(i, weights)
            # Workers must decide alike, though their machines may round otherwise.
            [tally] = trainer.from_chief([validated.tally])
            trainer.check_finite([*own.values(), tally, *weights], epoch)
            figures.append([own, tally.tolist()])
            logits.append(validated.logits)
        state.figures.append(figures)
        state.arrays[f"logits {epoch + 1}"] = logits
        if count == 1 and best_epoch(whole.history(state.figures)) == epoch + 1:
            state.arrays["weights"] = validated.weights
        _prune(state, [whole, *judges])
        checkpoint.save()
        progress.record(epoch, whole.figures(figures), time.perf_counter() - started)

    def logits_for(judge: Judge) -> list[np.ndarray]:
        return state.arrays[f"logits {best_epoch(judge.history(state.figures))}"]

    return Trained(
        whole.history(state.figures),
        logits_for(whole),
        [logits_for(judge)[i] for i, judge in enumerate(judges)],
        state.arrays.get("weights", []),
    )


def _prune(state: State, judges: list[Judge]) -> None:
    """Drops the logits of epochs that nobody chose, and at the end the variables."""
    kept = {f"logits {best_epoch(judge.history(state.figures))}" for judge in judges}
    going_on = not all(judge.has_stopped(state.figures) for judge in judges)
    state.arrays = {
        name: own
        for name, own in state.arrays.items()
        if name in {*kept, "weights"} or (going_on and name.startswith("variables"))
    }
