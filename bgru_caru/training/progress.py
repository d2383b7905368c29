"""What a run shows while it trains: lines and a bar on stderr, and TensorBoard logs."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import tensorflow as tf
from tqdm.auto import tqdm

from bgru_caru.export.saved_model import tensorflow_writes

_BAR = "{desc} {percentage:3.0f}%|{bar}| {remaining} left in this epoch{postfix}"


@dataclass(frozen=True)
class Progress:
    verbose: bool = True
    log_dir: Path | None = None

    def say(self, message: str) -> None:
        if self.verbose:
            print(message, file=sys.stderr, flush=True)

    @contextmanager
    def bar(self, epoch: int, epochs: int, steps: int) -> Iterator[Callable[[int], None]]:
        """Yields a function of the steps done, which moves the bar. Epochs count from 0."""
        # A log file can't redraw a line, so it gets few.
        seconds = 0.2 if sys.stderr.isatty() else 10
        started = time.monotonic()
        with tqdm(
            desc=f"Epoch {epoch + 1}/{epochs}",
            total=steps,
            bar_format=_BAR,
            leave=False,
            mininterval=seconds,
            disable=not self.verbose,
        ) as bar:

            def advance(done: int) -> None:
                left = ((epochs - epoch) * steps - done) * (time.monotonic() - started) / done
                bar.set_postfix_str(f"at most {tqdm.format_interval(left)} in all", refresh=False)
                bar.update(done - bar.n)

            yield advance

    def record(self, epoch: int, figures: dict[str, float], seconds: float) -> None:
        self.say(
            f"Epoch {epoch + 1}: loss {figures['loss']:.3f}, accuracy {figures['accuracy']:.1%}"
            + (
                f"; validation loss {figures['validation_loss']:.3f}, "
                f"accuracy {figures['validation_accuracy']:.1%}"
                if "validation_loss" in figures
                else ""
            )
            + f" ({seconds:.0f} s)"
        )
        if self.log_dir is not None:
            with tensorflow_writes():
                writer = tf.summary.create_file_writer(str(self.log_dir))
                with writer.as_default(step=epoch + 1):
                    for name, value in figures.items():
                        tf.summary.scalar(name, value)
                writer.close()
