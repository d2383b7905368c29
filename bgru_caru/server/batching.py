"""When a worker runs its requests: short ones together in its loop, and long ones in a thread.

Nothing waits for a batch to fill. Requests that arrive while one batch runs make the next.
"""

import asyncio
import collections
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from bgru_caru.runtime.predictor import Predictor
from bgru_caru.server import signatures
from bgru_caru.server.refusals import Budget
from bgru_caru.server.signatures import EXPLAIN, Columns

Run = Callable[[str, Predictor, Sequence[str]], Columns]

# Work is counted in characters of text. A core does about a million of them a second.
_SHORT, _BATCH, _LONG = 5_000, 20_000, 4_000_000
_SHORT_QUEUE, _LONG_QUEUE = 1_000_000, 3 * _LONG
_WORK_OF_A_TEXT = 25
# Explaining goes through the network eight times, and back.
_EXPLAINING = 20
# The second keeps a file from holding up everything else.
_THREADS = 2
# A request takes so many turns of the loop from its socket to here. Those that have arrived get
# them, to join the batch; an idle loop turns in microseconds.
_TURNS = 3


class _Job(NamedTuple):
    signature: str
    predictor: Predictor
    texts: list[str]
    work: int
    done: asyncio.Future[Columns]


def work_of(texts: Sequence[str], signature: str, labels: int) -> int:
    work = sum(map(len, texts)) + len(texts) * (_WORK_OF_A_TEXT + labels // 4)
    return work * _EXPLAINING if signature == EXPLAIN else work


class Scheduler:
    """Its queues are bounded, and a request that doesn't fit is refused."""

    def __init__(self, run: Run) -> None:
        self._run, self._loop = run, asyncio.get_running_loop()
        self._waiting: collections.deque[_Job] = collections.deque()
        self._short, self._long = Budget(_SHORT_QUEUE), Budget(_LONG_QUEUE)
        self._threads = ThreadPoolExecutor(_THREADS)

    async def answer(self, signature: str, predictor: Predictor, texts: list[str]) -> Columns:
        labels = len(predictor.model.manifest.labels)
        signatures.check_sizes(texts, signature, labels)
        work = work_of(texts, signature, labels)
        # Explanations are padded to their own request's longest, so they can't be merged.
        if work > _SHORT or signature == EXPLAIN:
            return await self.in_thread(work, lambda: self._run(signature, predictor, texts))
        self._short.take(work)
        if not self._waiting:
            self._loop.call_soon(self._run_batch, _TURNS)
        self._waiting.append(
            job := _Job(signature, predictor, texts, work, self._loop.create_future())
        )
        return await job.done

    async def in_thread[Result](self, work: int, function: Callable[[], Result]) -> Result:
        self._long.take(work := min(work, _LONG))
        try:
            return await self._loop.run_in_executor(self._threads, function)
        finally:
            self._long.give_back(work)

    def _run_batch(self, turns: int = 0) -> None:
        if turns:
            self._loop.call_soon(self._run_batch, turns - 1)
            return
        batches: dict[tuple[str, Predictor], list[_Job]] = {}
        work = 0
        while self._waiting and work < _BATCH:
            job = self._waiting.popleft()
            work += job.work
            if not job.done.cancelled():
                batches.setdefault((job.signature, job.predictor), []).append(job)
        self._short.give_back(work)
        if self._waiting:
            self._loop.call_soon(self._run_batch)
        for jobs in batches.values():
            self._run_together(jobs)

    def _run_together(self, jobs: list[_Job]) -> None:
        texts = [text for job in jobs for text in job.texts]
        try:
            columns = self._run(jobs[0].signature, jobs[0].predictor, texts)
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].done.set_exception(error)
            else:  # Only the one that caused it should fail.
                for job in jobs:
                    self._run_together([job])
            return
        end = 0
        for job in jobs:
            start, end = end, end + len(job.texts)
            job.done.set_result({name: column[start:end] for name, column in columns.items()})
