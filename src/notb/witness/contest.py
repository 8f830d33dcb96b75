"""Questions for finding a good witness: the relation's mismatches, among several machines and with limits."""

from collections.abc import Iterable, Sequence
from itertools import combinations

from notb.circuit.driver import Pace
from notb.circuit.environment import LIVE, Environment, Pin
from notb.circuit.graph import FALSE, TRUE, Graph
from notb.circuit.machine import Assembly, Machine
from notb.circuit.questions import Harness, Question
from notb.circuit.relation import known_mismatches, mismatches


def contest(
    machines: Sequence[Machine],
    environment: Environment,
    pace: Pace,
    outputs: Iterable[str],
    known: bool = False,
    calm: bool = False,
    alike: Sequence[tuple[Machine, Machine]] = (),
) -> Question:
    """Can one of the outputs take another value in each machine, all at once?

    With `known`, an X is no difference. With `calm`, no reset may come after the opening one. Each pair that
    is `alike` must show the same value.
    """
    harness = Harness(environment, pace)
    graph, differences = harness.graph, known_mismatches if known else mismatches
    copies = [harness.include(machine) for machine in machines]
    allowed = _so_far(harness.out, resetting(graph, environment, harness.pins) ^ 1) if calm else TRUE
    targets = []
    for name in outputs:
        seen = [machine.outputs[name].copied(copy) for copy, machine in zip(copies, machines, strict=True)]
        pairs_apart = [graph.any(differences(graph, a, b)) for a, b in combinations(seen, 2)]
        twins = [[each.outputs[name].copied(harness.include(each)) for each in pair] for pair in alike]
        pairs_alike = [graph.any(mismatches(graph, a, b)) ^ 1 for a, b in twins]
        targets.append(graph.all([allowed, *pairs_apart, *pairs_alike]))
    return harness.ask(targets)


def within(question: Question, steps: int) -> Question:
    """The same, in runs of at most so many steps."""
    out = Assembly()
    copy = out.include(question.circuit, out.pin)
    early = FALSE
    for _ in range(steps):
        q = out.state(TRUE)
        out.update(q, early)
        early = q
    targets = [out.graph.and_(early, target) for target in copy.many(question.targets)]
    return Question.about(out, targets, question.environment, question.pace)


def resetting(graph: Graph, environment: Environment, pins: dict[Pin, int]) -> int:
    """High while a reset is asserted after the opening one."""
    asserted = graph.any(pins[Pin("in", name)] ^ level ^ 1 for name, level in environment.resets.items())
    return graph.and_(pins[LIVE], asserted)


def _so_far(out: Assembly, literal: int) -> int:
    """High while the literal has been high in every step."""
    before = out.state(TRUE)
    now = out.graph.and_(before, literal)
    out.update(before, now)
    return now
