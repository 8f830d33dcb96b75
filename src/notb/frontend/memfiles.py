"""`$readmemh` and `$readmemb`, as section 21.4 of IEEE 1800 has them."""

import re
from collections.abc import Iterator
from typing import Any

from notb.circuit.wordnodes import LOW
from notb.frontend.constants import from_digits
from notb.frontend.faults import Unmodelled
from notb.frontend.process import Process, Reference
from notb.frontend.references import reference_to

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.S)
_TOKEN = re.compile(r"@?[^\s@]+|@")
_ADDRESS = re.compile(r"@[0-9a-f][0-9a-f_]*")
_WORDS = {1: re.compile("[01xz?][01xz?_]*"), 4: re.compile("[0-9a-fxz?][0-9a-fxz?_]*")}
"""By the number of bits in a digit."""


def load_memory(process: Process, call: Any) -> int:
    graph, task = process.graph, call.subroutineName
    name, text = _file(process, call)
    memory = reference_to(process, call.arguments[1].left)
    if not memory.dimensions or not memory.variable.word_type.isIntegral:
        raise Unmodelled(f"{task} into this is not modelled")
    indices = memory.dimensions[0].indices
    bounds = [graph.value(process.evaluate(each), each.type.isSigned) for each in call.arguments[2:]]
    first = bounds[0] if bounds else min(indices)
    last = bounds[1] if len(bounds) > 1 else max(indices)
    if first is None or last is None or first not in indices or last not in indices:
        raise Unmodelled(f"{task} has an address that is not a constant within its memory")
    rows = range(first, last + 1) if first <= last else range(first, last - 1, -1)
    place, targets = process.draft.place(call), _targets(process, memory, rows)
    for token in _TOKEN.findall(_COMMENT.sub(" ", text).lower()):
        if _ADDRESS.fullmatch(token):
            if (row := int(token[1:].replace("_", ""), 16)) not in rows:
                raise Unmodelled(f"{name} has an address outside the range that {task} loads")
            targets = _targets(process, memory, rows[rows.index(row) :])
        elif (digits := _digits(token, 4 if task == "$readmemh" else 1, memory.width)) is None:
            raise Unmodelled(f"{name} holds something that is no number for {task}")
        elif (target := next(targets, None)) is not None:  # words that do not fit are left out
            known = memory.variable.word_type.isFourState
            process.write(target, from_digits(graph, digits if known else re.sub("[xz]", "0", digits)), place)
    return LOW


def _file(process: Process, call: Any) -> tuple[str, str]:
    name = process.draft.constant(call.arguments[0])
    if name.value is not None:
        name = name.convertToStr().value
    elif (packed := process.graph.value(process.evaluate(call.arguments[0]))) is not None:
        name = packed.to_bytes((packed.bit_length() + 7) // 8).decode(errors="replace")
    else:
        raise Unmodelled(f"{call.subroutineName} of a file whose name is not constant is not modelled")
    text = process.draft.compiled.read_data(name, call.sourceRange.start)
    if text is None:
        raise Unmodelled(f"{call.subroutineName} loads a file that is in no --include folder")
    return name, text


def _targets(process: Process, memory: Reference, rows: range) -> Iterator[Reference]:
    """The words of these rows. Within a row, each dimension counts up from its lowest index."""
    graph, outer = process.graph, memory.dimensions[0]
    for row in rows:
        start = (row - outer.lowest) * outer.stride
        for offset in range(outer.stride):
            step = graph.constant(start + offset, memory.variable.address_width)
            yield process.moved(memory, step, [start + offset])._replace(dimensions=())


def _digits(token: str, bits: int, width: int) -> str | None:
    """A word of the file in binary, fitted to the memory's width."""
    if not _WORDS[bits].fullmatch(token):
        return None
    digits = token.replace("_", "").replace("?", "z")
    binary = "".join(digit * bits if digit in "xz" else f"{int(digit, 16):0{bits}b}" for digit in digits)
    return binary.rjust(width, binary[0] if binary[0] in "xz" else "0")[-width:]
