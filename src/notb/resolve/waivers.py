"""What follows from the answer `either is fine`. It waives only its example and its condition."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec import structs

from notb.circuit.driver import Pace
from notb.circuit.questions import Harness, Question
from notb.circuit.relation import Relation, mismatches
from notb.errors import NotbError, Refusal
from notb.prove.portfolio import settle
from notb.prove.verdicts import Proven
from notb.resolve.answers import DesignerAnswer, Probe, Suggestion
from notb.resolve.fitting import observe
from notb.resolve.suggestions import suggestions
from notb.results import PowerUp
from notb.runtime.jobs import Failure, Job
from notb.triage.advice import losses_of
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
        narrowed = under(analysis, [suggestion], ids)
        if narrowed and not _switches_off(analysis, narrowed, ids):
            if _agree(narrowed, ids, probe.output, probe.power_up):
                return structs.replace(suggestion, proven=True)
            unproven = unproven or suggestion
    return unproven


def _switches_off(analysis: Analysis, narrowed: Analysis, ids: Sequence[str]) -> bool:
    """A condition under which a design can no longer do its job would make any of them agree."""
    return any(losses_of(narrowed, id).beyond(losses_of(analysis, id)) for id in ids)


def unsettled_outputs(analysis: Analysis, ids: Sequence[str], waivers: Sequence[DesignerAnswer]) -> list[str]:
    """The waivers' outputs on which the designs are not proven to agree under the waivers' conditions."""
    narrowed = under(analysis, [each.suggestion for each in waivers if each.suggestion], ids) or analysis
    outputs = narrowed.readings[0].machine(ids[0]).outputs
    unsettled = []
    for output in outputs:
        probes = [each.probe for each in waivers if each.probe.output == output]
        if probes and not all(_is_waived(narrowed, ids[0], rival, probes) for rival in ids[1:]):
            unsettled.append(output)
    return sorted(unsettled)


def _is_waived(analysis: Analysis, first: str, rival: str, probes: Sequence[Probe]) -> bool:
    """Once the rival's X was waived, its other X's on that output are too: none can be the better value."""
    output = probes[0].output or ""
    power_up = next((probe.power_up for probe in probes if probe.power_up), None)
    if power_up or not any("x" in (observe(analysis, rival, probe) or "") for probe in probes):
        return _agree(analysis, [first, rival], output, power_up)
    return all(
        _is_never(analysis, _known_rival_differs(each, first, rival, output)) for each in analysis.readings
    )


def _known_rival_differs(reading: Reading, first: str, rival: str, output: str) -> Question:
    machines = [reading.machine(first), reading.machine(rival)]
    harness = Harness(reading.environment(first), Pace.of(machines))
    ours, theirs = (each.outputs[output].copied(harness.include(each)) for each in machines)
    graph = harness.graph
    known = [rail ^ 1 for rail in theirs.unknown] * 3  # a bit has three rails
    compared, *rails = mismatches(graph, ours, theirs)
    return harness.ask([compared, *(graph.and_(*both) for both in zip(rails, known, strict=True))])


def _agree(analysis: Analysis, ids: Sequence[str], output: str, power_up: PowerUp) -> bool:
    readings = dict.fromkeys([*analysis.readings, *(each.at(power_up) for each in analysis.readings)])
    return all(_pair_agrees(analysis, each, ids[0], other, output) for each in readings for other in ids[1:])


def _pair_agrees(analysis: Analysis, reading: Reading, a: str, b: str, output: str) -> bool:
    question = Relation(reading.environment(a), [output]).miter(reading.machine(a), reading.machine(b))
    return _is_never(analysis, question)


def _is_never(analysis: Analysis, question: Question) -> bool:
    seconds = analysis.bench.options.proof_timeout / 2
    return isinstance(in_worker(analysis, Job(settle, question, seconds)), Proven)
