"""Can one literal of a graph be high? The back ends take turns at it."""

from contextlib import suppress

from notb.circuit.graph import FALSE, Graph
from notb.prove.algebra import Algebra
from notb.prove.backends import Backend, Model, abc, bitwuzla
from notb.prove.deadline import Deadline

_SHORTEST_TURN = 1.5
"""Seconds. Each turn starts from nothing."""


def satisfy(graph: Graph, goal: int, deadline: Deadline) -> Model | None:
    """As a `Backend`."""
    simpler, leaves = Graph(), {}
    for leaf in sorted(graph.support([goal])):
        leaves[leaf] = simpler.leaf()
    copy = Algebra(graph, simpler, leaves.__getitem__, [goal])
    model = _take_turns(simpler, copy(goal), deadline)
    return None if model is None else {leaf for leaf, new in leaves.items() if new in model}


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
