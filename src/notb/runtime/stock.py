"""The worker processes of a session, lent to its threads in the order in which they ask."""

import threading
from collections import deque
from collections.abc import Callable

from notb.errors import Cancelled
from notb.runtime.worker import POLL, Worker


class Stock:
    """A worker is started when it is first needed, and then kept warm."""

    def __init__(self, count: int, megabytes: int) -> None:
        self._megabytes = megabytes
        self._available = count
        self._idle: list[Worker] = []
        self._queue: deque[object] = deque()
        self._changed = threading.Condition()
        self.closed = False

    def borrow(self, cancelled: Callable[[], bool]) -> Worker:
        """Waits for a worker."""
        ticket = object()
        with self._changed:
            self._queue.append(ticket)
            try:
                while not (self._available and self._queue[0] is ticket):
                    if cancelled():
                        raise Cancelled
                    self._changed.wait(POLL)
                return self._take()
            finally:
                self._queue.remove(ticket)
                self._changed.notify_all()

    def borrow_spare(self) -> Worker | None:
        """A worker that no other thread is waiting for, if there is one."""
        with self._changed:
            return self._take() if self._available > len(self._queue) else None

    def _take(self) -> Worker:
        while self._idle and not self._idle[-1].alive:
            self._idle.pop().stop()
        worker = self._idle.pop() if self._idle else Worker(self._megabytes)
        self._available -= 1
        return worker

    def give_back(self, worker: Worker) -> None:
        with self._changed:
            if worker.reusable and not self.closed:
                self._idle.append(worker)
            else:
                worker.stop()
            self._available += 1
            self._changed.notify_all()

    def close(self) -> None:
        """Stops the idle workers. Those that are lent are stopped when they come back."""
        with self._changed:
            self.closed = True
            while self._idle:
                self._idle.pop().stop()
