"""A model's work on a stream of batches, shared out among processes and handed back in order.

The standard pools won't do. Their workers share one pipe, so a pool can wait for ever on a worker
that was killed as it wrote, and the workers outlive a parent that was killed. With a pipe each,
either side sees the other's end.
"""

import gc
import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, Self

from bgru_caru.runtime.predictor import Predictor
from bgru_caru.runtime.sessions import cores

# So many batches for each worker may be held, while an earlier and slower one is awaited.
_BATCHES_AHEAD = 2


@dataclass
class _Job:
    kept: Any
    done: bool = False
    result: Any = None


class Workers:
    """They call `function(predictor, *arguments)`, and end with the `with` block.

    Each is forked, and so shares the model's weights. Another starts only when all are busy, up to
    one for each core.
    """

    def __init__(
        self, predictor: Predictor, function: Callable[..., Any], forks: bool = True
    ) -> None:
        self._predictor, self._function = predictor, function
        # Elsewhere a fork is unsafe or impossible, and the predictor's threads do the work.
        self._most = cores() if forks and sys.platform == "linux" else 1
        self._processes: dict[Connection, BaseProcess] = {}
        self._busy: dict[Connection, _Job] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes.values():
            process.kill()
        for pipe, process in self._processes.items():
            process.join()
            pipe.close()

    def map[Kept](
        self, batches: Iterable[tuple[Kept, tuple[Any, ...]]]
    ) -> Iterator[tuple[Kept, Any]]:
        """Takes what stays here and the function's arguments. Yields the former with the result."""
        jobs: deque[_Job] = deque()
        for number, (kept, arguments) in enumerate(batches):
            # A small input needs no worker, and a large one's inherit what the predictor has read.
            if number == 0 or self._most == 1:
                yield kept, self._function(self._predictor, *arguments)
                continue
            self._collect(block=len(self._busy) == self._most)
            jobs.append(_Job(kept))
            self._send(jobs[-1], arguments)
            yield from self._finished(jobs, _BATCHES_AHEAD * len(self._processes))
        yield from self._finished(jobs, 0)

    def _finished(self, jobs: deque[_Job], most_left: int) -> Iterator[tuple[Any, Any]]:
        while jobs and (jobs[0].done or len(jobs) > most_left):
            while not jobs[0].done:
                self._collect(block=True)
            job = jobs.popleft()
            yield job.kept, job.result

    def _send(self, job: _Job, arguments: tuple[Any, ...]) -> None:
        pipe = next((each for each in self._processes if each not in self._busy), None)
        pipe = pipe or self._start()
        self._busy[pipe] = job
        with suppress(ConnectionError):  # Its death shows when its answer is read.
            pipe.send(arguments)

    def _collect(self, block: bool) -> None:
        ready = wait(list(self._busy), None if block else 0)
        for pipe in [each for each in self._busy if each in ready]:
            job = self._busy.pop(pipe)
            try:
                job.result, job.done = pipe.recv(), True
            except EOFError, OSError:
                raise self._death(self._processes[pipe]) from None
            if isinstance(job.result, Exception):
                raise job.result

    def _death(self, process: BaseProcess) -> ChildProcessError:
        process.join()
        code = process.exitcode or 0
        cause = signal.strsignal(-code) if code < 0 else f"status {code}"
        return ChildProcessError(
            f"A worker process died ({cause}), perhaps for lack of memory. Rerun with more "
            "memory, or on fewer cores, as with `taskset -c 0-3`"
        )

    def _start(self) -> Connection:
        ours, theirs = multiprocessing.Pipe()
        context = multiprocessing.get_context("fork")
        process = context.Process(target=self._work, args=(theirs, ours), daemon=True)
        # The child mustn't run this process's handlers before it has set its own.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
        try:
            with theirs:
                process.start()
            self._processes[ours] = process
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
        return ours

    def _work(self, pipe: Connection, parents_end: Connection) -> None:
        """Ctrl-C stays blocked, because it reaches the parent too, which ends the workers."""
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
        for inherited in [parents_end, *self._processes]:
            inherited.close()
        gc.freeze()  # A collection would write to every inherited object, and so copy its page.
        self._predictor.threads = 1
        with suppress(EOFError, OSError):
            while True:
                arguments = pipe.recv()
                try:
                    result = self._function(self._predictor, *arguments)
                except Exception as error:
                    result = error
                pipe.send(result)
