"""slang's constants as words."""

import struct
from itertools import groupby
from typing import Any

import pyslang

from notb.frontend.draftgraph import DraftGraph
from notb.frontend.faults import Unmodelled
from notb.frontend.types import REAL_WIDTH, fields_of, is_array, width_of


def word_of(graph: DraftGraph, value: Any, kind: Any) -> int:
    """`value` is the Python side of a slang constant of this type."""
    if isinstance(value, pyslang.SVInt):
        if not value.hasUnknown:
            return graph.constant(int(value), value.bitWidth)
        return from_digits(graph, value.toString(pyslang.LiteralBase.Binary, False).zfill(value.bitWidth))
    width_of(kind)
    if isinstance(value, float):
        return from_real(graph, value)
    if not isinstance(value, list):
        raise Unmodelled(f"this constant of the type {kind} is not modelled")
    kinds = [kind.arrayElementType] * len(value) if is_array(kind) else [f.type for f in fields_of(kind)]
    return graph.concat([word_of(graph, each.value, k) for each, k in zip(value, kinds, strict=True)][::-1])


def default_of(graph: DraftGraph, kind: Any) -> int:
    """What a variable of this type holds before it is assigned."""
    return word_of(graph, kind.defaultValue.value, kind)


def from_digits(graph: DraftGraph, digits: str) -> int:
    """Binary digits with x and z, the most significant first."""
    parts = []
    for unknown, run in groupby(digits.lower(), lambda digit: digit if digit in "xz" else ""):
        text = "".join(run)
        if unknown:
            parts.append(graph.unknown(len(text)) if unknown == "x" else graph.floating(len(text)))
        else:
            parts.append(graph.constant(int(text, 2), len(text)))
    return graph.concat(parts[::-1])


def from_real(graph: DraftGraph, number: float) -> int:
    return graph.constant(int.from_bytes(struct.pack(">d", number)), REAL_WIDTH)


def to_real(graph: DraftGraph, word: int) -> float:
    bits = graph.value(word)
    if bits is None:
        raise Unmodelled("a real number that is not constant is not modelled")
    number: float = struct.unpack(">d", bits.to_bytes(8))[0]
    return number
