"""The numbers that a design's declarations give to the bits of its ports."""

import re

from notb.circuit.netlist import Netlist

_VECTOR = re.compile(r"logic(?: signed)? \[(-?\d+):(-?\d+)\]")


def declared_ranges(*designs: Netlist) -> dict[str, list[tuple[int, int]]]:
    """See `Witness.ranges`. The bits of an array or a struct count from 0, as one word."""
    ranges = {}
    for port in designs[0].ports:
        plain = port.width - 1, 0
        vectors = [_VECTOR.fullmatch(design.declarations.get(port.name, "")) for design in designs]
        declared = [(int(found[1]), int(found[2])) if found else plain for found in vectors]
        if any(each != plain for each in declared):
            ranges[port.name] = declared
    return ranges
