"""A machine within a harness in which every step is a clock cycle."""

from collections.abc import Mapping

from notb.circuit.conditions import TimedConditions, ports_read, so_far
from notb.circuit.driver import Pace
from notb.circuit.environment import ASSUMED, LIVE, Environment, Pin, compared
from notb.circuit.graph import FALSE, Graph
from notb.circuit.machine import Assembly, Machine, StateWord
from notb.circuit.questions import Harness
from notb.circuit.rails import Tri

IN_CYCLES = Pace(by_cycle=True, pulses=False)
"""A reset lasts until a clock edge."""


class Running:
    """A copy of a machine that may have inputs of its own, and that can be paused without noticing."""

    def __init__(
        self, harness: Harness, machine: Machine, environment: Environment, inputs: Mapping[Pin, int] = {}
    ) -> None:
        self._out, self._environment = harness.out, environment
        self.pins = harness.pins | dict(inputs)
        states, memories = len(self._out.states), len(self._out.memories)
        copy = self._out.include(machine.circuit, self.pins.__getitem__)
        self.outputs = {name: output.copied(copy) for name, output in machine.outputs.items()}
        self.conditions = TimedConditions(self._out, environment.conditions, self.port, self.pins.__getitem__)
        self.legal = so_far(self._out, self.conditions.holds(ASSUMED))
        self._states = list(self._out.states)[states:]
        self._memories = list(self._out.memories)[memories:]

    def port(self, name: str) -> list[Tri]:
        """As a condition sees it: outputs and resets are X during the opening reset, and so is Z."""
        graph, opening = self._out.graph, self.pins[LIVE] ^ 1
        if output := self.outputs.get(name):
            rails = zip(output.one, output.unknown, output.floating, strict=True)
            return [(one, graph.any([unknown, floating, opening])) for one, unknown, floating in rails]
        width = next(port.width for port in self._environment.ports if port.name == name)
        hidden = opening if name in self._environment.resets else FALSE
        return [(self.pins[Pin("in", name, bit)], hidden) for bit in range(width)]

    def compared(self, name: str) -> int:
        return self.conditions.holds(compared(name))

    def register(self, following: list[int]) -> list[int]:
        """What these literals were in the machine's last step. It pauses with the machine."""
        stored = register(self._out, following)
        self._states += stored
        return stored

    def step_only_if(self, moves: int) -> None:
        out, graph = self._out, self._out.graph
        for q in self._states:
            out.update(q, graph.mux(moves, out.states[q].next, q))
        for handle in self._memories:
            memory = out.memories[handle]
            writes = tuple(
                write._replace(enable=[graph.and_(moves, bit) for bit in write.enable])
                for write in memory.writes
            )
            out.memories[handle] = memory._replace(writes=writes, clear=graph.and_(moves, memory.clear))


def register(out: Assembly, following: list[int]) -> list[int]:
    """What these literals were a step ago. It starts at 0."""
    stored = blank(out, len(following))
    store(out, stored, following)
    return stored


def blank(out: Assembly, width: int) -> list[int]:
    """A register whose next value is given later, with `store`."""
    bits = [out.state() for _ in range(width)]
    out.words.append(StateWord(bits, design=out.words[-1].design if out.words else 0))
    return bits


def store(out: Assembly, stored: list[int], following: list[int]) -> None:
    for q, literal in zip(stored, following, strict=True):
        out.update(q, literal)


def chosen(graph: Graph, condition: int, a: list[int], b: list[int]) -> list[int]:
    return [graph.mux(condition, p, q) for p, q in zip(a, b, strict=True)]


def out_of_reset(harness: Harness) -> int:
    """The opening reset is over, and no other is asserted."""
    released = [harness.pins[Pin("in", name)] ^ level for name, level in harness.environment.resets.items()]
    return harness.graph.all([harness.pins[LIVE], *released])


def assumes_of_outputs(environment: Environment) -> bool:
    """Whether a design can itself change which inputs are legal."""
    read = ports_read(environment.conditions, [ASSUMED]) if environment.conditions else set()
    return any(port.name in read for port in environment.ports if port.direction == "output")
