"""Timing contenders side by side."""

import multiprocessing
import resource
import statistics
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any, TypeAlias

# Sets a contender up, and returns one round of its work.
Contender: TypeAlias = Callable[[], Callable[[], object]]

_work: Callable[[], object]


def race(title: str, contenders: Mapping[str, Contender], texts: int, rounds: int) -> None:
    """Prints each contender's texts a second, its ratio to the first, and its peak memory.

    Each has a process of its own, so that no thread setting or cache is shared. They take turns,
    so a change in the machine's speed falls on all alike. A first round warms up and isn't counted.
    """
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        workers: dict[str, Any] = {name: stack.enter_context(spawn.Pool(1)) for name in contenders}
        for name, worker in workers.items():
            worker.apply(_set_up, [contenders[name]])
        for _ in range(rounds):
            for name, worker in workers.items():
                rates[name].append(texts / worker.apply(_seconds))
        memory = {name: worker.apply(_peak_gib) for name, worker in workers.items()}
        for worker in workers.values():
            worker.close()
            worker.join()
    print(title)
    peer = next(iter(rates.values()))
    for name, own in rates.items():
        ratios = [ours / theirs for ours, theirs in zip(own, peer, strict=True)]
        print(
            f"  {name:<34}{statistics.median(own):>8,.0f} texts/s{statistics.median(ratios):>7.1f}×"
            f" ({min(ratios):.1f} to {max(ratios):.1f}){memory[name]:>6.1f} GiB",
            flush=True,
        )


def _set_up(contender: Contender) -> None:
    global _work
    _work = contender()
    _work()


def _seconds() -> float:
    started = time.perf_counter()
    _work()
    return time.perf_counter() - started


def _peak_gib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
