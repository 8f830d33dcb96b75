"""What it means for machines to agree, written once for the simulator and the prover.

A relation says which outputs count and when. `view` is what a simulation compares, and `miter` is the
question whose proof joins two machines. If their views differ in some run, that run must raise the miter.
A looser relation, such as one that allows a latency, is a subclass with its own `view`, `probes` and `miter`.
"""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from notb.circuit.driver import Pace
from notb.circuit.environment import LIVE, Environment
from notb.circuit.graph import TRUE, Graph
from notb.circuit.machine import Goal, Machine, Output
from notb.circuit.native_program import Probe
from notb.circuit.observation import probed
from notb.circuit.questions import Harness, Question
from notb.circuit.stimulus import Stimulus

View = tuple[int, ...]


class Relation(Struct, frozen=True):
    """Agreement in every step: the same outputs are compared, and those show the same 0, 1, X or Z."""

    environment: Environment
    """It has the conditions. Each machine has them built in, as `Output.compared`."""
    outputs: Sequence[str] | None = None
    """None means all."""

    def names(self, machine: Machine) -> Sequence[str]:
        return list(machine.outputs) if self.outputs is None else self.outputs

    def view(self, machine: Machine, values: list[int]) -> View:
        """All that counts of one step, given the value of each literal."""
        seen: list[int] = []
        for name in self.names(machine):
            seen += output_view(machine.outputs[name], values)
        return tuple(seen)

    def probes(self, machine: Machine) -> list[Probe]:
        """Those whose row is the `view`."""
        outputs = [machine.outputs[name] for name in self.names(machine)]
        return [(rail, output.compared) for output in outputs for rail in (TRUE, *output.rails)]

    def miter(self, a: Machine, b: Machine) -> Question:
        """Can the machines' views differ?"""
        harness = Harness(self.environment, Pace.of([a, b]))
        left, right = harness.include(a), harness.include(b)
        targets = []
        for name in self.names(a):
            targets += mismatches(harness.graph, a.outputs[name].copied(left), b.outputs[name].copied(right))
        return harness.ask(targets)

    def signature(
        self, machine: Machine, stimulus: Stimulus, goals: Iterable[Goal] = ()
    ) -> tuple[View, set[Goal]]:
        """A hash of each step's view, and those of the goals that the same simulation did not meet."""
        goals, probes = list(goals), self.probes(machine)
        rows = probed(machine, stimulus, probes + goals)
        if not goals:
            return tuple(map(hash, rows)), set()
        hashes, unmet = [], dict(enumerate(goals, len(probes)))
        for frame, row in zip(stimulus.frames, rows, strict=True):
            hashes.append(hash(row[: len(probes)]))
            live = frame.get(LIVE, 0)
            unmet = {place: goal for place, goal in unmet.items() if not row[place] & live}
        return tuple(hashes), set(unmet.values())

    def first_difference(self, a: Machine, b: Machine, stimulus: Stimulus) -> Stimulus | None:
        """The shortest of the runs that tell two machines apart, ending where it does."""
        views = [probed(machine, stimulus, self.probes(machine)) for machine in (a, b)]
        for step, (left, right) in enumerate(zip(*views, strict=True)):
            if left != right:
                lanes = 0
                for p, q in zip(left, right, strict=True):
                    lanes |= p ^ q
                lowest = (lanes & -lanes).bit_length() - 1
                return stimulus.lane(lowest, step + 1)
        return None


def output_view(output: Output, values: list[int]) -> list[int]:
    """The lanes in which the output is compared, and what it shows in those."""
    compared = values[output.compared]
    return [compared, *[values[rail] & compared for rail in output.rails]]


def mismatches(graph: Graph, a: Output, b: Output) -> list[int]:
    """The logic that compares two `output_view`s: one of these literals is high wherever they differ."""
    rails = [graph.and_(a.compared, graph.xor(p, q)) for p, q in zip(a.rails, b.rails, strict=True)]
    return [graph.xor(a.compared, b.compared), *rails]


def known_mismatches(graph: Graph, a: Output, b: Output) -> list[int]:
    """Only the differences that any simulator shows: for each bit, that it differs and neither side is X."""
    compared, found = graph.or_(a.compared, b.compared), []
    for bit in range(len(a.one)):
        differs = graph.or_(graph.xor(a.one[bit], b.one[bit]), graph.xor(a.floating[bit], b.floating[bit]))
        found.append(graph.all([compared, differs, a.unknown[bit] ^ 1, b.unknown[bit] ^ 1]))
    return found
