import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

import notb
from notb.cli._options import json_flag, pool_options
from notb.text import printable

if TYPE_CHECKING:
    from notb.options import Options

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("batch", short_help="Triage every pool in a samples file.")
@click.argument("samples", type=_FILE)
@click.option("--tasks", type=_FILE, help="Each task's top module and other settings, as JSONL.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    required=True,
    help="Where results.jsonl goes.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@json_flag
@pool_options
def command(
    samples: Path, tasks: Path | None, out: Path, scheduler: str | None, as_json: bool, options: "Options"
) -> None:
    """Triage every pool in SAMPLES, a JSONL file, and write DIR/results.jsonl.

    Each result is saved as it finishes. The same command resumes, and redoes only what has changed.

    Exits with 0 when every task has a result.
    """
    from notb.cli._progress import batch_progress
    from notb.files import read_rows, to_json
    from notb.source.rows import Pools

    with batch_progress() as (on_result, on_progress):
        path = notb.batch(
            samples,
            out,
            tasks=tasks,
            options=options,
            scheduler=scheduler,
            on_result=on_result,
            on_progress=on_progress,
        )
    counts = Counter(dict.fromkeys(("tasks", "accepted", "deferred", "errors", "undecided_pairs"), 0))
    given, earlier = Pools(samples), 0
    for result in read_rows(path, notb.Result):
        if result.task not in given:
            earlier += 1
            continue
        outcome = "errors" if result.error else "accepted" if result.decision == "accept" else "deferred"
        counts.update({"tasks": 1, outcome: 1, "undecided_pairs": len(result.undecided)})
        if result.error:
            click.echo(printable(f"Error: task {result.task}: {result.error}"), err=True)
    if earlier:
        click.echo(f"Tasks of earlier batches that the results also keep: {earlier}.", err=True)
    if as_json:
        click.echo(to_json({"format": 1, "results": str(path), **counts}), nl=False)
    else:
        summary = ", ".join(f"{name.replace('_', ' ')}: {count}" for name, count in counts.items())
        click.echo(printable(f"{summary.capitalize()}. Results: {path}"))
    sys.exit(2 if counts["errors"] else 0)
