"""Settles a question with the cheapest method that can."""

import time
from typing import Literal, NamedTuple

from msgspec import Struct

from notb.circuit.questions import Question
from notb.circuit.simulation import Frame
from notb.circuit.stimulus import Stimulus
from notb.prove.abc import is_sequential, run_abc
from notb.prove.aiger import aiger, in_gates

Effort = Literal["quick", "thorough", "both"]
_QUICK_SHARE = 0.1


class _Method(NamedTuple):
    script: str
    share: float
    """The most that it may take of the time that is left."""
    sequential: bool | None = True
    """The kind of circuit that it is for, or None for both."""
    simplifies: bool = False


_QUICK = [
    _Method("scorr", 0.5, simplifies=True),
    _Method("orpos; pdr", 0.5),
    _Method("sim3 -R 100", 1),
    _Method("orpos; iprove", 1, sequential=False),
]
_THOROUGH = [
    _Method("scorr", 0.3, simplifies=True),
    _Method("orpos; reach -F 10000000 -B 1000000", 0.3),
    _Method("orpos; pdr", 1),
    _Method("&get; &cec -m", 1, sequential=False),
]


class Answer(Struct):
    """Only `never` is a proof. A run that is said to reach a target must be replayed to be believed."""

    status: Literal["never", "reached", "unknown", "crashed"]
    run: Stimulus | None = None


def settle(question: Question, seconds: float, effort: Effort = "both") -> Answer:
    """`seconds` is the limit for both efforts together."""
    question = in_gates(question)
    if not question.targets:
        return Answer("never")
    answer = Answer("unknown")
    if effort != "thorough":
        answer = _try(question, _QUICK, seconds * _QUICK_SHARE)
    if effort != "quick" and answer.status in ("unknown", "crashed"):
        answer = _try(question, _THOROUGH, seconds * (1 - _QUICK_SHARE))
    return answer


def _try(question: Question, methods: list[_Method], seconds: float) -> Answer:
    problem, pins = aiger(question), [pin for pin, _ in question.circuit.inputs]
    deadline, crashed = time.monotonic() + seconds, False
    for method in methods:
        if method.sequential not in (None, is_sequential(problem)):
            continue
        limit = method.share * (deadline - time.monotonic())
        reply = run_abc(problem, len(pins) + 1, method.script, limit, method.simplifies)
        if reply.status == "never":
            return Answer("never")
        if reply.status == "reached":
            choices: list[Frame] = [
                {pin: 1 for pin, digit in zip(pins, step, strict=False) if digit == "1"}
                for step in reply.steps
            ]
            return Answer("reached", Stimulus.chosen(question.environment, question.pace, choices))
        problem, crashed = reply.simplified or problem, crashed or reply.status == "crashed"
    return Answer("crashed" if crashed else "unknown")
