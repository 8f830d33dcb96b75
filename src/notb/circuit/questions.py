"""Everything that we prove has one form: can this literal ever be high?"""

from collections.abc import Collection, Iterable

from msgspec import Struct

from notb.circuit.copier import Copier
from notb.circuit.driver import Pace, drive
from notb.circuit.environment import LIVE, Environment
from notb.circuit.graph import FALSE, Graph
from notb.circuit.machine import Assembly, Circuit, Goal, Machine, Output


class Question(Struct):
    """Can any of the targets be high? The circuit's inputs are the environment's free choices."""

    environment: Environment
    pace: Pace
    circuit: Circuit
    targets: list[int]


class _Bench:
    def __init__(self, environment: Environment, pace: Pace) -> None:
        self.environment, self.pace = environment, pace
        self.out = Assembly()
        self.graph = self.out.graph
        self.pins = drive(self.out, environment, pace)

    def include(self, machine: Machine, known: Iterable[int] = ()) -> Copier:
        return self.out.include(machine.circuit, self.pins.__getitem__, dict.fromkeys(known, FALSE))

    def ask(self, targets: Iterable[int]) -> Question:
        targets = [target for target in dict.fromkeys(targets) if target != FALSE]
        circuit, copy = self.out.finish(targets)
        return Question(self.environment, self.pace, circuit, copy.many(targets))


def miter(
    a: Machine,
    b: Machine,
    environment: Environment,
    outputs: Collection[str] | None = None,
    pace: Pace | None = None,
) -> Question:
    """Can the machines differ, on any output or on the given ones?"""
    bench = _Bench(environment, pace or Pace.of([a, b]))
    left, right = bench.include(a), bench.include(b)
    targets = []
    for name in a.outputs if outputs is None else outputs:
        targets += _apart(bench.graph, _copied(left, a.outputs[name]), _copied(right, b.outputs[name]))
    return bench.ask(targets)


def reachable(machine: Machine, environment: Environment, goals: Iterable[Goal]) -> Question:
    """Can any of the goals be met?"""
    bench = _Bench(environment, Pace.of([machine]))
    copy = bench.include(machine)
    return bench.ask([bench.graph.all([bench.pins[LIVE], *copy.many(goal)]) for goal in goals])


def leaks(machine: Machine, environment: Environment, rails: Iterable[int]) -> Question:
    """Can an output be unknown that would be known, were these unknown rails low?"""
    bench = _Bench(environment, Pace.of([machine]))
    plain, cured = bench.include(machine), bench.include(machine, known=rails)
    return bench.ask(
        [
            bench.graph.all([plain(output.compared), plain(unknown), cured(unknown) ^ 1])
            for output in machine.outputs.values()
            for unknown in output.unknown
        ]
    )


def _copied(copy: Copier, output: Output) -> list[int]:
    return copy.many([output.compared, *output.one, *output.unknown, *output.floating])


def _apart(graph: Graph, left: list[int], right: list[int]) -> list[int]:
    rails = [graph.and_(left[0], graph.xor(p, q)) for p, q in zip(left[1:], right[1:], strict=True)]
    return [graph.xor(left[0], right[0]), *rails]
