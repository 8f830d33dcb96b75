"""What `generate` does."""

from collections.abc import Callable
from pathlib import Path

from notb.generate.client import connect
from notb.generate.outputs import write_samples
from notb.generate.plan import make_plan
from notb.generate.settings import Sampling
from notb.generate.summary import Summary
from notb.options import Options
from notb.triage.engine import Engine


def generate_samples(
    engine: Engine,
    source: Path,
    out: Path,
    sampling: Sampling,
    options: Options,
    on_progress: Callable[[int, int], None] | None,
    on_warning: Callable[[str], None] | None,
) -> Summary:
    plan = make_plan(engine, source, out, sampling, options)
    if on_warning and (shortfall := plan.shortfall()):
        on_warning(shortfall)
    with connect(out, plan.config, engine.cancelled) as client:
        plan.sample(engine, client, on_progress or (lambda *_: None))
        write_samples(out, plan.sampler.specs, plan.sampler.drawn)
        return plan.summary(client)
