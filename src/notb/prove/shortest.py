"""The shortest run that raises a target, by bounded model checking. Only witnesses rest on it."""

from typing import NamedTuple

from notb.circuit.questions import Question
from notb.circuit.simulation import Frame
from notb.prove.backends.abc import counts_of, run_abc
from notb.prove.methods import Attempt


class BoundedSearch(NamedTuple):
    run: list[Frame]
    """Empty if none was found. It must be replayed to be believed."""
    complete: bool
    """No shorter run raises a target or, with no run, none within the bound."""


def shortest_within(question: Question, steps: int, seconds: float) -> BoundedSearch | None:
    """None for a question that ABC cannot unroll: one with no state, or with large memories."""
    problem = Attempt(question).problem
    inputs, states, outputs = counts_of(problem.aiger)
    if not (states and outputs and problem.exact):
        return None
    reply = run_abc(problem.aiger, inputs, f"orpos; bmc3 -F {steps}", seconds)
    run: list[Frame] = [
        {pin: 1 for pin, digit in zip(problem.pins, step, strict=False) if digit == "1"}
        for step in reply.steps
    ]
    return BoundedSearch(run, bool(run) or reply.status == "never" or reply.safe_steps >= steps)
