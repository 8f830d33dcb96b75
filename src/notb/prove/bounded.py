"""Bounded model checking, for the circuits whose memories are too large to give to ABC."""

from collections.abc import Iterator

from notb.circuit.graph import Graph
from notb.circuit.questions import Question
from notb.circuit.simulation import Frame
from notb.prove.deadline import Deadline
from notb.prove.satisfying import satisfy
from notb.prove.unrolling import TimeFrame


def shortest_runs(question: Question, deadline: Deadline) -> Iterator[list[Frame] | None]:
    """For each length from one step: a run that raises a target in its last step, or None if none does.

    Raises TimeoutError.
    """
    graph = Graph()
    frames = [TimeFrame.at_power_up(question.circuit, graph)]
    while True:
        deadline.check()
        model = satisfy(graph, graph.any(frames[-1].copy.many(question.targets)), deadline)
        if model is None:
            yield None
        else:
            yield [{pin: 1 for pin, leaf in frame.inputs.items() if leaf in model} for frame in frames]
        frames.append(frames[-1].following())
