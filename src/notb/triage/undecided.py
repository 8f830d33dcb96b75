"""What can still be said of two designs when neither a proof nor a difference was found."""

from collections.abc import Iterator

from msgspec import Struct, structs

from notb.circuit.graph import TRUE
from notb.circuit.machine import Machine
from notb.circuit.netlist import Netlist
from notb.circuit.relation import Relation
from notb.prove.deadline import Deadline
from notb.prove.depth import safe_steps
from notb.prove.portfolio import settle
from notb.prove.verdicts import Proven
from notb.results import PartialProof
from notb.runtime.jobs import Job
from notb.triage.analysis import Analysis
from notb.triage.jobs import with_grace
from notb.triage.workbench import progress

_SHARE = 0.3
"""Of the limit for one proof."""
_LARGE_PARAMETER = 64
_WIDE_COUNTER = 18


def partial_proof(analysis: Analysis, ids: tuple[str, str]) -> PartialProof | None:
    """An output is proven, and a depth is safe, only if it is so in every reading, with X and without."""
    bench, (a, b) = analysis.bench, ids
    if bench.options.latency or bench.options.streams:  # the outputs are not compared one by one
        return None
    progress.info("Finding what can still be said of the undecided pair")
    readings = list(analysis.readings)
    readings += [each.two_valued for each in analysis.readings if each.may_show_x(a) or each.may_show_x(b)]
    seconds = _SHARE * min(bench.options.proof_timeout, bench.options.pool_timeout) / len(readings)
    names = list(readings[0].machine(a).outputs)
    found = PartialProof(
        between=ids, proven_outputs=[], open_outputs=names, hints=list(_hints(analysis, ids))
    )
    if any(reading.build(ids) for reading in readings):
        return found
    jobs = [
        Job(survey, each.machine(a), each.machine(b), Relation(each.environment(a)), seconds).within(
            with_grace(seconds)
        )
        for each in readings
    ]
    surveys = [outcome for outcome in bench.workers.map(jobs) if isinstance(outcome, _Survey)]
    if len(surveys) == len(jobs):
        found.proven_outputs = [name for name in names if all(name in each.proven for each in surveys)]
        found.open_outputs = [name for name in names if name not in found.proven_outputs]
        found.safe_cycles = min(each.cycles for each in surveys)
    return found


class _Survey(Struct):
    proven: list[str]
    cycles: int


def survey(a: Machine, b: Machine, relation: Relation, seconds: float) -> _Survey:
    """In a worker."""
    deadline, names, proven = Deadline(seconds), list(a.outputs), []
    for at, name in enumerate(names if len(names) > 1 else []):
        if (left := deadline.left - seconds / 3) > 0:
            question = structs.replace(relation, outputs=[name]).miter(a, b)
            if isinstance(settle(question, left / min(3, len(names) - at)), Proven):
                proven.append(name)
    miter, environment = relation.miter(a, b), relation.environment
    steps = safe_steps(miter, deadline.left)
    cycles = steps if miter.pace.by_cycle or not environment.clocks else steps // 2
    return _Survey(proven, max(0, cycles - environment.reset_cycles * bool(environment.resets)))


def _hints(analysis: Analysis, ids: tuple[str, str]) -> Iterator[str]:
    reading = analysis.readings[0]
    designs = [reading.designs[id] for id in ids]
    if large := _large_parameters(designs, set(reading.params)):
        yield f"a smaller value, as in --param {large[0]}=4, gives a verdict at that value"
    if counters := [name for design in designs for name in _wide_counters(design)]:
        yield f"{counters[0]} can count further than a simulation goes, and a difference may lie there"
    if any(operation.kind != "read" for design in designs for operation in design.graph.operations):
        yield "products and divisions are hard to compare unless their operands are the same, or narrow"
    if any(design.rams for design in designs):
        yield "memories are hard to compare unless they hold the same words at the same addresses"
    yield "--assume can rule out inputs that never occur, and --export-miter lets another tool try"


def _large_parameters(designs: list[Netlist], given: set[str]) -> list[str]:
    """Those that both designs have, the largest first."""
    ours, theirs = (design.parameters for design in designs)
    values = {name: int(text) for name, text in ours.items() if text.isdecimal() and len(text) < 40}
    found = [
        name for name in values if name in theirs and name not in given and values[name] >= _LARGE_PARAMETER
    ]
    return sorted(found, key=values.__getitem__, reverse=True)


def _wide_counters(design: Netlist) -> Iterator[str]:
    """Registers that are added to a constant or to a single bit."""
    graph, names = design.graph, {register.q: register.name for register in design.registers}
    for columns in graph.sums:
        terms = [term for column in columns for term in column if term > TRUE]
        if len(columns) >= _WIDE_COUNTER and len(terms) <= len(columns) + 1:
            yield from (names[term] for term in terms[-1:] if term in names)
