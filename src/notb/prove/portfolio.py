"""Settles a question with the cheapest method that can."""

from typing import Literal

from msgspec import Struct

from notb.circuit.questions import Question
from notb.circuit.simulation import Frame
from notb.circuit.stimulus import Stimulus
from notb.prove.abc import run_abc
from notb.prove.aiger import aiger, in_gates

Effort = Literal["quick", "thorough", "both"]
QUICK_SHARE = 0.1

_SEQUENTIAL = [("quick", 0.1, "orpos; scorr; pdr"), ("thorough", 0.9, "orpos; dprove")]
_COMBINATIONAL = [
    ("quick", 0.1, "orpos; &get; &fraig -x; &put; bmc3 -F 1"),
    ("thorough", 0.9, "orpos; dprove"),
]


class Answer(Struct):
    """Only `never` is a proof. A run that is said to reach a target must be replayed before it is believed."""

    status: Literal["never", "reached", "unknown", "crashed"]
    run: Stimulus | None = None


def settle(question: Question, seconds: float, effort: Effort = "both") -> Answer:
    """`seconds` is the limit for both efforts together."""
    question = in_gates(question)
    if not question.targets:
        return Answer("never")
    problem, pins = aiger(question), [pin for pin, _ in question.circuit.inputs]
    for stage, share, script in _SEQUENTIAL if question.circuit.states else _COMBINATIONAL:
        if effort not in (stage, "both"):
            continue
        reply = run_abc(problem, len(pins) + 1, script, seconds * share)
        if reply.status == "never":
            return Answer("never")
        if reply.status == "reached":
            choices: list[Frame] = [
                {pin: 1 for pin, digit in zip(pins, step, strict=False) if digit == "1"}
                for step in reply.steps
            ]
            return Answer("reached", Stimulus.chosen(question.environment, question.pace, choices))
    return Answer("unknown")
