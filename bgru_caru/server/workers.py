"""The workers, as their supervisor sees them: started, given orders, and dealt clients in turn."""

import itertools
import multiprocessing
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bgru_caru.errors import InputError
from bgru_caru.runtime.sessions import cores
from bgru_caru.server.access import Access

# Kubernetes kills a process 30 seconds after its SIGTERM.
STOP_SECONDS = 25
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_ENVIRONMENT = {
    # The other cores have other workers.
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise glibc keeps what an old version has freed, in the heap of the thread that loaded it.
    "MALLOC_MMAP_THRESHOLD_": "1048576",
    "MALLOC_TRIM_THRESHOLD_": "16777216",
}


class Load(NamedTuple):
    number: int
    model: dict[str, Any]  # as plain data


class Serve(NamedTuple):
    number: int
    ended: dict[int, str]  # the versions that were served or tried, with any error


def usable_cores() -> int:
    """A container sees all of its machine's cores, though its quota may be for two."""
    with suppress(OSError, ValueError):
        quota, period = map(int, _CPU_QUOTA.read_text().split())
        return min(cores(), -(-quota // period))
    return cores()


class Workers:
    """Processes, because threads would share Python's lock.

    Each is a fresh interpreter: a fork isn't safe once an old format has made us load TensorFlow.
    """

    def __init__(
        self, count: int, name: str, access: Access, scratch: str, say: Callable[[str], None]
    ) -> None:
        self._setup, self._say = (name, access), say
        own = {"PYTHONPATH": os.pathsep.join(sys.path), "PROMETHEUS_MULTIPROC_DIR": scratch}
        self._environment = {**_ENVIRONMENT, **os.environ, **own, "TMPDIR": scratch}
        self._workers = [_Worker(self._environment, self._setup) for _ in range(count)]
        self._turns = itertools.cycle(range(count))
        self._loaded: Load | None = None
        self._serving: Serve | None = None

    def load(self, order: Load) -> None:
        """Every worker has a version before any moves to it, so none is a stranger to it."""
        if error := next(filter(None, self._tell(order)), None):
            raise InputError(error)
        self._loaded = order

    def serve(self, order: Serve) -> None:
        self._serving = order
        self._tell(order)

    def hand_over(self, client: socket.socket) -> bool:
        """In turn, because a socket that they shared would give a burst of clients to one."""
        turns = itertools.islice(self._turns, len(self._workers))
        return any(self._workers[turn].take(client) for turn in turns)

    def replace_dead(self) -> None:
        assert self._loaded and self._serving
        for i, worker in enumerate(self._workers):
            if (status := worker.process.poll()) is None:
                continue
            self._say(f"A worker ended with status {status}. Starting another.")
            fresh = _Worker(self._environment, self._setup)
            for order in (self._loaded, self._serving):
                fresh.send(order)
                if error := fresh.result():
                    fresh.process.kill()
                    raise InputError(f"A new worker couldn't start. {error}")
            self._workers[i] = fresh
            worker.close()

    def stop(self) -> None:
        """They finish their requests first."""
        deadline = time.monotonic() + STOP_SECONDS + 2
        try:
            for worker in self._workers:
                worker.close()
            for worker in self._workers:
                with suppress(subprocess.TimeoutExpired):
                    worker.process.wait(deadline - time.monotonic())
        finally:
            for worker in self._workers:
                worker.process.kill()

    def _tell(self, order: Load | Serve) -> list[str]:
        for worker in self._workers:
            worker.send(order)
        return [worker.result() for worker in self._workers]


class _Worker:
    def __init__(self, environment: dict[str, str], setup: tuple[str, Access]) -> None:
        self._orders, their_orders = multiprocessing.Pipe()
        self._clients, their_clients = socket.socketpair()
        self._clients.setblocking(False)
        with their_orders, their_clients:
            descriptors = their_orders.fileno(), their_clients.fileno()
            # In a group of its own, so that Ctrl-C reaches only the supervisor.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "bgru_caru.server.worker", *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                pass_fds=descriptors,
                env=environment,
                process_group=0,
            )
        self.send(setup)

    def send(self, order: object) -> None:
        with suppress(OSError):  # `result` reports it.
            self._orders.send(order)

    def result(self) -> str:
        """The last order's error, if it had one."""
        try:
            return self._orders.recv()
        except EOFError, OSError:
            return "A worker ended, perhaps for want of memory. Try fewer --workers."

    def take(self, client: socket.socket) -> bool:
        try:
            socket.send_fds(self._clients, [b"c"], [client.fileno()])
        except OSError:  # It has ended, or it is far behind.
            return False
        return True

    def close(self) -> None:
        self._orders.close()
        self._clients.close()
