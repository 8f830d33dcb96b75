"""Reads the RTLIL text that Yosys writes for one flat module."""

import re
from collections.abc import Iterator
from typing import Final

from notb.errors import Refusal
from notb.frontend.netlist import ANY, FLOATING, ONE, UNKNOWN, ZERO, Cell, Netlist, Nets, Switch
from notb.frontend.switches import Process

FLOATING_WIRE = "notb$z"
"""Stands for the constant Z in the text that Yosys reads."""
_DIGITS = {"0": ZERO, "1": ONE, "x": UNKNOWN, "z": FLOATING, "-": ANY}
_DIRECTIONS: Final = ("input", "output", "inout")
_LINE = re.compile(r":(\d+)")


def parse_rtlil(text: str) -> Netlist:
    try:
        return _Parser(text).parse()
    except (ValueError, LookupError, StopIteration) as error:
        raise Refusal("unsupported", f"Yosys wrote a netlist that cannot be read ({error!r})") from None


def _constant(word: str) -> Nets:
    width, quote, digits = word.partition("'")
    if not quote:
        return [int(word) >> bit & 1 for bit in range(32)]
    digits = digits.removeprefix("s")
    if digits == "x" and int(width) < 1 << 24:
        digits *= int(width)
    if len(digits) != int(width):
        raise ValueError(word)
    return [_DIGITS[digit] for digit in reversed(digits)]


class _Parser:
    def __init__(self, text: str) -> None:
        self._lines = iter(text.split("\n"))
        self._netlist = Netlist()
        self._attributes: dict[str, str] = {}

    def _statements(self) -> Iterator[list[str]]:
        """Up to the next `end`. Attributes are set aside for the statement that follows them."""
        self._attributes = {}
        for line in self._lines:
            words = line.split()
            if not words or words[0][0] == "#":
                continue
            if words[0] == "attribute":
                self._attributes[words[1]] = words[2]
            elif words[0] == "end":
                return
            else:
                yield words
                self._attributes = {}
        raise ValueError("no end")

    def _line(self) -> int | None:
        found = _LINE.search(self._attributes.get("\\src", ""))
        return int(found[1]) if found else None

    def parse(self) -> Netlist:
        for words in self._statements():
            if words[0] == "wire":
                self._wire(words)
            elif words[0] == "cell":
                self._cell(words[1])
            elif words[0] == "process":
                self._process()
            elif words[0] == "connect":
                self._netlist.connect(*self._pair(words))
            elif words[0] == "memory":
                raise Refusal(
                    "unsupported", "a memory with a synthesis attribute is not modelled", self._line()
                )
            elif words[0] not in ("autoidx", "module", "parameter"):
                raise ValueError(words[0])
        if any(line.strip() for line in self._lines):
            raise Refusal("unsupported", "a black box, or a module that keeps its hierarchy, is not modelled")
        return self._netlist

    def _wire(self, words: list[str]) -> None:
        width = int(words[words.index("width") + 1]) if "width" in words else 1
        wire = self._netlist.new_wire(words[-1], width)
        if not wire.named and any(direction in words for direction in _DIRECTIONS):
            raise Refusal(
                "unsupported", f"the port {wire.name} starts with $, which Yosys reserves", self._line()
            )
        if wire.named:
            wire.line = self._line()
            wire.direction = next((direction for direction in _DIRECTIONS if direction in words), None)
            if wire.name.endswith(FLOATING_WIRE):
                self._netlist.connect(list(wire.nets), [FLOATING])
        if "\\init" in self._attributes:
            wire.initial = _constant(self._attributes["\\init"])

    def _cell(self, kind: str) -> None:
        cell = Cell(kind, {}, [], line=self._line())
        for words in self._statements():
            if words[0] == "parameter":
                if words[-1].isdigit():
                    cell.params[words[-2][1:]] = int(words[-1])
                elif words[-1] in ("1'0", "1'1"):
                    cell.params[words[-2][1:]] = int(words[-1][-1])
            elif words[1] in ("\\Y", "\\Q"):
                cell.output = self._signals(words[2:])[0]
            else:
                cell.inputs[words[1][1:]] = self._signals(words[2:])[0]
        if not cell.output and kind not in ("$print", "$check", "$scopeinfo") and any(cell.inputs.values()):
            if kind[0] != "$" or cell.params.get("WIDTH") != 0:
                raise Refusal("unsupported", f"the cell {kind} is not modelled", cell.line)
        self._netlist.add(cell)

    def _process(self) -> None:
        process = Process(self._netlist)
        depth = 1
        while depth:
            for words in self._statements():
                if words[0] == "assign":
                    process.assign(*self._pair(words))
                elif words[0] == "switch":
                    process.open_switch(Switch(self._signals(words[1:])[0]))
                    depth += 1
                elif words[0] == "case":
                    process.open_arm(self._signals([word for word in words[1:] if word != ","]))
                else:
                    raise ValueError(words[0])
            depth -= 1
            if depth:
                process.close_switch()
        process.finish()

    def _pair(self, words: list[str]) -> tuple[Nets, Nets]:
        left, right = self._signals(words[1:])
        if len(left) != len(right):
            raise ValueError(words)
        return left, right

    def _signals(self, words: list[str]) -> list[Nets]:
        """Each low bit first."""
        parts: list[Nets | range] = []
        opened: list[int] = []
        for word in words:
            head = word[0]
            if head in "\\$":
                parts.append(self._netlist.wires[word].nets)
            elif head == "[":
                high, _, low = word[1:-1].partition(":")
                parts[-1] = parts[-1][int(low or high) : int(high) + 1]
            elif head == "{":
                opened.append(len(parts))
            elif head == "}":
                start = opened.pop()
                parts[start:] = [[net for part in reversed(parts[start:]) for net in part]]
            else:
                parts.append(_constant(word))
        return [list(part) for part in parts]
