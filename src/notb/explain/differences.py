"""Gives each difference its minimal witness and its diagnosis, within a bounded time."""

from collections.abc import Sequence

from notb.circuit.environment import Environment
from notb.circuit.witness import stimulus_of
from notb.engine.analysis import Analysis
from notb.engine.configuration import Configuration
from notb.engine.workers import Job
from notb.explain.search import Found
from notb.explain.witnesses import Side, witness_from
from notb.explain.wording import Rival
from notb.results import Witness

_SHARE, _LEADING = 0.15, 2
"""Of the limit for one proof. Each job of the leading rivals has that time, and the other rivals share it."""
_GRACE = 10
"""Seconds. A job looks at its budget only between passes, and one pass over a large design is slow."""


def configuration_of(
    analysis: Analysis, parameters: dict[str, str], hardware_only: bool = False
) -> Configuration:
    """Where designs load signals asynchronously, a second one with the same parameters is for hardware."""
    return [each for each in analysis.configurations if each.params == parameters][-hardware_only]


def is_raw(witness: Witness) -> bool:
    return not witness.steps[-1].outputs


def explain(analysis: Analysis, rivals: Sequence[Rival]) -> None:
    """Changes the differences in place. One that has been explained already is left alone."""
    cases = [
        (rival.difference, _case(analysis, rival, witness))
        for rival in rivals
        if (witness := rival.difference.witness) and is_raw(witness)
    ]
    workers, limit = analysis.context.workers, analysis.context.options.proof_timeout
    rest = len(cases[_LEADING:])
    shares = [1.0] * (len(cases) - rest) + [min(1, workers.count / (2 * rest or 1))] * rest
    outcomes = workers.map(
        Job(f"notb.explain.{function}", (*case, seconds), 2 * seconds + _GRACE)
        for (_, case), seconds in zip(cases, (limit * _SHARE * share for share in shares), strict=True)
        for function in ("witnesses:minimal_witness", "diagnosis:diagnose")
    )
    for index, (difference, (a, b, environment, raw)) in enumerate(cases):
        witness, findings = outcomes[2 * index : 2 * index + 2]
        if not isinstance(witness, Witness):
            witness = witness_from(a, b, Found(stimulus_of(raw.steps, environment), False), raw.parameters)
        where = "".join(f", with {name}={value}" for name, value in raw.parameters.items())
        when = f" in cycle {witness.cycle}" if environment.clocks else ""
        only = ", in hardware but not in a simulator" * witness.hardware_only
        difference.witness, difference.summary = witness, f"{witness.output} differs{when}{where}{only}"
        difference.diagnosis = [finding + where for finding in findings] if isinstance(findings, list) else []


def _case(analysis: Analysis, rival: Rival, raw: Witness) -> tuple[Side, Side, Environment, Witness]:
    configuration, ids = (
        configuration_of(analysis, raw.parameters, raw.hardware_only),
        rival.difference.between,
    )
    a, b = (
        Side(name, configuration.designs[id], configuration.machine(id))
        for name, id in zip(rival.names, ids, strict=True)
    )
    return a, b, configuration.environment(ids[0]), raw
