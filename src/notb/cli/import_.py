"""`notb import`"""

from pathlib import Path

import click

from notb.cli import _evaluation as shared
from notb.text import printable


@click.command("import")
@click.argument("source", type=shared.EXISTING)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="tasks.jsonl",
    show_default=True,
    help="A .jsonl file, or a folder for tasks.jsonl.",
)
def command(source: Path, out: Path) -> None:
    """Read a public benchmark into tasks.jsonl.

    SOURCE is a checkout of VerilogEval 2 or RTLLM, a subfolder of one, or a JSONL file of CVDP.
    """
    from notb.evaluate.label.importing import import_benchmark

    path = out if out.suffix.lower() == ".jsonl" else out / "tasks.jsonl"
    count = import_benchmark(source, path)
    click.echo(printable(f"{path}: {count} task{'s' * (count != 1)}"))
