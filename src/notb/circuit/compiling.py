"""One step of a circuit as a Python function, for runs of many thousand steps.

Its source is made of node numbers alone: no name from a design is in it.
"""

from collections.abc import Callable, Mapping
from typing import Any

from notb.circuit import words
from notb.circuit.environment import Pin
from notb.circuit.graph import SUM
from notb.circuit.machine import Circuit

Step = Callable[[list[int], Mapping[Pin, int]], list[int]]


def compiled_step(circuit: Circuit, mask: int) -> Step:
    """From the value of every literal in one step, and the next inputs, to the values in the next."""
    graph = circuit.graph
    lines = ["def step(before, frame):", "v0 = 0; v1 = mask"]

    def define(literal: int, expression: str) -> None:
        lines.append(f"v{literal} = {expression}; v{literal + 1} = v{literal} ^ mask")

    def gate(symbol: str) -> words.Gate:
        def scratch(p: int, q: int) -> int:
            name = 2 * len(graph) + len(lines)
            lines.append(f"v{name} = v{p} {symbol} v{q}")
            return name

        return scratch

    leaves = {q: f"before[{following}]" for q, following, _ in circuit.states}
    leaves |= {leaf: f"frame.get(pins[{index}], 0)" for index, (_, leaf) in enumerate(circuit.inputs)}
    for node in range(1, len(graph)):
        s, a, b = graph.select[node], graph.high[node], graph.low[node]
        if s >= 0:
            define(2 * node, f"v{s} & v{a}" + f" | v{s ^ 1} & v{b}" * bool(b))
        elif s != SUM:
            define(2 * node, leaves.get(2 * node, "0"))
        elif b == 0:
            for bit, name in enumerate(words.compress(graph.sums[a], gate("&"), gate("|"), gate("^"))):
                define(2 * (node + bit), f"v{name}")
    lines.append(f"return [{', '.join(f'v{literal}' for literal in range(2 * len(graph)))}]")
    scope: dict[str, Any] = {"mask": mask, "pins": [pin for pin, _ in circuit.inputs]}
    exec("\n ".join(lines), scope)
    step: Step = scope["step"]
    return step
