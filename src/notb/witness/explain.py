"""Gives each difference its minimal witness and its diagnosis, within a bounded time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from notb.circuit.environment import Environment
from notb.circuit.witness import stimulus_of, summary_of
from notb.results import Witness
from notb.runtime.jobs import Job
from notb.text import with_parameters
from notb.triage.analysis import Analysis
from notb.triage.workbench import Workbench
from notb.witness.diagnosis import diagnose
from notb.witness.minimise import Side, minimal_witness, witness_from
from notb.witness.ranges import declared_ranges
from notb.witness.rivals import Rival, is_raw
from notb.witness.run_search import FoundRun

_SHARE_OF_PROOF_TIME = 0.15
"""The time for one job, as a part of --proof-timeout."""
_LEADING_RIVALS = 2
"""So many rivals get that time in full. The others share it."""
_MOST_STEPS = 50_000
"""A longer run is shown as it was found, since one pass over it would outlast a job."""
_GRACE = 4
"""Seconds. A job looks at its budget only between passes, and one pass over a large design is slow."""


class _Case(NamedTuple):
    """The arguments that both jobs for a difference start with."""

    a: Side
    b: Side
    environment: Environment
    raw: Witness


def explain(analysis: Analysis, rivals: Sequence[Rival]) -> None:
    """Changes the differences in place. One that has been explained already only gets its ranges."""
    cases = [
        (rival.difference, _case(analysis, rival, stored))
        for rival in rivals
        if (stored := rival.difference.witness) and is_raw(stored)
    ]
    for difference, _ in rivals:
        if stored := difference.witness:
            designs = analysis.reading_of(stored.parameters).designs
            stored.ranges = declared_ranges(*(designs[id] for id in difference.between))
    cases.sort(key=lambda each: len(each[1].raw.steps) > _MOST_STEPS)
    jobs = _jobs([case for _, case in cases if len(case.raw.steps) <= _MOST_STEPS], analysis.bench)
    outcomes = dict(analysis.bench.workers.run(jobs))
    for index, (difference, (a, b, environment, raw)) in enumerate(cases):
        witness, findings = outcomes.get(2 * index), outcomes.get(2 * index + 1)
        if not isinstance(witness, Witness):  # its job failed or was left out, so the raw run is shown
            found = FoundRun(stimulus_of(raw.steps, environment), shortest=False)
            witness = witness_from(a, b, found, raw.parameters)
        where = with_parameters(raw.parameters) + (", with X as 0" if raw.power_up else "")
        difference.witness, difference.summary = witness, summary_of(witness, environment)
        difference.diagnosis = [finding + where for finding in findings] if isinstance(findings, list) else []


def _jobs(cases: list[_Case], bench: Workbench) -> Iterator[Job[Witness | list[str]]]:
    """A witness and a diagnosis for each case, made as workers become free. Late cases are left out."""
    seconds = _SHARE_OF_PROOF_TIME * bench.options.proof_timeout
    deadline = bench.workers.clock() + 3 * seconds
    for index, case in enumerate(cases):
        if index == _LEADING_RIVALS:
            seconds *= min(1, bench.workers.count / (len(cases) - _LEADING_RIVALS))
        if index >= _LEADING_RIVALS and bench.workers.clock() > deadline:
            return
        limit = 2 * seconds + _GRACE
        yield Job(minimal_witness, *case, seconds).within(limit)
        yield Job(diagnose, *case, seconds).within(limit)


def _case(analysis: Analysis, rival: Rival, raw: Witness) -> _Case:
    configuration = analysis.reading_of(raw.parameters, raw.power_up, raw.hardware_only)
    ids = rival.difference.between
    a, b = (
        Side(name, configuration.designs[id], configuration.machine(id))
        for name, id in zip(rival.names, ids, strict=True)
    )
    return _Case(a, b, configuration.environment(ids[0]), raw)
