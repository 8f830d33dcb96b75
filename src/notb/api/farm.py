"""A batch on Dask workers. Each pool travels whole, so they need no disk in common with us."""

import contextlib
import logging
from collections.abc import Generator, Iterable
from importlib.metadata import version
from typing import Any

from msgspec import structs

from notb.api.batches import Work
from notb.errors import NotbError
from notb.results import Result
from notb.runtime.cache import code_digest
from notb.triage.session import Session

_QUEUED_PER_THREAD = 3
_CONNECT_SECONDS = 10
_POLL_SECONDS = 2


def work_remotely(work: Work, code: str) -> Result:
    """On a Dask worker's thread. Its children die with that thread, so a session lasts for one pool."""
    if code != code_digest():
        raise NotbError(
            f"a Dask worker has another build of notb ({version('notb')}) or of its tools."
            " Install the same versions everywhere."
        )
    with Session(structs.replace(work.options, jobs=1)) as session:
        return work.done_by(session)


def on_farm(works: Iterable[Work], address: str) -> Generator[Result, None, None]:
    """Dask gives the pools of a lost worker to the others."""
    try:
        import distributed
    except ImportError:
        raise NotbError("--scheduler needs Dask. In the checkout: pip install '.[dask]'") from None

    dask: Any = distributed  # only partly typed
    pending = iter(works)
    running: dict[Any, Work] = {}
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise NotbError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client, client.as_current():
        if not client.nthreads():
            logging.getLogger("notb").warning("The Dask scheduler has no workers yet. Waiting for one.")
        while True:
            room = _QUEUED_PER_THREAD * max(1, sum(client.nthreads().values()))
            while len(running) < room and (work := next(pending, None)):
                running[client.submit(work_remotely, work, code_digest(), pure=False)] = work
            if not running:
                return
            with contextlib.suppress(TimeoutError):
                dask.wait(list(running), timeout=_POLL_SECONDS, return_when="FIRST_COMPLETED")
            for future in [future for future in running if future.done()]:
                work = running.pop(future)
                try:
                    yield future.result()
                except dask.KilledWorker:
                    yield work.failed("every Dask worker that took it died")
