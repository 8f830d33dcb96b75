"""Gives each difference its minimal witness and its diagnosis, within a bounded time."""

import time
from collections.abc import Iterator, Sequence

from notb.circuit.environment import Environment
from notb.circuit.witness import stimulus_of, summary_of
from notb.results import Witness
from notb.runtime.jobs import Job
from notb.text import with_parameters
from notb.triage.analysis import Analysis
from notb.triage.context import Context
from notb.witness.diagnosis import diagnose
from notb.witness.minimise import Side, minimal_witness, witness_from
from notb.witness.rivals import Rival, is_raw
from notb.witness.run_search import FoundRun

_SHARE, _LEADING = 0.15, 2
"""Of the limit for one proof. Each job of the leading rivals has that time, and the other rivals share it."""
_GRACE = 4
"""Seconds. A job looks at its budget only between passes, and one pass over a large design is slow."""

_Case = tuple[Side, Side, Environment, Witness]


def explain(analysis: Analysis, rivals: Sequence[Rival]) -> None:
    """Changes the differences in place. One that has been explained already is left alone."""
    cases = [
        (rival.difference, _case(analysis, rival, stored))
        for rival in rivals
        if (stored := rival.difference.witness) and is_raw(stored)
    ]
    jobs = _jobs([case for _, case in cases], analysis.context)
    outcomes = dict(analysis.context.workers.run(jobs))
    for index, (difference, (a, b, environment, raw)) in enumerate(cases):
        witness, findings = outcomes.get(2 * index), outcomes.get(2 * index + 1)
        if not isinstance(witness, Witness):
            witness = witness_from(a, b, FoundRun(stimulus_of(raw.steps, environment), False), raw.parameters)
        where = with_parameters(raw.parameters) + (", with X as 0" if raw.power_up else "")
        difference.witness, difference.summary = witness, summary_of(witness, environment)
        difference.diagnosis = [finding + where for finding in findings] if isinstance(findings, list) else []


def _jobs(cases: list[_Case], context: Context) -> Iterator[Job[Witness | list[str]]]:
    """Two for each case. They are drawn as workers become free, and the last ones may come too late."""
    seconds = _SHARE * context.options.proof_timeout
    deadline = time.monotonic() + 3 * seconds
    for index, case in enumerate(cases):
        if index == _LEADING:
            seconds *= min(1, context.workers.count / (len(cases) - _LEADING))
        if index >= _LEADING and time.monotonic() > deadline:
            return
        limit = 2 * seconds + _GRACE
        yield Job(minimal_witness, *case, seconds).within(limit)
        yield Job(diagnose, *case, seconds).within(limit)


def _case(analysis: Analysis, rival: Rival, raw: Witness) -> _Case:
    configuration, ids = (
        analysis.reading_of(raw.parameters, raw.power_up, raw.hardware_only),
        rival.difference.between,
    )
    a, b = (
        Side(name, configuration.designs[id], configuration.machine(id))
        for name, id in zip(rival.names, ids, strict=True)
    )
    return a, b, configuration.environment(ids[0]), raw
