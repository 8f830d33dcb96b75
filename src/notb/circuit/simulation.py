"""Bit-parallel simulation: each bit of a Python integer is one run, called a lane."""

import operator
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from notb.circuit import words
from notb.circuit.compiling import compiled_step
from notb.circuit.environment import Pin
from notb.circuit.graph import SUM, Columns, Graph
from notb.circuit.machine import Circuit

Frame = Mapping[Pin, int]
"""The lanes in which each pin is high during one step. A pin that is absent is low."""
_LONG_RUN = 300
"""Steps after which it pays to compile."""
_MOST_COMPILED = 50_000


class Evaluator:
    def __init__(self, graph: Graph, lanes: int) -> None:
        self.mask = (1 << lanes) - 1
        self.values = [0, self.mask] * len(graph)
        self._stages: list[tuple[list[tuple[int, int, int, int]], int, Columns]] = []
        gates: list[tuple[int, int, int, int]] = []
        for node, (s, a, b) in enumerate(zip(graph.select, graph.high, graph.low, strict=True)):
            if s >= 0:
                gates.append((2 * node, s, a, b))
            elif s == SUM and b == 0:
                self._stages.append((gates, 2 * node, graph.sums[a]))
                gates = []
        self._stages.append((gates, 0, ()))

    def run(self, leaves: Iterable[tuple[int, int]]) -> list[int]:
        """The value of every literal. The next run overwrites the list."""
        values, mask = self.values, self.mask
        for leaf, value in leaves:
            values[leaf] = value
            values[leaf + 1] = value ^ mask
        for gates, first, columns in self._stages:
            for out, s, a, b in gates:
                value = values[s] & values[a] | values[s ^ 1] & values[b] if b else values[s] & values[a]
                values[out] = value
                values[out + 1] = value ^ mask
            terms = [[values[term] for term in column] for column in columns]
            for bit, value in enumerate(words.compress(terms, operator.and_, operator.or_, operator.xor)):
                values[first + 2 * bit] = value
                values[first + 2 * bit + 1] = value ^ mask
        return values


def simulate(circuit: Circuit, frames: Iterable[Frame], lanes: int) -> Iterator[list[int]]:
    """The value of every literal in each step from power-up. The next step may overwrite the list."""
    evaluator, frames = Evaluator(circuit.graph, lanes), iter(frames)
    leaves = [(state.q, evaluator.mask * state.initial) for state in circuit.states]
    for frame in islice(frames, _LONG_RUN if circuit.graph.size < _MOST_COMPILED else None):
        leaves += [(literal, frame.get(pin, 0)) for pin, literal in circuit.inputs]
        values = evaluator.run(leaves)
        leaves = [(q, values[following]) for q, following, _ in circuit.states]
        yield values
    step = None
    for frame in frames:
        step = step or compiled_step(circuit, evaluator.mask)
        values = step(values, frame)
        yield values
