"""Settles a question with the cheapest method that can."""

import time
from typing import Literal, NamedTuple

from notb.circuit.questions import Question
from notb.circuit.simulation import Frame, simulate
from notb.circuit.stimulus import Stimulus
from notb.prove import exhaustive
from notb.prove.abc import counts_of, run_abc
from notb.prove.aiger import aiger, in_gates
from notb.prove.verdicts import Proven, Refuted, Undecided, Verdict

Effort = Literal["quick", "thorough", "both"]
_QUICK_SHARE = 0.15
_LONGEST_RUN = 200_000
"""Steps. A longer counterexample is too much to replay and to store, so its pair stays undecided."""


class _Method(NamedTuple):
    script: str
    share: float
    """The most that it may take of the time that is left."""
    does: Literal["simplify", "prove", "refute", "both", "trace"] = "both"
    """A verdict of another kind is not believed. `trace` finds the run for a verdict that had none."""
    sequential: bool = True
    most_inputs: float = float("inf")


_MERGE = _Method("&get; &lcorr; &scorr; &put", 0.8, "simplify")
_VISIT_STATES = "orpos; &get; &trim -o; &era -m -c"
_TRACE = _Method("orpos; &get; &era -m", 0.7, "trace")
_PDR = "orpos; pdr -f -nc"
_QUICK = [
    _MERGE,
    _Method(f"{_VISIT_STATES} -S 10000", 0.3, "prove", most_inputs=7),
    _TRACE,
    _Method("scorr", 0.4, "simplify"),
    _Method("bmc3 -F 6 -C 1000", 0.3, "refute"),
    _Method(_PDR, 1),
    _Method("orpos; iprove", 1, sequential=False),
]
_THOROUGH = [
    _Method("bmc3 -F 8", 0.08, "refute"),
    _MERGE._replace(share=0.5),
    _Method(_VISIT_STATES, 0.4, "prove", most_inputs=8),
    _TRACE,
    _Method("scorr", 0.25, "simplify"),
    _Method("sim3 -R 2000", 0.08, "refute"),
    _Method("bmc3 -F 100", 0.08, "refute"),
    _Method("orpos; reach -F 10000000 -B 200000", 0.15),
    _Method(_PDR, 0.75),
    _Method("scorr -F 10", 1, "simplify"),
    _Method("orpos; &get; &cec -m", 0.6, sequential=False),
    _Method("orpos; iprove", 1, sequential=False),
]


def settle(question: Question, seconds: float, effort: Effort = "both") -> Verdict:
    """`seconds` is the limit for both efforts together."""
    verdict: Verdict = Undecided() if question.targets else Proven()
    problem = None
    for stage, share, methods in (("quick", _QUICK_SHARE, _QUICK), ("thorough", 1 - _QUICK_SHARE, _THOROUGH)):
        if effort in (stage, "both") and isinstance(verdict, Undecided):
            limit = share * seconds
            if exhaustive.affordable(question, limit / 20 if stage == "quick" else limit):
                verdict = _try_every_input(question, limit)
            else:
                problem = problem or aiger(in_gates(question))
                verdict = _try_methods(question, problem, methods, limit)
    return verdict


def _reached(question: Question, choices: list[Frame]) -> Verdict:
    return Refuted(Stimulus.chosen(question.environment, question.pace, choices))


def _reaches(question: Question, choices: list[Frame]) -> bool:
    run = simulate(question.circuit, choices, 1)
    return any(values[target] for values in run for target in question.targets)


def _try_every_input(question: Question, seconds: float) -> Verdict:
    try:
        found = exhaustive.search(question, time.monotonic() + seconds)
    except TimeoutError:
        return Undecided()
    return Proven() if found is None else _reached(question, [found])


def _try_methods(question: Question, problem: bytes, methods: list[_Method], seconds: float) -> Verdict:
    if not counts_of(problem).outputs:  # every target folded to 0
        return Proven()
    pins = [pin for pin, _ in question.circuit.inputs]
    deadline, seen = time.monotonic() + seconds, set()
    for method in methods:
        inputs, states, _ = counts_of(problem)
        limit = method.share * (deadline - time.monotonic())
        fits = method.sequential == bool(states) and len(pins) <= method.most_inputs
        if limit <= 0 or not fits or (method.does == "trace" and "reached" not in seen):
            continue
        reply = run_abc(problem, inputs, method.script, limit, method.does == "simplify")
        if reply.status == "never" and method.does not in ("refute", "trace"):
            return Proven()
        if 0 < len(reply.steps) <= _LONGEST_RUN and method.does != "prove":
            digits = [zip(pins, step, strict=False) for step in reply.steps]
            choices: list[Frame] = [{pin: 1 for pin, digit in step if digit == "1"} for step in digits]
            if method.does != "trace" or _reaches(question, choices):  # &era's traces are sometimes wrong
                return _reached(question, choices)
        problem = reply.simplified or problem
        seen.add(reply.status)
    return Undecided(crashed="crashed" in seen)
