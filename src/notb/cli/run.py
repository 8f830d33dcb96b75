"""`notb run`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import notb
from notb.cli._options import json_flag, pool_options
from notb.cli._sampling import FILE, sampling_options, show_usage

if TYPE_CHECKING:
    from notb.generate.settings import Sampling
    from notb.generate.summary import Summary
    from notb.options import Options


@click.command("run", short_help="Ask several models for a design, then accept or defer.")
@click.argument("spec", type=FILE)
@sampling_options
@json_flag
@pool_options
def command(spec: Path, out: Path, as_json: bool, options: "Options", sampling: "Sampling") -> None:
    """Ask each model for implementations of SPEC, a text file, and triage them.

    An accepted design is DIR/selected.sv. Each reply is saved as it arrives, and is not paid for again.

    Exits with 0 on accept, 1 on defer, and 3 when undecided proofs could change a defer.
    """
    from notb.cli._finish import finish
    from notb.cli._progress import progress_bar

    with progress_bar("Sampling") as on_progress:

        def on_sampled(summary: "Summary") -> None:
            on_progress(summary.requests, summary.requests)  # --adaptive may have stopped early
            show_usage(summary, err=True)

        result = notb.run(spec, out, sampling, options, on_progress=on_progress, on_sampled=on_sampled)
    finish(result, as_json, out)
