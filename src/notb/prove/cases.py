"""Splits logic into cases at the signals that steer its words, so that each case is plain arithmetic."""

from collections import Counter
from collections.abc import Sequence

from notb.circuit.copier import cofactor
from notb.circuit.graph import FALSE, OPERATION, TRUE, Graph, Operation

_STEERED = 6
"""A signal that selects so many bits is worth a case for each of its values."""
_FEW_LEAVES = 4
MOST_SPLITS = 4


def steering(graph: Graph, bits: Sequence[int]) -> int | None:
    """The signal that selects most of these bits, if it selects many or all. An AND has two such signals."""
    gates = [bit >> 1 for bit in bits if graph.select[bit >> 1] >= 0]
    counts = Counter(graph.select[node] & ~1 for node in gates)
    counts.update(graph.high[node] & ~1 for node in gates if graph.low[node] == FALSE)
    data = {bit & ~1 for bit in bits}
    best = max(counts, key=lambda signal: (counts[signal], signal not in data), default=None)
    return best if best and counts[best] >= min(_STEERED, len(gates)) else None


def simplest(graph: Graph, signal: int) -> int:
    """One of its leaves if it has few, since that also decides other logic which means the same."""
    leaves = graph.support([signal])
    return min(leaves) if 0 < len(leaves) <= _FEW_LEAVES else signal


def given(graph: Graph, signal: int, value: int, roots: Sequence[int]) -> list[int]:
    """Literals that equal the roots while the signal has that value."""
    rewrite = cofactor(graph, {signal: value})
    rewrite.many(graph.operands(signal >> 1))  # if it is a bit of a sum, the other bits need them
    return rewrite.many(roots)


def operations_in(graph: Graph, root: int) -> list[Operation]:
    first_bits = [
        node for node in graph.cone([root]) if graph.select[node] == OPERATION and not graph.low[node]
    ]
    return [graph.operations[graph.high[node]] for node in first_bits]


def unshared(graph: Graph, root: int, splits: int = MOST_SPLITS) -> int:
    """An equal literal, in which a multiplier or divider that takes turns has a copy for each turn.

    `(s ? a : c) * (s ? b : d)` then has the same products as `s ? a * b : c * d`.
    """
    operations = operations_in(graph, root) if splits and len(graph.operations) > 1 else []
    signal = steering(graph, [bit for each in operations for word in each.operands for bit in word])
    if signal is None or len(operations) < 2:
        return root
    signal = simplest(graph, signal)
    high, low = (
        unshared(graph, given(graph, signal, value, [root])[0], splits - 1) for value in (TRUE, FALSE)
    )
    return graph.mux(signal, high, low)
