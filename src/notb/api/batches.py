"""Many pools, a process each, with every result saved as it comes."""

import contextlib
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from notb.errors import NotbError, Refusal
from notb.files import append_row, locked
from notb.options import Options
from notb.results import Result
from notb.runtime.jobs import Failure, Job
from notb.runtime.workers import Workers, core_count
from notb.source.rows import Pools, Task, read_tasks
from notb.store import folder as store
from notb.triage.entries import Entry, entries_of, fingerprint
from notb.triage.rules import rule_name, rule_of
from notb.triage.session import Session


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

    def done_by(self, session: Session) -> Result:
        try:
            return session.examine(self.entries, self.options, self.task)[0]
        except NotbError as error:
            return self.failed(str(error))


Runner = Callable[[Iterable[Work]], Generator[Result, None, None]]
Progress = Callable[[int, int], None]
_session: Session | None = None


def work_on(work: Work) -> Result:
    """In a worker process, which keeps one session for all its pools."""
    global _session
    _session = _session or Session(structs.replace(work.options, jobs=1))
    return work.done_by(_session)


def on_this_machine(works: Iterable[Work], options: Options) -> Generator[Result, None, None]:
    count = options.jobs or core_count()
    if count == 1:
        with Session(options) as session:
            yield from (work.done_by(session) for work in works)
        return
    running: dict[int, Work] = {}

    def jobs(pending: Iterable[Work]) -> Iterator[Job[Result]]:
        for index, work in enumerate(pending):
            running[index] = work
            yield Job(work_on, work)

    with contextlib.closing(Workers(count)) as workers:
        for last_try in (False, True):
            again = []
            for index, outcome in workers.run(jobs(works)):
                work = running.pop(index)
                if isinstance(outcome, Refusal):
                    raise outcome
                if not isinstance(outcome, Failure):
                    yield outcome
                elif last_try:
                    yield work.failed(
                        f"its worker died: {outcome.output.strip().rpartition(chr(10))[2] or 'killed'}"
                    )
                else:
                    again.append(work)
            works = again


def run_batch(
    samples: Path,
    out: Path,
    tasks: Path | None,
    options: Options,
    runner: Runner,
    on_result: Callable[[Result], None],
    on_progress: Progress,
) -> Path:
    pools, settings = Pools(samples), read_tasks(tasks) if tasks else {}
    if not pools:
        raise NotbError(f"{samples} holds no samples")

    def work(task: str) -> Work:
        try:
            own = settings.get(task, Task(task=task)).applied_to(options)
            return Work(task, entries_of(pools[task], own), own)
        except NotbError as error:
            raise NotbError(f"task {task}: {error}") from None

    def begun(task: str) -> Work:
        found = work(task)
        store.save_sources(out, *found)
        return found

    path = out / store.RESULTS
    with locked(out):
        store.claim(out, "batch", samples)
        finished = store.finished_tasks(path)
        todo = [task for task in pools if finished.get(task) != fingerprint(*work(task)[1:])]
        if todo:
            store.forget_report(out)
        path.touch()
        store.tidy_results(path, pools, stale=finished.keys() & set(todo))
        if samples.resolve() != (out / store.CANDIDATES).resolve():
            store.save_pools(out, pools)
        done = len(pools) - len(todo)
        on_progress(done, len(pools))
        with contextlib.closing(runner(map(begun, todo))) as results:
            for result in results:
                if tasks and result.task not in settings:
                    result.warnings.append(f"{tasks.name} has no row for this task")
                append_row(path, result)
                done += 1
                on_result(result)
                on_progress(done, len(pools))
        store.tidy_results(path, pools)
    return path
