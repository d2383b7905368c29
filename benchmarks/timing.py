"""Timing contenders side by side."""

import importlib
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workload import Workload

_round: Callable[[], object]


@dataclass(frozen=True)
class Contender:
    name: str
    function: str  # in this package, by name, so that only its own process imports it
    arguments: tuple[Any, ...] = ()
    peer: bool = False  # ratios are to the fastest of these
    share: float = 1  # of the texts
    same_network: bool = True


def race(contenders: Sequence[Contender], work: Workload, limit: float, rounds: int) -> None:
    """Prints each one's speed, its ratio to the best peer, its share of the limit, and its memory.

    Each has a process of its own, so that no thread setting or cache is shared. They take turns,
    so a change in the machine's speed falls on all alike. A first round warms up and isn't counted.

    Args:
        limit: The texts a second that the matmul peak allows.
    """
    rates = np.zeros((len(contenders), rounds))
    with ExitStack() as stack:
        workers = [stack.enter_context(_process()) for _ in contenders]
        pairs = list(zip(workers, contenders, strict=True))
        for started in [worker.apply_async(_set_up, [each, work]) for worker, each in pairs]:
            started.get()
        for number in range(rounds):
            for i, (worker, contender) in enumerate(pairs):
                time.sleep(0.2)  # The last one's threads spin for a while.
                rates[i, number] = contender.share * len(work.texts) / worker.apply(_seconds)
        memory = [worker.apply(peak_gib) for worker in workers]
    best = max(
        (own for own, each in zip(rates, contenders, strict=True) if each.peer), key=np.median
    )
    for contender, own, gib in zip(contenders, rates, memory, strict=True):
        rate, ratios = statistics.median(own), own / best
        share = f"{rate / limit:.0%} of the limit" if contender.same_network else ""
        print(
            f"  {contender.name:<30}{rate:>7,.0f} texts/s{np.median(ratios):>7.3f}× "
            f"({ratios.min():.2f} to {ratios.max():.2f}){gib:>5.1f} GiB  {share}",
            flush=True,
        )


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Runs it in another process, whose threads and memory then go."""
    with _process() as worker:
        return worker.apply(function, arguments)


def peak_gib() -> float:
    # `getrusage` would count the parent's memory too.
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 2**20


@contextmanager
def _process() -> Iterator[Any]:
    with multiprocessing.get_context("spawn").Pool(1, _quieten) as pool:
        yield pool
        pool.close()
        pool.join()


def _quieten() -> None:
    """A contender's error comes back as an exception. What it writes is only start-up noise."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _set_up(contender: Contender, work: Workload) -> None:
    global _round
    module, name = contender.function.split(".")
    set_up = getattr(importlib.import_module(f"benchmarks.{module}"), name)
    _round = set_up(*contender.arguments, work)
    _round()


def _seconds() -> float:
    started = time.perf_counter()
    _round()
    return time.perf_counter() - started
