"""Simulators as child processes: limited in time, memory and output, and never outliving us."""

import errno
import os
import selectors
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, TypeVar

import psutil

from notb.errors import NotbError
from notb.files import decode

T = TypeVar("T")

MAX_OUTPUT = 64 << 20

# Standard input is a pipe that only we hold. However we end, it closes, and the watcher kills the group.
# The limits are 4 GB of address space (macOS has none) and 1 GB a file.
_SUPERVISOR = """
exec 3<&0 </dev/null
(read -r line <&3; kill -KILL 0) >/dev/null 2>&1 &
watcher=$!
ulimit -c 0; ulimit -v 4194304 2>/dev/null; ulimit -f 2097152 2>/dev/null
"$@" 3<&-
status=$?
kill $watcher; wait $watcher 2>/dev/null
exit $status
"""
# No API key or other secret is passed on.
_INHERITED = ("PATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")

_worker = threading.local()


class Crash(Exception):
    """A simulator died of a signal that we did not send. That is no verdict on the design."""


class Exit(NamedTuple):
    status: int | None
    """None when it was stopped, for its time or for the size of its output."""
    output: str

    @property
    def signal(self) -> int:
        """The number of the signal that ended it, or 0. A shell reports it as 128 more."""
        status = self.status or 0
        return -status if status < 0 else status - 128 if 128 < status < 160 else 0


def crash(program: str, number: int) -> Crash:
    return Crash(f"{program} died: {signal.strsignal(number) or number}")


def run(command: Sequence[str], folder: Path, timeout: float, env: Mapping[str, str] | None = None) -> Exit:
    """Run a command in a scratch folder. Standard output and error are read as one."""
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    with subprocess.Popen(
        ["/bin/sh", "-c", _SUPERVISOR, "sh", *command],
        cwd=folder,
        env={**inherited, "HOME": str(folder), "TMPDIR": str(folder), **(env or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        process_group=0,
    ) as child:
        assert child.stdout
        try:
            output, ended = _read(child.stdout, _Allowance(child.pid, timeout))
            status = child.wait() if ended else None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
    full = os.strerror(errno.ENOSPC)  # it must not pass for a fault of the design
    if shutil.disk_usage(folder).free < 1 << 20 or (status and full.encode() in output):
        raise OSError(errno.ENOSPC, full, tempfile.gettempdir())
    return Exit(status, decode(output))


class _Allowance:
    """A time limit that a busy machine does not use up: what still computes may have that much of a core."""

    def __init__(self, pid: int, seconds: float) -> None:
        self._pid, self._seconds = pid, seconds
        self._next_look = time.monotonic() + seconds
        self._used = -1.0

    def spent(self) -> bool:
        if time.monotonic() < self._next_look:
            return False
        before, self._used = self._used, _core_seconds(self._pid)
        self._next_look = time.monotonic() + max(0.5, self._seconds - self._used)
        return self._used >= self._seconds or self._used == before


def _core_seconds(pid: int) -> float:
    """Of a process and all below it, the finished ones too."""
    total = 0.0
    with suppress(psutil.Error):
        for process in [root := psutil.Process(pid), *root.children(recursive=True)]:
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])
    return total


def _read(pipe: IO[bytes], allowance: _Allowance) -> tuple[bytes, bool]:
    output = bytearray()
    stop: threading.Event = getattr(_worker, "stop", None) or threading.Event()
    with selectors.DefaultSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        while not allowance.spent() and len(output) < MAX_OUTPUT:
            if stop.is_set():
                raise CancelledError
            if selector.select(0.1):
                if not (chunk := os.read(pipe.fileno(), 1 << 16)):
                    return bytes(output), True
                output += chunk
    return bytes(output), False


def in_parallel(work: Callable[[T], None], items: Iterable[T], jobs: int | None) -> None:
    """Do the work on threads. An error or Ctrl-C ends every child that they have running."""
    stop = threading.Event()
    workers = jobs or os.cpu_count() or 1
    with ThreadPoolExecutor(workers, initializer=setattr, initargs=(_worker, "stop", stop)) as threads:
        try:
            for future in as_completed([threads.submit(work, item) for item in items]):
                future.result()
        finally:
            stop.set()
            threads.shutdown(cancel_futures=True)


def stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return bool(path.parts) and name.isprintable() and not path.is_absolute() and ".." not in path.parts


@contextmanager
def scratch(files: Mapping[str, str]) -> Iterator[Path]:
    """A temporary folder that holds these texts."""
    with tempfile.TemporaryDirectory(prefix="notb-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        for relative, text in files.items():
            if not stays_inside(relative):
                raise NotbError(f"the file name {relative!r} must be a relative path without '..'")
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / relative).write_bytes(text.removeprefix("\ufeff").encode())
        yield folder
