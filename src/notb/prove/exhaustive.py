"""Tries every input of a combinational question. A small divider yields to this, and not to SAT."""

from notb.circuit.questions import Question
from notb.circuit.simulation import Evaluator, Frame
from notb.prove.deadline import Deadline

_AT_ONCE = 16
"""Inputs that vary across the lanes of one evaluation."""
_GATES_PER_SECOND = 300_000
_MOST_BITS = 1 << 30


def affordable(question: Question, seconds: float) -> bool:
    circuit = question.circuit
    rounds = 1 << max(0, len(circuit.inputs) - _AT_ONCE)
    fits = circuit.graph.size << min(len(circuit.inputs), _AT_ONCE) < _MOST_BITS
    return (
        not (circuit.states or circuit.memories)
        and fits
        and rounds * circuit.graph.size < seconds * _GATES_PER_SECOND
    )


def search(question: Question, deadline: Deadline) -> Frame | None:
    """Inputs that reach a target, or None if there are none. Raises TimeoutError."""
    inputs = question.circuit.inputs
    inner = min(len(inputs), _AT_ONCE)
    evaluator = Evaluator(question.circuit.graph, 1 << inner)
    patterns = [evaluator.mask // ((1 << (1 << bit)) + 1) << (1 << bit) for bit in range(inner)]
    for outer in range(1 << (len(inputs) - inner)):
        deadline.check()
        levels = patterns + [evaluator.mask * (outer >> bit & 1) for bit in range(len(inputs) - inner)]
        values = evaluator.run(zip((leaf for _, leaf in inputs), levels, strict=True))
        if lanes := max(values[target] for target in question.targets):
            return {pin: 1 for pin, leaf in inputs if values[leaf] >> (lanes.bit_length() - 1) & 1}
    return None
