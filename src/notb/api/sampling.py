"""What `generate` and `run` do."""

from collections.abc import Callable
from pathlib import Path

from notb.api.comparing import triage_pool
from notb.errors import NotbError
from notb.generate.plan import make_plan
from notb.generate.settings import Sampling
from notb.generate.summary import Summary
from notb.options import Options
from notb.results import Result
from notb.store.folder import claimed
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
    return plan.sample(engine, out, on_progress)


def sample_and_triage(
    engine: Engine,
    spec: Path,
    out: Path,
    sampling: Sampling,
    options: Options,
    on_progress: Callable[[int, int], None] | None,
    on_sampled: Callable[[Summary], None] | None,
) -> Result:
    plan = make_plan(engine, spec, out, sampling, options)
    task, *others = plan.sampler.specs
    if others:
        raise NotbError(f"{spec} holds several tasks, and run takes one. Use notb generate, then notb batch.")
    if shortfall := plan.shortfall():
        raise NotbError(shortfall, "options")
    with claimed(out, "triage"):
        summary = plan.sample(engine, out, on_progress)
        if on_sampled:
            on_sampled(summary)
        warnings = list(summary.warnings)
        if plan.config.adaptive and options.calibration:
            warnings.append("--adaptive changes the pool, so the calibration's precision may not hold")
        pool, own = plan.sampler.candidates(task), task.applied_to(plan.options)
        return triage_pool(engine, pool, own, task=task.task, out=out, warnings=warnings)
