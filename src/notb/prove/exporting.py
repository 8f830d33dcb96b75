"""A question as a file that another model checker can read."""

from collections.abc import Callable

from notb.circuit.machine import Assembly
from notb.circuit.questions import Question
from notb.prove.backends.aiger import aiger
from notb.prove.btor2 import btor2
from notb.prove.gates import in_gates


def as_aiger(question: Question) -> bytes:
    """Binary, with names for its inputs. Its one output is high when any target is."""
    circuit, targets = in_gates(question)
    names = [f"i{at} {pin.label}\n" for at, (pin, _) in enumerate(circuit.inputs)]
    return aiger(circuit, [circuit.graph.any(targets)]) + "".join(names).encode()


def as_btor2(question: Question) -> bytes:
    return btor2(question).encode()


FORMATS: dict[str, Callable[[Question], bytes]] = {".aig": as_aiger, ".btor2": as_btor2, ".btor": as_btor2}
"""By a file's suffix."""


def any_of(questions: list[Question]) -> Question:
    """One that has the targets of all."""
    out = Assembly()
    targets = [
        target for each in questions for target in out.include(each.circuit, out.pin).many(each.targets)
    ]
    return Question.about(out, targets, questions[0].environment, questions[0].pace)
