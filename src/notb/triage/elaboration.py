"""Has each distinct text elaborated once, by a worker."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct

from notb.circuit.netlist import Netlist
from notb.errors import ExclusionKind, Missing, Refusal
from notb.runtime import remote
from notb.runtime.cache import digest
from notb.runtime.jobs import Job
from notb.source.source import Source
from notb.triage.entries import Entry
from notb.triage.workbench import Workbench

T = TypeVar("T")


class _Stored(Struct, Generic[T]):
    value: T | None = None
    refusal: tuple[ExclusionKind, str, int | None, str | None, Missing | None] | None = None


def front_end(bench: Workbench, jobs: Sequence[Job[T]], shape: type[T]) -> list[T | Refusal]:
    """The result, or the Refusal, of each job of the front end. Equal jobs run once, and are cached."""
    keys = [digest(job.key) for job in jobs]
    known: dict[str, Any] = {}
    missing = {}
    for key, job in dict(zip(keys, jobs, strict=True)).items():
        if stored := bench.cache.get(key, _Stored[shape]):  # type: ignore[valid-type]
            known[key] = Refusal(*stored.refusal) if stored.refusal else stored.value
        else:
            missing[key] = job.within(bench.options.elaboration_timeout)
    if shape is Netlist:
        bench.checks.elaborations += len(missing)
    for key, outcome in zip(missing, bench.workers.map(missing.values()), strict=True):
        refusal = bench.refusal(outcome)
        known[key] = refusal or outcome
        if refusal is None:
            bench.cache.put(key, _Stored(outcome))
        elif refusal is outcome:  # not a limit or a crash, which another run might not meet
            bench.cache.put(
                key,
                _Stored(refusal=(refusal.kind, refusal.reason, refusal.line, refusal.file, refusal.missing)),
            )
    return [known[key] for key in keys]


def _sources(entries: Sequence[Entry]) -> tuple[dict[str, Source], dict[str, Refusal]]:
    sources = {entry.id: entry.source for entry in entries if isinstance(entry.source, Source)}
    return sources, {entry.id: entry.source for entry in entries if isinstance(entry.source, Refusal)}


def possible_tops(bench: Workbench, entries: Sequence[Entry]) -> dict[str, list[str] | Refusal]:
    sources, refused = _sources(entries)
    jobs = [Job(remote.compiling.top_modules, source, bench.options.synthesis) for source in sources.values()]
    found = front_end(bench, jobs, list[str])
    return dict(zip(sources, found, strict=True)) | refused


def top_digests(bench: Workbench, entry: Entry) -> dict[str, str]:
    """A hash of the code of each possible top."""
    if isinstance(entry.source, Refusal):
        return {}
    job = Job(remote.compiling.top_digests, entry.source, bench.options.synthesis)
    (found,) = front_end(bench, [job], dict[str, str])
    return {} if isinstance(found, Refusal) else found


def elaborate_all(
    bench: Workbench, entries: Sequence[Entry], tops: dict[str, str | Refusal], params: dict[str, str]
) -> dict[str, Netlist | Refusal]:
    sources, refused = _sources(entries)
    options = bench.options
    refused |= {id: top for id, top in tops.items() if isinstance(top, Refusal)}
    jobs = {
        id: Job(remote.elaborate.elaborate, source, top, params, options.synthesis, options.blackboxes)
        for id, source in sources.items()
        if isinstance(top := tops[id], str)
    }
    return dict(zip(jobs, front_end(bench, list(jobs.values()), Netlist), strict=True)) | refused
