"""Timing contenders side by side."""

import multiprocessing
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeAlias

# Sets a contender up, and returns its work, which returns how many texts it did.
Contender: TypeAlias = Callable[[], Callable[[], int]]

_work: Callable[[], int]


def race(title: str, contenders: dict[str, Contender], rounds: int) -> None:
    """Prints each contender's texts a second, and its ratio to the first, who is the peer.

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
                rates[name].append(worker.apply(_rate))
    print(title)
    peer = next(iter(rates.values()))
    for name, own in rates.items():
        ratios = [ours / theirs for ours, theirs in zip(own, peer, strict=True)]
        print(
            f"  {name:<34}{statistics.median(own):>8,.0f} texts/s{statistics.median(ratios):>7.1f}×"
            f" ({min(ratios):.1f} to {max(ratios):.1f})",
            flush=True,
        )


def _set_up(contender: Contender) -> None:
    global _work
    _work = contender()
    _work()


def _rate() -> float:
    started = time.perf_counter()
    return _work() / (time.perf_counter() - started)
