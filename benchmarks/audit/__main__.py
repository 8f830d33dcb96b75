"""Audits the results of `notb batch` against Icarus Verilog and Verilator. See docs/audit.md."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from types import GenericAlias
from typing import Any

import click
import msgspec

from benchmarks.audit import clusters, variants
from notb import Candidate, NotbError, Options, Result
from notb.files import scan_rows
from notb.runtime.cache import digest
from notb.source.rows import Pools, read_tasks
from notb.triage.engine import Engine

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_OPTIONS = Options(jobs=1, cache=False)
_AUDITS = {"clusters": clusters, "variants": variants}


def _pools(corpus: Path, results: Path) -> Iterator[tuple[Options, str, list[Candidate], list[list[str]]]]:
    files = sorted(corpus.glob("*/samples.jsonl"))
    if not files:
        raise NotbError(f"no folder in {corpus} has a samples.jsonl")
    for samples in files:
        pools, tasks = Pools(samples), read_tasks(samples.with_name("tasks.jsonl"))
        for _, _, result in scan_rows(results / samples.parent.name / "results.jsonl", Result):
            members = [cluster.members for cluster in result.clusters]
            yield tasks[result.task].applied_to(_OPTIONS), result.task, pools[result.task], members


def _rows(what: str, corpus: Path, results: Path, work: Path, only: str) -> Iterator[Any]:
    work.mkdir(parents=True, exist_ok=True)
    with Engine(_OPTIONS) as session:
        for options, task, pool, members in _pools(corpus, results):
            if only not in task:
                continue
            used = members if what == "clusters" else [cluster[0] for cluster in members[:1]]
            saved = work / f"{what}-{digest(task, pool, used)[:24]}.json"
            if not saved.exists():
                print(task, file=sys.stderr, flush=True)
                rows = list(_AUDITS[what].audit(session, options, task, pool, members))
                saved.with_suffix(".part").write_bytes(msgspec.json.encode(rows))
                saved.with_suffix(".part").replace(saved)
            yield from msgspec.json.decode(saved.read_bytes(), type=GenericAlias(list, _AUDITS[what].Row))


@click.command(help=__doc__)
@click.argument("what", type=click.Choice(list(_AUDITS)))
@click.argument("corpus", type=_FOLDER)
@click.option("--results", type=_FOLDER, required=True, help="Holds one batch output folder for each corpus.")
@click.option("--work", type=Path, required=True, help="Keeps each task's rows. A rerun skips those tasks.")
@click.option("--only", default="", help="Only tasks with this in their name.")
def main(what: str, corpus: Path, results: Path, work: Path, only: str) -> None:
    for program in ("iverilog", "verilator", "g++"):
        if not shutil.which(program):
            raise click.UsageError(f"the audit needs {program} on PATH")
    try:
        rows = list(_rows(what, corpus, results, work, only))
    except NotbError as error:
        raise click.UsageError(str(error)) from None
    sys.exit(0 if _AUDITS[what].report(rows) else 1)


main()
