"""The three operations, as Python functions."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec import structs

from notb.api.batches import on_this_machine, run_batch
from notb.errors import NotbError
from notb.files import StrPath, locked
from notb.options import Options
from notb.results import Comparison, Result
from notb.source.candidate import Candidate
from notb.source.folder import read_candidate, read_folder, strays
from notb.store import folder as store
from notb.triage.analysis import Analysis
from notb.triage.entries import entries_of
from notb.triage.session import Session


def triage(
    pool: StrPath | Sequence[Candidate],
    options: Options | None = None,
    *,
    task: str | None = None,
    out: StrPath | None = None,
    warnings: Sequence[str] = (),
) -> Result:
    """Clusters a folder's candidates, or the given ones, and accepts or defers.

    `out` saves the run. `warnings`, about how the pool was made, go into the result.
    """
    options = options or Options()
    if isinstance(pool, Sequence) and not isinstance(pool, str):
        folder, candidates = None, list(pool)
    else:
        folder = Path(pool)
        candidates = read_folder(folder, options.top)
    name = task or (folder.resolve().name if folder else "pool")
    with _writing_to(out, "triage"), Session(options) as session:
        result, analysis = session.examine(entries_of(candidates, options), options, name)
        result.warnings += warnings
        if folder:
            _check_folder(folder, result, options)
        _explain(result, analysis, out)
        if out:
            store.save_sources(Path(out), name, analysis.entries, options)
            store.save_triage(Path(out), result, candidates, options)
    return result


@contextlib.contextmanager
def _writing_to(out: StrPath | None, kind: store.Kind) -> Iterator[None]:
    with locked(Path(out)) if out else contextlib.nullcontext():
        if out:
            store.claim(Path(out), kind)
        yield


def _explain(outcome: Result | Comparison, analysis: Analysis, out: StrPath | None) -> None:
    from notb.resolve.answers import ANSWERS
    from notb.witness.explain import explain
    from notb.witness.rivals import rivals_of

    start, rivals = time.monotonic(), rivals_of(outcome)
    explain(analysis, rivals)
    outcome.seconds = round(outcome.seconds + time.monotonic() - start, 3)
    if out:
        from notb.witness.exports import save_witnesses

        save_witnesses(Path(out), analysis, rivals)
    if out and isinstance(outcome, Result) and Path(out, ANSWERS).exists():
        from notb.resolve.rounds import review

        outcome.warnings.append(review(Path(out), outcome, analysis))


def _check_folder(folder: Path, result: Result, options: Options) -> None:
    others = [
        each.reason
        for each in result.excluded
        if each.reason.startswith(f"there is no module {options.top};")
    ]
    if others and not result.clusters and all(each.kind == "invalid" for each in result.excluded):
        raise NotbError(f"--top: {others[0]}")
    if names := strays(folder):
        result.warnings.append(f"ignored, as they are in no family's folder: {', '.join(names)}")


def equiv(
    a: StrPath | Candidate,
    b: StrPath | Candidate,
    options: Options | None = None,
    *,
    out: StrPath | None = None,
) -> Comparison:
    """Proves two designs equivalent, or shows a difference. Each is a file, a folder or a Candidate.

    `out` saves the verdict, and a difference as a waveform and a testbench.
    """
    options = options or Options()
    left, right = _design(a, "a", options), _design(b, "b", options)
    if left.id == right.id:
        right = structs.replace(right, id=f"{right.id} (second)")
    with _writing_to(out, "equiv"), Session(options) as session:
        comparison, analysis = session.compare(left, right, options)
        _explain(comparison, analysis, out)
        if out:
            store.save_sources(Path(out), store.EQUIV, analysis.entries, options)
            store.save_comparison(Path(out), comparison, [left, right])
    return comparison


def _design(design: StrPath | Candidate, family: str, options: Options) -> Candidate:
    if isinstance(design, Candidate):
        return structs.replace(design, family=family)
    if not Path(design).exists():
        raise NotbError(f"there is no file {design}")
    return read_candidate(Path(design), str(design).encode(errors="replace").decode(), family, options.top)


def batch(
    samples: StrPath,
    out: StrPath,
    *,
    tasks: StrPath | None = None,
    options: Options | None = None,
    scheduler: str | None = None,
    on_result: Callable[[Result], None] | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> Path:
    """Triages every pool of a samples file, and returns the path of results.jsonl.

    Pools that `out` already has a result for, from the same candidates and options, are skipped. `scheduler`
    is the address of a Dask scheduler. `on_progress` gets the number of pools done, and of all pools.
    """
    options = options or Options()
    if isinstance(options.cache, Path):
        options = structs.replace(options, cache=options.cache.absolute())
    if scheduler is None:
        runner = partial(on_this_machine, options=options)
    else:
        from notb.api.farm import on_farm

        runner = partial(on_farm, address=scheduler)
    return run_batch(
        Path(samples),
        Path(out),
        Path(tasks) if tasks else None,
        options,
        runner,
        on_result or (lambda _: None),
        on_progress or (lambda *_: None),
    )
