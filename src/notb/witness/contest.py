"""What a run must show to tell machines apart, as a question for the simulator and the prover alike."""

from collections.abc import Iterable, Sequence
from itertools import combinations

from notb.circuit.copier import Copier
from notb.circuit.driver import Pace, drive
from notb.circuit.environment import LIVE, Environment, Pin
from notb.circuit.graph import FALSE, TRUE, Graph
from notb.circuit.machine import Assembly, Machine, Output
from notb.circuit.questions import Question


def contest(
    machines: Sequence[Machine],
    environment: Environment,
    pace: Pace,
    outputs: Iterable[str],
    known: bool = False,
    calm: bool = False,
) -> Question:
    """Can one of the outputs take another value in each machine, all at once?

    With `known`, an X is no difference. With `calm`, no reset may come after the opening one.
    """
    out = Assembly()
    graph, pins = out.graph, drive(out, environment, pace)
    copies = [out.include(machine.circuit, pins.__getitem__) for machine in machines]
    allowed = _so_far(out, resetting(graph, environment, pins) ^ 1) if calm else TRUE
    targets = []
    for name in outputs:
        seen = [copied(copy, machine.outputs[name]) for copy, machine in zip(copies, machines, strict=True)]
        targets.append(graph.all([allowed, *(_apart(graph, a, b, known) for a, b in combinations(seen, 2))]))
    return _ask(out, environment, pace, targets)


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
    return _ask(out, question.environment, question.pace, targets)


def resetting(graph: Graph, environment: Environment, pins: dict[Pin, int]) -> int:
    """High while a reset is asserted after the opening one."""
    asserted = graph.any(pins[Pin("in", name)] ^ level ^ 1 for name, level in environment.resets.items())
    return graph.and_(pins[LIVE], asserted)


def copied(copy: Copier, output: Output) -> Output:
    one, unknown, floating = map(copy.many, (output.one, output.unknown, output.floating))
    return Output(one, unknown, floating, copy(output.compared))


def _so_far(out: Assembly, literal: int) -> int:
    before = out.state(TRUE)
    now = out.graph.and_(before, literal)
    out.update(before, now)
    return now


def _apart(graph: Graph, a: Output, b: Output, known: bool) -> int:
    bits = []
    for bit in range(len(a.one)):
        differs = graph.or_(graph.xor(a.one[bit], b.one[bit]), graph.xor(a.floating[bit], b.floating[bit]))
        if known:
            bits.append(graph.all([differs, a.unknown[bit] ^ 1, b.unknown[bit] ^ 1]))
        else:
            bits.append(graph.or_(differs, graph.xor(a.unknown[bit], b.unknown[bit])))
    shown = graph.and_(graph.or_(a.compared, b.compared), graph.any(bits))
    return shown if known else graph.or_(shown, graph.xor(a.compared, b.compared))


def _ask(out: Assembly, environment: Environment, pace: Pace, targets: list[int]) -> Question:
    targets = [target for target in dict.fromkeys(targets) if target != FALSE]
    circuit, copy = out.finish(targets)
    return Question(environment, pace, circuit, copy.many(targets))
