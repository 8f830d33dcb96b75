"""Can one literal of a graph be high? The back ends take turns at it."""

from collections.abc import Sequence
from contextlib import suppress

from notb.circuit.graph import FALSE, Graph
from notb.prove.algebra import Algebra
from notb.prove.backends import Backend, Model, abc, bitwuzla
from notb.prove.cases import operations_in, unshared
from notb.prove.deadline import Deadline

_SHORTEST_TURN = 1.5
"""Seconds. Each turn starts from nothing."""


def satisfy(graph: Graph, goal: int, deadline: Deadline) -> Model | None:
    """As a `Backend`."""
    leaves = sorted(graph.support([goal]))
    own = range(2, 2 * len(leaves) + 1, 2)  # the leaves' literals in any graph from `_merged`
    whole = _merged(graph, goal, leaves)
    if (in_cases := unshared(*whole)) != whole[1]:  # kept only if it leaves fewer products and divisions
        whole = min(whole, _merged(whole[0], in_cases, own), key=lambda each: len(operations_in(*each)))
    model = _take_turns(*whole, deadline)
    return None if model is None else {leaf for leaf, new in zip(leaves, own, strict=True) if new in model}


def _merged(graph: Graph, goal: int, leaves: Sequence[int]) -> tuple[Graph, int]:
    """In a new graph that starts with the leaves, and in which equal polynomials are one word."""
    simpler = Graph()
    copies = {leaf: simpler.leaf() for leaf in leaves}
    return simpler, Algebra(graph, simpler, copies.__getitem__, [goal])(goal)


def _take_turns(graph: Graph, goal: int, deadline: Deadline) -> Model | None:
    if goal == FALSE:
        return None
    # ABC ends most of these questions at once. Bitwuzla can look past a multiplier, and has more stamina.
    first: Backend = bitwuzla.satisfy if graph.operations else abc.satisfy
    second: Backend = abc.satisfy if graph.operations else bitwuzla.satisfy
    for backend, share in ((first, 0.2), (second, 0.5), (first, 1)):
        deadline.check()
        with suppress(TimeoutError):
            return backend(graph, goal, max(share * deadline.left, min(_SHORTEST_TURN, deadline.left)))
    raise TimeoutError
