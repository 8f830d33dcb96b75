"""Word-level cells joined by one-bit nets, each net a number."""

from dataclasses import dataclass, field
from typing import Literal

from notb.circuit.graph import check_size

ZERO, ONE, UNKNOWN, FLOATING, ANY = range(5)
"""The constant nets. ANY is a wildcard in a case label."""
FIRST_NET = 5

Nets = list[int]


@dataclass(slots=True)
class Wire:
    name: str
    nets: range
    line: int | None = None
    direction: Literal["input", "output", "inout"] | None = None
    initial: Nets | None = None
    path: str = ""
    """What the source calls it, below the top. Empty for a wire that Yosys made up."""


@dataclass(slots=True, eq=False)
class Switch:
    """An `if` or a `case`. The first arm with a matching label wins; one with no label matches anything."""

    signal: Nets
    arms: list[list[Nets]] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Cell:
    kind: str
    inputs: dict[str, Nets]
    output: Nets
    params: dict[str, int] = field(default_factory=dict)
    line: int | None = None
    switch: Switch | None = None
    """For a `choice`, whose inputs are the values of the arms, in order. The last is the fallback."""


class Rtlil:
    def __init__(self) -> None:
        self.wires: list[Wire] = []
        self.cells: list[Cell] = []
        self.drivers: dict[int, tuple[Cell, int]] = {}
        self.contested: set[int] = set()
        self.owners: list[Wire | None] = [None] * FIRST_NET

    def new_nets(self, width: int) -> range:
        start = len(self.owners)
        check_size((start + width) // 8)
        self.owners += [None] * width
        return range(start, start + width)

    def new_wire(self, name: str, width: int) -> Wire:
        wire = Wire(name, self.new_nets(width))
        self.wires.append(wire)
        self.owners[wire.nets.start :] = [wire] * width
        return wire

    def add(self, cell: Cell) -> None:
        self.cells.append(cell)
        for index, net in enumerate(cell.output):
            if net in self.drivers:
                self.contested.add(net)
            if net >= FIRST_NET:
                self.drivers[net] = (cell, index)

    def connect(self, targets: Nets, sources: Nets) -> None:
        self.add(Cell("$buf", {"A": sources}, targets))
