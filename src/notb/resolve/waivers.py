"""What follows from the answer `either is fine`. It waives only its example and its condition."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec import structs

from notb.circuit.relation import Relation
from notb.errors import NotbError, Refusal
from notb.prove.portfolio import settle
from notb.prove.verdicts import Proven
from notb.resolve.answers import DesignerAnswer, Probe, Suggestion
from notb.resolve.suggestions import suggestions
from notb.results import PowerUp
from notb.runtime.jobs import Failure, Job
from notb.triage.analysis import Analysis
from notb.triage.reading import Reading
from notb.triage.stages import analyse
from notb.triage.workbench import Workbench

T = TypeVar("T")
_SUGGESTIONS_TRIED = 3


def in_worker(analysis: Analysis, job: Job[T]) -> T | Refusal | Failure:
    options = analysis.bench.options
    limit = 2 * options.proof_timeout + options.elaboration_timeout
    return analysis.bench.workers.map([job.within(limit)])[0]


def under(analysis: Analysis, conditions: Sequence[Suggestion], ids: Sequence[str]) -> Analysis | None:
    """These designs under further conditions; None if one of them cannot be compared so."""
    if not conditions:
        return analysis
    bench, fitted = analysis.bench, analysis.stored_options(ids[:1])
    options = structs.replace(bench.options, clocks=fitted.clocks, resets=fitted.resets)
    for condition in conditions:
        options = condition.applied_to(options)
    entries = [entry for entry in analysis.entries if entry.id in ids]
    try:
        narrowed = analyse(Workbench(options, bench.workers, bench.cache), entries)
    except NotbError:
        return None
    return None if narrowed.refused else narrowed


def suggest(analysis: Analysis, ids: Sequence[str], probe: Probe) -> Suggestion | None:
    """The narrowest condition under which these designs agree on the probe's output, proven or not."""
    assert probe.output is not None
    reading = analysis.reading_of(probe.parameters, probe.power_up)
    machines, environment = [*map(reading.machine, ids)], reading.environment(ids[0])
    found = in_worker(analysis, Job(suggestions, machines, environment, probe))
    unproven: Suggestion | None = None
    ranked: list[Suggestion] = found if isinstance(found, list) else []
    for suggestion in ranked[:_SUGGESTIONS_TRIED]:
        if narrowed := under(analysis, [suggestion], ids):
            if _agree(narrowed, ids, probe.output, probe.power_up):
                return structs.replace(suggestion, proven=True)
            unproven = unproven or suggestion
    return unproven


def unsettled_outputs(analysis: Analysis, ids: Sequence[str], waivers: Sequence[DesignerAnswer]) -> list[str]:
    """The waivers' outputs on which the designs are not proven to agree under the waivers' conditions."""
    narrowed = under(analysis, [each.suggestion for each in waivers if each.suggestion], ids) or analysis
    outputs = narrowed.readings[0].machine(ids[0]).outputs
    asked = {(each.probe.output, each.probe.power_up) for each in waivers}
    return sorted(
        {
            output
            for output, power_up in asked
            if output is not None and output in outputs and not _agree(narrowed, ids, output, power_up)
        }
    )


def _agree(analysis: Analysis, ids: Sequence[str], output: str, power_up: PowerUp) -> bool:
    readings = dict.fromkeys([*analysis.readings, *(each.at(power_up) for each in analysis.readings)])
    return all(_pair_agrees(analysis, each, ids[0], other, output) for each in readings for other in ids[1:])


def _pair_agrees(analysis: Analysis, reading: Reading, a: str, b: str, output: str) -> bool:
    question = Relation(reading.environment(a), [output]).miter(reading.machine(a), reading.machine(b))
    seconds = analysis.bench.options.proof_timeout / 2
    return isinstance(in_worker(analysis, Job(settle, question, seconds)), Proven)
