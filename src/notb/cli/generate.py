"""`notb generate`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from notb.cli import _sampling as sampling
from notb.cli._options import json_flag, work_options
from notb.text import printable

if TYPE_CHECKING:
    from notb.options import Options


@click.command("generate", short_help="Ask several models for designs, without triage.")
@click.argument("source", type=sampling.FILE)
@sampling.sampling_options
@click.option("--top", metavar="NAME", help="The top module, for tasks that name none.")
@click.option(
    "--min-families", type=sampling.COUNT, metavar="N", help="The threshold to sample for.  [default: 3]"
)
@json_flag
@work_options
def command(source: Path, out: Path, as_json: bool, options: "Options", **flags: Any) -> None:
    """Ask several models for implementations, and write what triage and batch read.

    SOURCE is a specification in a text file, or a .jsonl of tasks: ours, or CVDP's own rows. The flags
    about proofs and the cache matter only with --adaptive.

    Exits with 1 if some replies are missing. A rerun asks only for those.
    """
    from notb.files import to_json

    plan = sampling.plan(source, out, options, **flags)
    if shortfall := plan.shortfall():
        click.echo(printable(f"Warning: {shortfall}"), err=True)
    summary = sampling.sample(plan, out)
    for warning in summary.warnings:
        click.echo(printable(f"Warning: {warning}"), err=True)
    if as_json:
        click.echo(to_json(summary), nl=False)
    else:
        sampling.show(summary, err=False)
        click.echo(printable(f"Next: {_next_command(plan, out)}"))
    sys.exit(1 if summary.missing else 0)


def _next_command(plan: sampling.Plan, out: Path) -> str:
    import shlex

    from notb.generate.panel import Config

    words = ["batch", out / "samples.jsonl", "--tasks", out / "tasks.jsonl", "--out", out]
    if plan.options.min_families != Config().min_families:
        words += ["--min-families", plan.options.min_families]
    return shlex.join(["notb", *map(str, words)])
