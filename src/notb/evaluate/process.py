"""Simulators as child processes: limited in time, memory and output, and never outliving us."""

import errno
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

from notb.children.command import run_command
from notb.children.scratch import Scratch
from notb.errors import NotbError
from notb.files import decode

T = TypeVar("T")

# 4 GB of address space (macOS has no such limit), 1 GB a file, and no core dumps.
_WITH_LIMITS = 'ulimit -c 0; ulimit -v 4194304 2>/dev/null; ulimit -f 2097152 2>/dev/null; exec "$@"'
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
    status, output, _, _ = run_command(
        ["/bin/sh", "-c", _WITH_LIMITS, "sh", *command],
        folder,
        env={**inherited, "HOME": str(folder), "TMPDIR": str(folder), **(env or {})},
        merge_stderr=True,
        processor_seconds=timeout,
        cancel=getattr(_worker, "stop", None),
    )
    full = os.strerror(errno.ENOSPC)  # it must not pass for a fault of the design
    if shutil.disk_usage(folder).free < 1 << 20 or (status and full.encode() in output):
        raise OSError(errno.ENOSPC, full, tempfile.gettempdir())
    return Exit(status, decode(output))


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
    with Scratch() as folder:
        for relative, text in files.items():
            if not stays_inside(relative):
                raise NotbError(f"the file name {relative!r} must be a relative path without '..'")
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / relative).write_bytes(text.removeprefix("\ufeff").encode())
        yield folder
