"""Claims an output folder, and writes results and candidates to it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from notb.errors import NotbError
from notb.files import decode, locked, read_text, remove_leftovers, replacing, to_json, write_file
from notb.options import Options
from notb.results import Comparison, Result
from notb.source.assembly import assemble
from notb.source.candidate import Candidate
from notb.source.flattening import flatten
from notb.source.rows import Pools, Sample
from notb.source.source import Source
from notb.source.storing import encode_sources
from notb.store.journal import Journal
from notb.store.layout import CANDIDATES, EQUIV, RESULT, RESULTS, SELECTED, report_files, sources_path
from notb.triage.entries import Entry, project_of

Kind = Literal["triage", "equiv", "batch"]
_OVERWRITTEN = {
    "triage": [CANDIDATES, RESULT, SELECTED],
    "equiv": [CANDIDATES, RESULT],
    "batch": [CANDIDATES],
}
_REPORT_MARK = re.compile(rb'name="generator"\s+content="NoTB report')


class _Marks(Struct):
    """The fields that tell our records from each other, and from other people's JSON."""

    format: Literal[1]
    task: str | None = None
    decision: str | None = None
    verdict: str | None = None


def _marks(text: str) -> _Marks | None:
    try:
        return msgspec.json.decode(text, type=_Marks)
    except msgspec.DecodeError:
        return None


def kind_of(folder: Path) -> Kind | None:
    """Which command wrote the result in a folder, if any did."""
    if (folder / RESULT).is_file() and (marks := _marks(read_text(folder / RESULT))):
        if marks.verdict:
            return "equiv"
        if marks.decision:
            return "triage"
    return "batch" if (folder / RESULTS).exists() else None


def _has_our_candidates(folder: Path) -> bool:
    """They are written before the result, so an interrupted command may have left only them."""
    if not (folder / CANDIDATES).is_file():
        return False
    with (folder / CANDIDATES).open("rb") as file:
        marks = _marks(decode(file.readline()))
    return marks is not None and marks.task is not None


@contextmanager
def claimed(folder: Path, kind: Kind, samples: Path | None = None) -> Iterator[None]:
    """Locks a folder, unless it holds another kind of result, or somebody else's file under one of our names.

    The `samples` of a batch may be the folder's own candidates.
    """
    with locked(folder):
        held = kind_of(folder)
        if held not in (None, kind):
            raise NotbError(f"{folder} holds the result of notb {held}. Choose another --out.", "folder")
        if held is None and not _has_our_candidates(folder):
            for path in (folder / name for name in _OVERWRITTEN[kind]):
                if path.exists() and not (samples and path.samefile(samples)):
                    raise NotbError(
                        f"{path} exists, and notb did not write it. Choose another --out.", "folder"
                    )
        remove_leftovers(folder)
        yield


def results_journal(folder: Path) -> Journal[str, Result]:
    """The results of a batch or a baseline, by task."""
    return Journal(folder / RESULTS, Result, lambda result: result.task)


def forget_report(folder: Path) -> None:
    """Removes our reports, since the result that they show is being replaced."""
    for path in filter(Path.is_file, report_files(folder)):
        with path.open("rb") as file:
            is_ours = _REPORT_MARK.search(file.read(1000))
        if is_ours:
            path.unlink()


def save_sources(folder: Path, task: str, entries: Sequence[Entry], options: Options) -> None:
    """So that the folder can be read when the project has changed or gone."""
    path = sources_path(folder, task)
    sources = {entry.id: entry.source for entry in entries if isinstance(entry.source, Source)}
    if not any(source.needs_storing for source in sources.values()):
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(exist_ok=True)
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
