"""A question as the AND gates that ABC reads."""

from collections.abc import Callable

from notb.circuit import words
from notb.circuit.copier import Copier
from notb.circuit.graph import FALSE, Graph
from notb.circuit.machine import Circuit, State
from notb.circuit.questions import Question
from notb.circuit.simulation import simulate
from notb.circuit.stimulus import random_choices
from notb.circuit.sums import Flattener, has_nested_sums

_LANES, _STEPS = 256, 24


class _Adders(Copier):
    """Builds sums from full adders.

    Terms are taken in the order of their simulated values. Two sums of the same signals then get the same
    adders, whatever the signals are called and however they were computed.
    """

    def __init__(self, question: Question, target: Graph, leaves: dict[int, int]) -> None:
        super().__init__(question.circuit.graph, target, leaves.__getitem__)
        wide = [column for columns in self.source.sums for column in columns if len(column) > 2]
        self._keys = {term: 0 for column in wide for term in column}
        if self._keys:
            steps = _STEPS + 2 * question.environment.reset_cycles if question.circuit.states else 1
            choices = random_choices(question.environment, steps, _LANES)
            for step, values in enumerate(simulate(question.circuit, choices, _LANES)):
                if 2 * step >= steps - 1:  # power-up values may differ where all later ones agree
                    self._keys = {term: hash((key, values[term])) for term, key in self._keys.items()}

    def _add(self, index: int, columns: list[list[int]]) -> list[int]:
        ordered = [
            [new for _, new in sorted(zip(old, column, strict=True), key=lambda t: self._keys.get(t[0], 0))]
            for old, column in zip(self.source.sums[index], columns, strict=True)
        ]
        return words.compress(ordered, self.target.and_, self.target.or_, self.target.xor)


def in_gates(question: Question) -> Question:
    """With no sums, and with every state bit starting at 0."""
    if has_nested_sums(question.circuit.graph):
        question = _rebuilt(question, _flattener)
    return _rebuilt(question, _Adders)


def _flattener(question: Question, target: Graph, leaves: dict[int, int]) -> Copier:
    roots = [*(state.next for state in question.circuit.states), *question.targets]
    return Flattener(question.circuit.graph, target, leaves.__getitem__, roots)


def _rebuilt(question: Question, copier: Callable[[Question, Graph, dict[int, int]], Copier]) -> Question:
    circuit, graph = question.circuit, Graph()
    leaves = {literal: graph.leaf() for _, literal in circuit.inputs}
    leaves |= {state.q: graph.leaf() ^ state.initial for state in circuit.states}
    copy = copier(question, graph, leaves)
    following = copy.many(state.next for state in circuit.states)
    states = [
        State(leaves[state.q] ^ state.initial, literal ^ state.initial, FALSE)
        for state, literal in zip(circuit.states, following, strict=True)
    ]
    inputs = [(pin, leaves[literal]) for pin, literal in circuit.inputs]
    targets = [target for target in dict.fromkeys(copy.many(question.targets)) if target != FALSE]
    return Question(question.environment, question.pace, Circuit(graph, inputs, states), targets)


def aiger(question: Question) -> bytes:
    """Binary AIGER of a question in gates, with an output per target. A spare input comes last."""
    circuit, graph = question.circuit, question.circuit.graph
    leaves = [*(literal for _, literal in circuit.inputs), -2, *(state.q for state in circuit.states)]
    new = {0: 0} | {leaf >> 1: 2 * index for index, leaf in enumerate(leaves, 1)}
    body = bytearray()
    top = 2 * len(leaves)

    def gate(a: int, b: int) -> int:
        nonlocal top
        top += 2
        for delta in (top - max(a, b), abs(a - b)):
            while delta > 127:
                body.append(delta & 127 | 128)
                delta >>= 7
            body.append(delta)
        return top

    roots = [*(state.next for state in circuit.states), *question.targets]
    for node in graph.cone(roots, new):
        s, a, b = (
            new[lit >> 1] ^ (lit & 1) for lit in (graph.select[node], graph.high[node], graph.low[node])
        )
        new[node] = gate(gate(s, a) ^ 1, gate(s ^ 1, b) ^ 1) ^ 1 if b else gate(s, a)
    counts = (
        top // 2,
        len(circuit.inputs) + 1,
        len(circuit.states),
        len(question.targets),
        top // 2 - len(leaves),
    )
    lines = ["aig " + " ".join(map(str, counts)), *(str(new[lit >> 1] ^ (lit & 1)) for lit in roots)]
    return "\n".join(lines).encode() + b"\n" + body
