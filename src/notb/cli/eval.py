"""`notb eval`"""

from pathlib import Path

import click

from notb.cli import _evaluation as shared
from notb.text import printable


@click.command("eval")
@click.argument("results", type=shared.EXISTING)
@shared.labels
@click.option(
    "--plots", type=shared.FOLDER, help="Draw precision-coverage.png and k-sweep.png in this folder."
)
@click.option("--calibration", type=shared.FILE, help="Also score the rule that `notb calibrate` chose.")
@click.option(
    "--against", type=shared.EXISTING, help="For a baseline: proven results to check its merges by."
)
@click.option(
    "--replies", type=shared.FILE, help="A replies.jsonl, for the cost.  [default: that in RESULTS]"
)
@shared.as_json
def command(
    results: Path,
    labels: Path,
    plots: Path | None,
    calibration: Path | None,
    against: Path | None,
    replies: Path | None,
    as_json: bool,
) -> None:
    """Measure how often an accept is correct.

    RESULTS is the --out folder of batch, triage, run or a baseline. Nothing is proven or simulated again.
    """
    from notb.evaluate.metrics import plots as draw
    from notb.evaluate.metrics.evaluation import evaluate_folder
    from notb.evaluate.metrics.tables import notes, tables
    from notb.files import read_json, to_json
    from notb.rule import Calibration

    chosen = read_json(calibration, Calibration) if calibration else None
    evaluation = evaluate_folder(results, labels, calibration=chosen, against=against, replies=replies)
    if plots and not evaluation.thresholds:
        raise click.UsageError("--plots needs clusters, and a judge makes none.")
    if plots:
        named = {printable(results.resolve().name): evaluation}
        draw.precision_coverage(named, plots / "precision-coverage.png")
        draw.k_sweep(named, plots / "k-sweep.png")
    if as_json:
        click.echo(to_json(evaluation), nl=False)
        return
    for table in tables(evaluation):
        shared.print_table(*table)
    for note in notes(evaluation):
        click.echo(printable(note))
