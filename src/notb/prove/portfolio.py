"""Settles a question with the cheapest method that can."""

from contextlib import suppress
from typing import Literal

from notb.circuit.questions import Question
from notb.prove import methods
from notb.prove.deadline import Deadline
from notb.prove.methods import Abc, Attempt, Method, Relations
from notb.prove.verdicts import Proven, Undecided, Verdict

Effort = Literal["quick", "thorough", "both"]
Plan = list[tuple[Method, float]]
"""Methods in turn, each with the most that it may take of the time that is left."""

_QUICK_SHARE = 0.15
_MERGE = Abc("&get; &lcorr; &scorr; &put", "simplify")
_VISIT_STATES = "orpos; &get; &trim -o; &era -m -c"
_TRACE = Abc("orpos; &get; &era -m", "trace")
_PDR = Abc("orpos; pdr -f -nc")
_SAT = Abc("orpos; iprove", sequential=False)

QUICK: Plan = [
    (methods.every_input, 0.05),
    (_MERGE, 0.5),
    (Abc(f"{_VISIT_STATES} -S 10000", "prove", most_inputs=7), 0.1),
    (Abc("scorr", "simplify"), 0.1),
    (Abc("bmc3 -F 6 -C 1000", "refute"), 0.1),
    (_PDR, 0.05),
    (methods.long_runs, 0.1),
    (Relations(), 0.7),
    (_TRACE, 0.5),
    (methods.unroll, 0.3),
    (_PDR, 1),
    (_SAT, 1),
]
THOROUGH: Plan = [
    (methods.every_input, 1),
    (methods.long_runs, 0.1),
    (Abc("bmc3 -F 8", "refute"), 0.05),
    (_MERGE, 0.5),
    (Relations(), 0.3),
    (Relations(broad=True), 0.3),
    (Abc(_VISIT_STATES, "prove", most_inputs=8), 0.3),
    (_TRACE, 0.7),
    (Abc("scorr", "simplify"), 0.25),
    (methods.unroll, 0.15),
    (methods.expand_memories, 1),
    (Abc("bmc3 -F 100", "refute"), 0.1),
    (Abc("orpos; reach -F 10000000 -B 200000"), 0.15),
    (_PDR, 0.5),
    (methods.assume_relations, 1),
    (_PDR, 0.6),
    (Abc("scorr -F 10", "simplify"), 1),
    (Abc("orpos; &get; &cec -m", sequential=False), 0.6),
    (_SAT, 1),
]


def settle(question: Question, seconds: float, effort: Effort = "both") -> Verdict:
    """`seconds` is the limit for both efforts together."""
    verdict: Verdict = Undecided() if question.targets else Proven()
    attempt = Attempt(question)
    for stage, share, plan in (("quick", _QUICK_SHARE, QUICK), ("thorough", 1 - _QUICK_SHARE, THOROUGH)):
        if effort in (stage, "both") and isinstance(verdict, Undecided):
            verdict = follow(plan, attempt, share * seconds)
    return verdict


def follow(plan: Plan, attempt: Attempt, seconds: float) -> Verdict:
    deadline = Deadline(seconds)
    for method, share in plan:
        with suppress(TimeoutError):
            deadline.check()
            verdict = method(attempt, share * deadline.left)
            if not isinstance(verdict, Undecided):
                return verdict
    return Undecided(crashed=attempt.crashed)
