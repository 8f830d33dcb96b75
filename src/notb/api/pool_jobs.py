"""The pools of a batch, each as one job: in this process, on a process each, or on a Dask cluster."""

import contextlib
import functools
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import NamedTuple

from msgspec import structs

from notb.errors import NotbError, Refusal
from notb.options import Options
from notb.results import Result
from notb.runtime.farm import run_on_farm
from notb.runtime.jobs import Failure, Job
from notb.runtime.workers import Workers, core_count
from notb.triage.engine import Engine
from notb.triage.entries import Entry
from notb.triage.rules import rule_name, rule_of


class Work(NamedTuple):
    """All that a worker needs for one pool."""

    task: str
    entries: list[Entry]
    options: Options

    def failed(self, why: str) -> Result:
        return Result(
            task=self.task,
            decision="defer",
            reason=why,
            error=why,
            rule=rule_name(self.options),
            **structs.asdict(rule_of(self.options)),
            model_count=0,
            selected=None,
            candidates={entry.id: entry.family for entry in self.entries},
            clusters=[],
            excluded=[],
            undecided=[],
            seconds=0,
        )

    def done_by(self, engine: Engine) -> Result:
        try:
            return engine.examine(self.entries, self.options, self.task)[0]
        except NotbError as error:
            return self.failed(str(error))


_Runner = Callable[[Iterable[Job[Result]]], Generator[tuple[int, Result | Refusal | Failure], None, None]]
_warm_engine: Engine | None = None


def results_of(
    works: Iterable[Work], options: Options, scheduler: str | None
) -> Generator[Result, None, None]:
    """In the order in which they finish."""
    count = options.jobs or core_count()
    if scheduler is not None:
        yield from _as_jobs(
            works, _on_dask_worker, functools.partial(run_on_farm, address=scheduler), tries=1
        )
    elif count == 1:
        with Engine(options) as engine:
            yield from (work.done_by(engine) for work in works)
    else:
        with contextlib.closing(Workers(count)) as workers:
            yield from _as_jobs(works, _on_own_worker, workers.run, tries=2)


def _on_own_worker(work: Work) -> Result:
    """The process ends with the batch, so it keeps one engine for all its pools."""
    global _warm_engine
    _warm_engine = _warm_engine or Engine(structs.replace(work.options, jobs=1))
    return work.done_by(_warm_engine)


def _on_dask_worker(work: Work) -> Result:
    """A Dask worker outlives the batch, so nothing is left running there."""
    with Engine(structs.replace(work.options, jobs=1)) as engine:
        return work.done_by(engine)


def _as_jobs(
    works: Iterable[Work], function: Callable[[Work], Result], run: _Runner, tries: int
) -> Iterator[Result]:
    """A pool whose worker dies is tried again after the others, up to `tries` times in all."""
    running: dict[int, Work] = {}
    again = []

    def jobs() -> Iterator[Job[Result]]:
        for index, work in enumerate(works):
            running[index] = work
            yield Job(function, work)

    with contextlib.closing(run(jobs())) as outcomes:
        for index, outcome in outcomes:
            work = running.pop(index)
            if isinstance(outcome, Refusal):
                raise outcome
            if isinstance(outcome, Result):
                yield outcome
            elif tries > 1:
                again.append(work)
            else:
                yield work.failed(f"its worker died: {outcome.last_words or 'killed'}")
    if again:
        yield from _as_jobs(again, function, run, tries - 1)
