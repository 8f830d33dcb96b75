"""Runs jobs on worker processes. A worker that dies or passes a limit costs only its own job."""

import copy
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from multiprocessing.connection import wait
from typing import Self, TypeVar

from notb.errors import Cancelled, NotbError, Refusal
from notb.runtime.jobs import Failure, Job
from notb.runtime.stock import Stock
from notb.runtime.worker import POLL, Finished, Worker

T = TypeVar("T")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """At most `count` processes, of `megabytes` each. Each thread takes its own handle from `for_call`."""

    def __init__(self, count: int, megabytes: int = 0) -> None:
        self.count = count
        self._stock = Stock(count, megabytes)
        self._cancelled: Callable[[], bool] = lambda: False
        self._seconds = 0.0

    def for_call(self, cancelled: Callable[[], bool]) -> Self:
        """A handle on the same processes, whose jobs end in Cancelled once `cancelled()` is true."""
        handle = copy.copy(self)
        handle._cancelled = cancelled
        return handle

    def close(self) -> None:
        self._stock.close()

    def clock(self) -> float:
        """The clock for a budget that spans jobs: the seconds that they would take on an idle machine.

        It counts processor time, and jobs that ran side by side count as the longest of them.
        """
        return self._seconds

    def cancelled(self) -> bool:
        return self._stock.closed or self._cancelled()

    def map(self, jobs: Iterable[Job[T]]) -> list[T | Refusal | Failure]:
        """Each job's result, the Refusal that it raised, or a Failure.

        A job whose worker died is tried once more, since the cause may lie outside it or in an earlier job.
        """
        jobs = list(jobs)
        outcomes = dict(self.run(jobs))
        died = [index for index, outcome in outcomes.items() if isinstance(outcome, Failure) and outcome.died]
        outcomes |= {died[index]: outcome for index, outcome in self.run(jobs[each] for each in died)}
        return [outcomes[index] for index in range(len(jobs))]

    def run(self, jobs: Iterable[Job[T]]) -> Generator[tuple[int, T | Refusal | Failure], None, None]:
        """Outcomes as they come, each with its job's position. Jobs are drawn only as there is room."""
        pending = enumerate(jobs)
        drawn = None
        busy: dict[Worker, tuple[int, float]] = {}
        try:
            while True:
                if self.cancelled():
                    raise Cancelled
                while len(busy) < self.count and (drawn := drawn or next(pending, None)):
                    worker = self._stock.borrow_spare() if busy else self._stock.borrow(self.cancelled)
                    if worker is None:
                        break
                    (index, job), drawn = drawn, None
                    busy[worker] = index, self._seconds
                    worker.start(job)
                if not busy:
                    return
                for worker, (outcome, seconds) in _finished(list(busy)):
                    index, began = busy.pop(worker)
                    self._stock.give_back(worker)
                    self._seconds = max(self._seconds, began + seconds)
                    if isinstance(outcome, NotbError | OSError):
                        raise outcome
                    yield index, outcome
        finally:
            for worker in busy:
                self._stock.give_back(worker)


def _finished(busy: list[Worker]) -> Iterator[tuple[Worker, Finished]]:
    """Waits briefly, and gives the workers whose jobs have ended."""
    ready = wait([worker.pipe for worker in busy], POLL)
    for worker in busy:
        if finished := worker.receive() if worker.pipe in ready else worker.check_limits():
            yield worker, finished
