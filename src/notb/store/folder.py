"""Output folders."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from notb.errors import NotbError
from notb.files import drop_torn_row, replacing, scan_rows, to_json, write_file
from notb.options import Options
from notb.results import Comparison, Result
from notb.runtime.cache import digest
from notb.source.assembly import assemble
from notb.source.candidate import Candidate
from notb.source.flattening import flatten
from notb.source.rows import Pools, Sample
from notb.source.source import Source
from notb.source.storing import encode_sources
from notb.triage.entries import Entry, project_of

RESULT, RESULTS, CANDIDATES, SELECTED = "result.json", "results.jsonl", "candidates.jsonl", "selected.sv"
REPORT = "report.html"
Kind = Literal["triage", "equiv", "batch"]
EQUIV = "equiv"
"""The task under which the two designs of a comparison are stored."""


class _Row(Struct):
    task: str
    format: Literal[1]
    decision: str
    fingerprint: str = ""


def _head(path: Path) -> bytes:
    """The start of a file, without its white space."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return b"".join(file.read(1000).split())


def claim(folder: Path, kind: Kind, samples: Path | None = None) -> None:
    """Refuses a folder that holds another kind of result, or somebody else's file under one of our names."""
    result = _head(folder / RESULT)
    held = {
        "batch": (folder / RESULTS).exists(),
        "equiv": result.startswith(b'{"format":1,"verdict"'),
        "triage": result.startswith(b'{"format":1,"task"'),
    }
    for other in (name for name, found in held.items() if found and name != kind):
        raise NotbError(f"{folder} holds the result of notb {other}. Choose another --out.")
    if not held[kind] and not _head(folder / CANDIDATES).startswith(b'{"format":1,"task"'):
        names = [CANDIDATES, *{"triage": [RESULT, SELECTED], "equiv": [RESULT], "batch": []}[kind]]
        for path in (folder / name for name in names):
            if path.exists() and not (samples and path.samefile(samples)):
                raise NotbError(f"{path} exists, and notb did not write it. Choose another --out.")


def forget_report(folder: Path) -> None:
    """It tells of a result that is being replaced."""
    if b'name="generator"content="NoTBreport' in _head(folder / REPORT):
        (folder / REPORT).unlink()


def sources_path(folder: Path, task: str) -> Path:
    return folder / "sources" / f"{digest(task)[:16]}.json"


def save_sources(folder: Path, task: str, entries: Sequence[Entry], options: Options) -> None:
    """So that the folder can be read when the --include folders have changed or gone."""
    path = sources_path(folder, task)
    if not options.include:
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(exist_ok=True)
    sources = {entry.id: entry.source for entry in entries if isinstance(entry.source, Source)}
    write_file(path, encode_sources(task, sources))


def save_comparison(folder: Path, comparison: Comparison, candidates: Sequence[Candidate]) -> None:
    forget_report(folder)
    (folder / RESULT).unlink(missing_ok=True)
    save_candidates(folder, [(EQUIV, candidates)])
    write_file(folder / RESULT, to_json(comparison))


def save_triage(folder: Path, result: Result, candidates: Sequence[Candidate], options: Options) -> None:
    """The result comes last, so that it never describes files that are not there."""
    forget_report(folder)
    (folder / RESULT).unlink(missing_ok=True)
    save_candidates(folder, [(result.task, candidates)])
    selected = next((candidate for candidate in candidates if candidate.id == result.selected), None)
    if selected is None:
        (folder / SELECTED).unlink(missing_ok=True)
    else:
        write_file(folder / SELECTED, design_text(selected, options))
    write_file(folder / RESULT, to_json(result))


def design_text(candidate: Candidate, options: Options) -> str:
    """As one file. A reply leaves blank lines where its prose was."""
    if candidate.files:
        return flatten(assemble(candidate, project_of(options))).text
    return candidate.code.lstrip("\n")


def save_candidates(folder: Path, pools: Iterable[tuple[str, Sequence[Candidate]]]) -> None:
    with replacing(folder / CANDIDATES) as scratch, scratch.open("wb") as file:
        for task, candidates in pools:
            file.writelines(msgspec.json.encode(Sample.of(task, each)) + b"\n" for each in candidates)


def save_pools(folder: Path, pools: Pools) -> None:
    """Beside the pools of earlier batches in this folder, whose results stay too."""
    earlier = Pools(folder / CANDIDATES) if (folder / CANDIDATES).exists() else pools
    tasks = dict.fromkeys([*pools, *earlier])
    save_candidates(folder, ((task, (pools if task in pools else earlier)[task]) for task in tasks))


def finished_tasks(path: Path) -> dict[str, str]:
    """The fingerprint of each task's latest result."""
    drop_torn_row(path)
    try:
        return {row.task: row.fingerprint for _, _, row in scan_rows(path, _Row)} if path.exists() else {}
    except NotbError as error:
        raise NotbError(f"{error}. Mend or remove that row, or choose another --out.") from None


def tidy_results(path: Path, order: Iterable[str], stale: Iterable[str] = ()) -> None:
    """One row a task, the latest, in this order."""
    offsets = {row.task: offset for _, offset, row in scan_rows(path, _Row)}
    for task in stale:
        del offsets[task]
    with replacing(path) as scratch, path.open("rb") as old, scratch.open("wb") as new:
        for task in dict.fromkeys([*order, *offsets]):
            if task in offsets:
                old.seek(offsets[task])
                new.write(old.readline())
