"""Takes the arithmetic that two designs share out of a question. Only a proof of what is left counts."""

from collections.abc import Iterable

from msgspec import structs

from notb.circuit.copier import Copier, cofactor
from notb.circuit.environment import Pin
from notb.circuit.graph import TRUE, Operation
from notb.circuit.machine import Assembly
from notb.circuit.questions import Harness, Question
from notb.results import Port


class _Cut(Copier):
    """Gives each product or division a free value. Equal ones are one node, and so get the same."""

    def __init__(self, out: Assembly) -> None:
        super().__init__(out.graph, out.graph, lambda leaf: leaf)
        self._out = out
        self.ports: list[Port] = []

    def _operate(self, index: int, operation: Operation) -> list[int]:
        if operation.kind == "read":
            return super()._operate(index, operation)
        self.ports.append(Port(f"cut {index}", "input", operation.width))
        return [self._out.pin(Pin("in", f"cut {index}", bit)) for bit in range(operation.width)]


def without_arithmetic(harness: Harness, targets: list[int], offers: list[int]) -> Question:
    """It changes the harness. While all the `offers` are high, both designs must have the same words.

    That case gets logic of its own, in which a product of those words is one node for both designs.
    """
    out, graph = harness.out, harness.graph
    if all(operation.kind == "read" for operation in graph.operations):
        return harness.ask(targets)
    offered, given, cut = graph.all(offers), cofactor(graph, dict.fromkeys(offers, TRUE)), _Cut(out)

    def rewritten(literals: Iterable[int]) -> list[int]:
        literals = list(literals)
        return cut.many(
            graph.mux(offered, *both) for both in zip(given.many(literals), literals, strict=True)
        )

    states = list(out.states.values())
    for state, following in zip(states, rewritten(state.next for state in states), strict=True):
        out.update(state.q, following)
    out.memories = {handle: memory.copied(handle, rewritten) for handle, memory in out.memories.items()}
    targets = rewritten(targets)
    environment = structs.replace(harness.environment, ports=harness.environment.ports + cut.ports)
    return Question.about(out, targets, environment, harness.pace)
