"""Worker processes with limits of time and memory. One that dies or overruns costs only its own job."""

import contextlib
import math
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, TypeVar

import psutil

from notb.errors import NotbError, Refusal
from notb.files import decode
from notb.runtime.jobs import Failure, Job

T = TypeVar("T")
_POLL = 0.05


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Worker:
    def __init__(self, megabytes: int) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="notb-", ignore_cleanup_errors=True)
        self._log = Path(self._scratch.name, "log")
        ours, theirs = socket.socketpair()
        paths = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        with theirs, self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "notb.runtime.worker",
                    *map(str, (theirs.fileno(), os.getpid(), megabytes)),
                ],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._scratch.name,
                env=os.environ | {"PYTHONPATH": paths, "TMPDIR": self._scratch.name},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.pipe = Connection(ours.detach())
        self.index, self.seconds = 0, math.inf
        self.started: float | None = None

    def start(self, index: int, job: Job[object]) -> None:
        self.index, self.seconds, self.started = index, job.seconds, None
        with contextlib.suppress(OSError):  # it has died: reading from it will tell
            self.pipe.send(job)

    def alive(self) -> bool:
        return self._process.poll() is None

    def _family(self) -> list[psutil.Process]:
        try:
            process = psutil.Process(self._process.pid)
            return [process, *process.children(recursive=True)]
        except psutil.Error:
            return []

    def megabytes(self) -> float:
        total = 0
        for process in self._family():
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
        return total / (1 << 20)

    def post_mortem(self) -> Failure:
        code = self._process.wait()
        output = decode(self._log.read_bytes()[:100_000])
        if code in (-signal.SIGKILL, -signal.SIGTERM):
            return Failure("killed")
        if self.started is None:
            raise NotbError(f"a worker process could not start: {output.strip().rpartition(chr(10))[2]}")
        return Failure("memory" if re.search("MemoryError|bad_alloc", output) else "crash", output)

    def stop(self) -> None:
        for process in self._family() if self.alive() else []:
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._process.wait()
        self.pipe.close()
        self._scratch.cleanup()


class Workers:
    """Started when first needed, and kept warm between jobs. Use from one thread."""

    def __init__(self, count: int, megabytes: int = 0) -> None:
        self.count, self._megabytes = count, megabytes
        self._idle: list[_Worker] = []
        self._busy: dict[Connection, _Worker] = {}

    def close(self) -> None:
        for worker in [*self._idle, *self._busy.values()]:
            worker.stop()
        self._idle, self._busy = [], {}

    def map(self, jobs: Iterable[Job[T]]) -> list[T | Refusal | Failure]:
        """Each job's result, the Refusal that it raised, or a Failure. One that just dies is tried again."""
        jobs = list(jobs)
        results = dict(self.run(jobs))
        died = [
            i
            for i, result in results.items()
            if isinstance(result, Failure) and result.cause in ("killed", "crash")
        ]
        results |= {died[index]: result for index, result in self.run(jobs[i] for i in died)}
        for result in results.values():
            if isinstance(result, NotbError | OSError):
                raise result
        return [results[index] for index in range(len(jobs))]

    def run(self, jobs: Iterable[Job[T]]) -> Iterator[tuple[int, Any]]:
        """Results as they come, each with its job's position. A job is taken only when a worker is free."""
        pending = enumerate(jobs)
        try:
            while True:
                while len(self._busy) < self.count and (item := next(pending, None)):
                    worker = self._free_worker()
                    self._busy[worker.pipe] = worker
                    worker.start(*item)
                if not self._busy:
                    return
                ready = wait(list(self._busy), _POLL if self._megabytes else None)
                for worker in list(self._busy.values()):
                    yield from self._collect(worker) if worker.pipe in ready else self._police(worker)
        finally:
            for worker in list(self._busy.values()):
                self._retire(worker)

    def _free_worker(self) -> _Worker:
        while self._idle:
            if (worker := self._idle.pop()).alive():
                return worker
            worker.stop()
        return _Worker(self._megabytes)

    def _retire(self, worker: _Worker) -> None:
        del self._busy[worker.pipe]
        worker.stop()

    def _collect(self, worker: _Worker) -> Iterator[tuple[int, Any]]:
        try:
            result = worker.pipe.recv()
        except (EOFError, OSError):
            result = worker.post_mortem()
            self._retire(worker)
        else:
            if worker.started is None:
                worker.started = time.monotonic()
                return
            slow = time.monotonic() - worker.started > 1
            if self._megabytes and slow and worker.megabytes() > self._megabytes / 4:
                self._retire(worker)  # so that a big job's leftovers do not count against the next
            else:
                self._idle.append(self._busy.pop(worker.pipe))
        yield worker.index, result

    def _police(self, worker: _Worker) -> Iterator[tuple[int, Any]]:
        elapsed = 0 if worker.started is None else time.monotonic() - worker.started
        late = elapsed > worker.seconds
        if late or (self._megabytes and elapsed > _POLL and worker.megabytes() > self._megabytes):
            self._retire(worker)
            yield worker.index, Failure("time" if late else "memory")
