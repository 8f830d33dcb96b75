"""`notb run`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import notb
from notb.cli import _sampling as sampling
from notb.cli._options import json_flag, pool_options
from notb.errors import NotbError

if TYPE_CHECKING:
    from notb.options import Options


@click.command("run", short_help="Ask several models for a design, then accept or defer.")
@click.argument("spec", type=sampling.FILE)
@sampling.sampling_options
@json_flag
@pool_options
def command(spec: Path, out: Path, as_json: bool, options: "Options", **flags: Any) -> None:
    """Ask each model for implementations of SPEC, a text file, and triage them.

    An accepted design is DIR/selected.sv. Each reply is saved as it arrives, and is not paid for again.

    Exits with 0 on accept, 1 on defer, and 3 when undecided proofs could change a defer.
    """
    from notb.cli._finish import finish
    from notb.files import locked
    from notb.store.folder import claim

    plan = sampling.plan(spec, out, options, **flags)
    task, *others = plan.sampler.specs
    if others:
        raise NotbError(f"{spec} holds several tasks, and run takes one. Use notb generate, then notb batch.")
    if shortfall := plan.shortfall():
        raise NotbError(shortfall)
    with locked(out):
        claim(out, "triage")
        summary = sampling.sample(plan, out)
        sampling.show(summary, err=True)
        warnings = summary.warnings
        if plan.config.adaptive and options.calibration:
            warnings.append("--adaptive changes the pool, so the calibration's precision may not hold")
        pool = plan.sampler.candidates(task)
        result = notb.triage(pool, task.applied_to(plan.options), task=task.task, out=out, warnings=warnings)
    finish(result, as_json, out)
