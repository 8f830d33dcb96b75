"""Which registers need no unknown rail, because power-up or the opening reset settles them for good."""

from collections import defaultdict
from typing import NamedTuple

from notb.circuit.environment import Environment
from notb.circuit.graph import LEAF, SUM, Graph
from notb.circuit.netlist import Netlist
from notb.circuit.roles import forced


class Settled(NamedTuple):
    initial: int
    late: bool
    """It is X until its first clock edge. Only registers that the reset leaves alone can notice."""


def settled_registers(design: Netlist, environment: Environment) -> dict[int, Settled]:
    graph = design.graph
    levels = {design.inputs[name][0]: level for name, level in environment.resets.items()}
    clocks = {design.inputs[clock.port][clock.bit] for clock in environment.clocks}
    reset = forced(design, levels) if levels else {}
    settled, unforced = {}, set()
    for register in design.registers:
        value, late = reset.get(register.q, (None, False))
        if value is None or (late and register.clock & ~1 not in clocks):
            value = None
            unforced.add(register.q)
        if register.initial is not None:
            settled[register.q] = Settled(register.initial, False)
        elif value is not None:
            settled[register.q] = Settled(value, late)

    given = {lit for group in (design.inputs, design.driven) for word in group.values() for lit in word}
    readers = _readers(graph)
    for register in design.registers:
        for operand in register.operands:
            readers[operand >> 1].append(register.q >> 1)
    sources = {2 * node for node in range(1, len(graph)) if graph.select[node] == LEAF} - given - set(settled)
    sources |= unforced & _spread({q for q, state in settled.items() if state.late}, readers)
    tainted = _spread(sources, readers)
    return {q: state for q, state in settled.items() if q not in tainted}


def _readers(graph: Graph) -> dict[int, list[int]]:
    readers: dict[int, list[int]] = defaultdict(list)
    for node, (s, a, b) in enumerate(zip(graph.select, graph.high, graph.low, strict=True)):
        if s >= 0:
            for operand in (s, a, b):
                readers[operand >> 1].append(node)
        elif s == SUM:
            for operand in (*graph.sums[a][b], 2 * (node - 1) if b else 0):
                readers[operand >> 1].append(node)
    return readers


def _spread(literals: set[int], readers: dict[int, list[int]]) -> set[int]:
    reached = {literal >> 1 for literal in literals}
    stack = list(reached)
    while stack:
        fresh = set(readers.get(stack.pop(), ())) - reached
        reached |= fresh
        stack += fresh
    return {2 * node for node in reached}
