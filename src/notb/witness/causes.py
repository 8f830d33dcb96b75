"""The statements of a design that gave an output its value at the end of a witness."""

import re
from collections.abc import Collection, Iterator, Sequence

from notb.circuit.design import Design, Place
from notb.circuit.wordnodes import Op
from notb.results import Step, Witness
from notb.source.source import Source
from notb.witness.changes import Code, Line, code_of
from notb.witness.findings import Cause
from notb.witness.tracing import DynamicSlice

_ASSIGNMENT = re.compile(r"(?<![=!])=(?!=)|\+\+|--")
_HEADING = re.compile(r"\b(always\w*|input|output|inout)\b")
"""Where a port is placed, and a signal that several statements of a block drive."""
_GIVEN = (Op.CONSTANT, Op.INPUT)


def run_of(witness: Witness, side: int) -> list[Step]:
    """The inputs of design 0 or 1, up to the step of its value. Under open timing, each has its own."""
    if not (witness.lag or witness.channels):
        return witness.steps
    cycle = witness.cycle_of(side)
    for log in witness.channels:
        for place, transfer in enumerate(log.transfers[side]):
            if place == witness.word and witness.output in transfer.values:
                cycle = transfer.cycle
    steps = []
    for step in witness.steps[: 2 * cycle + 1]:  # a cycle is two steps, and the value is in the first
        own = {name: both[side] for name, both in step.outputs.items()}
        steps.append(Step(cycle=step.cycle, inputs=own | step.inputs, compared=step.compared))
    return steps


def cause_of(design: Design, source: Source, steps: Sequence[Step], output: str, clocks: list[str]) -> Cause:
    """In a worker."""
    trace, code = DynamicSlice(design, steps, clocks), code_of(source)
    trace.follow(design.outputs[output])
    giving = _lines(design, code, output, *trace.data_path(design.outputs[output]))
    return Cause(giving, _lines(design, code, output, trace.words, trace.arms) - giving)


def _lines(
    design: Design, code: Code, output: str, words: Collection[int], arms: Collection[Place]
) -> set[Line]:
    """Signals share their constants and inputs, so one that is no more counts only if it is the output."""
    drivers = {
        signal.place
        for signal in design.signals
        if signal.word in words
        and (signal.name == output or design.graph.nodes[signal.word].op not in _GIVEN)
    }
    return {line for place in {*arms, *drivers} for line in _statement(code, place)}


def _statement(code: Code, place: Place) -> Iterator[Line]:
    """An assignment up to its semicolon, or one line of a gate or a connection."""
    path, start = place
    if path is None or path not in code or not start:
        return
    if _ASSIGNMENT.search(code[path][start - 1]):
        for number in range(start, len(code[path]) + 1):
            yield path, number
            if ";" in code[path][number - 1]:
                return
    elif not _HEADING.search(code[path][start - 1]):
        yield path, start
