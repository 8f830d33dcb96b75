"""Many steps from the one that a solver found, so that an induction learns much from each call.

These are values for the leaves of an `InductionStep`. Only lanes that meet its assumptions may be used.
"""

import random

from notb.circuit.copier import Copier
from notb.circuit.graph import LEAF, Graph
from notb.circuit.native import ALL, LANES
from notb.circuit.simulation import Evaluator
from notb.prove.backends import Model
from notb.prove.samples import Column, Samples, by_value
from notb.prove.step import InductionStep


def around(step: InductionStep, model: Model, rng: random.Random) -> dict[int, Column]:
    """The model in lane 0. In the other lanes, what it does not depend on is random."""
    needed, optional = _needed_leaves(step.graph, step.broken, model)
    values = {}
    for leaf in _leaves(step.graph):
        changed = 0 if leaf in needed else rng.getrandbits(LANES) & ~1
        # Leaves that may each change alone may not all at once, so fewer do in the lower lanes.
        for lanes in (32, 32, 16, 16) if leaf in optional else ():
            changed &= rng.getrandbits(lanes) | ALL << lanes
        values[leaf] = ALL * (leaf in model) ^ changed
    return values


def crossed(
    step: InductionStep, model: Model, samples: Samples, counters: set[int], lanes: int
) -> dict[int, Column]:
    """The latest samples, but with the model's inputs and counters.

    The solver has wound the counters to where something happens. It then happens in every other state too,
    which a simulation would take a whole period to show.
    """
    every, first = (1 << lanes) - 1, samples.count - lanes
    values = {leaf: every * (leaf in model) for leaf in _leaves(step.graph)}
    values |= {leaf: samples.columns[q] >> first for q, leaf in step.leaves.items() if q not in counters}
    for group, rows, choice in step.tables:
        parts = by_value([samples.columns[q] >> first for q in group], every, lanes) or {}
        for weight, leaf in enumerate(choice):
            values[leaf] = sum(parts.get(value, 0) for row, value in enumerate(rows) if row >> weight & 1)
    return values


def _leaves(graph: Graph) -> list[int]:
    return [2 * node for node in range(1, len(graph)) if graph.select[node] == LEAF]


def _needed_leaves(graph: Graph, goal: int, model: Model) -> tuple[set[int], set[int]]:
    """Of the leaves that a goal reads: those whose change alone would spoil the model, and the rest."""
    cone = Graph()
    leaves = {leaf: cone.leaf() for leaf in sorted(graph.support([goal]))}
    root = Copier(graph, cone, leaves.__getitem__)(goal)
    evaluator = Evaluator(cone, len(leaves))
    flipped = [
        (new, evaluator.mask * (old in model) ^ 1 << at) for at, (old, new) in enumerate(leaves.items())
    ]
    kept = evaluator.run(flipped)[root]
    needed = {leaf for at, leaf in enumerate(leaves) if not kept >> at & 1}
    return needed, leaves.keys() - needed
