"""The user's conditions, where the designs' declarations of a port give them more than one meaning."""

from collections.abc import Sequence

from msgspec import structs

from notb.circuit.copier import Copier
from notb.circuit.graph import FALSE, Graph
from notb.circuit.netlist import Netlist

_AMBIGUOUS = (
    "the designs declare a port differently, so a condition holds if it does as any of them declares it"
)


def in_any_meaning(meanings: Sequence[Netlist]) -> Netlist:
    """Each condition holds wherever one of its meanings does, so no design's declaration narrows a proof.

    A meaning that reads X, as a select out of range does, would always hold. It counts only if all do.
    """
    meanings = [each for each in meanings if not _reads_x(each)] or meanings
    first = meanings[0]
    if all(each.shape() == first.shape() for each in meanings):
        return first
    graph = Graph()
    inputs = {name: [graph.leaf() for _ in bits] for name, bits in first.inputs.items()}
    four_state = graph.leaf()
    holds = dict.fromkeys(first.outputs, FALSE)
    for each in meanings:
        leaves = {each.four_state: four_state}
        for name, bits in each.inputs.items():
            leaves |= zip(bits, inputs[name], strict=True)
        copy = _copier(each, graph, leaves)
        holds = {name: graph.or_(before, copy(each.outputs[name][0])) for name, before in holds.items()}
    outputs = {name: [literal] for name, literal in holds.items()}
    return structs.replace(
        first,
        graph=graph,
        inputs=inputs,
        outputs=outputs,
        four_state=four_state,
        design=None,
        notes=[_AMBIGUOUS],
    )


def _copier(conditions: Netlist, graph: Graph, leaves: dict[int, int]) -> Copier:
    """Each leaf that stands for X gets a new one."""
    return Copier(conditions.graph, graph, lambda leaf: leaves.get(leaf) or graph.leaf())


def _reads_x(conditions: Netlist) -> bool:
    given = {conditions.four_state}.union(*conditions.inputs.values())
    return not conditions.graph.support(bits[0] for bits in conditions.outputs.values()) <= given
