"""Reads the RTLIL text that Yosys writes for a design, into one flat netlist."""

import re
from collections.abc import Iterator
from typing import Final

from notb.errors import Refusal
from notb.frontend.netlist import (
    ANY,
    FIRST_NET,
    FLOATING,
    ONE,
    UNKNOWN,
    ZERO,
    Cell,
    Nets,
    Rtlil,
    Switch,
    Wire,
)
from notb.frontend.switches import Process

FLOATING_WIRE = "notb$z"
"""Stands for the constant Z in the text that Yosys reads."""
_DIGITS = {"0": ZERO, "1": ONE, "x": UNKNOWN, "z": FLOATING, "-": ANY}
_DIRECTIONS: Final = ("input", "output", "inout")
_MODULE = re.compile(r"^module (\S+)\n(?: .*\n|\n)*end$", re.M)
_TOP = re.compile(r"^attribute \\top 1\n(?:attribute .*\n)*module (\S+)", re.M)
_UNNAMED_BLOCK = re.compile(r"(?:^|(?<=\.))\$\d+\.")
_LINE = re.compile(r":(\d+)")


def parse_rtlil(text: str) -> Rtlil:
    try:
        modules = {found[1]: found[0] for found in _MODULE.finditer(text)}
        netlist = Rtlil()
        top = _TOP.search(text)
        _Parser(netlist, modules, top[1] if top else "").parse()
        return netlist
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
    """Yosys flattens every module but those with an inout. Each of these gets a parser of its own."""

    def __init__(
        self,
        netlist: Rtlil,
        modules: dict[str, str],
        name: str,
        prefix: str = "",
        ports: dict[str, Nets] | None = None,
    ) -> None:
        self._netlist, self._modules, self._prefix, self._ports = netlist, modules, prefix, ports
        self._lines = iter(modules[name].split("\n"))
        self._nets: dict[str, Nets | range] = {}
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

    def parse(self) -> None:
        for words in self._statements():
            if words[0] == "wire":
                self._wire(words)
            elif words[0] == "cell" and words[1] in self._modules:
                self._instance(words[1], words[2])
            elif words[0] == "cell":
                self._cell(words[1])
            elif words[0] == "process":
                self._process()
            elif words[0] == "connect":
                self._netlist.connect(*self._pair(words))
            elif words[0] not in ("module", "parameter"):
                raise ValueError(words[0])

    def _wire(self, words: list[str]) -> None:
        name, width = words[-1], int(words[words.index("width") + 1]) if "width" in words else 1
        wire = self._netlist.new_wire(name, width)
        self._nets[name] = wire.nets
        direction = next((direction for direction in _DIRECTIONS if direction in words), None)
        if direction and name.startswith("$"):
            raise Refusal("unsupported", f"the port {name} starts with $, which Yosys reserves", self._line())
        if name.startswith("\\") or "\\hdlname" in self._attributes:
            wire.line = self._line()
            wire.path = _UNNAMED_BLOCK.sub("", self._prefix + name.removeprefix("\\"))
        if name.endswith(FLOATING_WIRE):
            self._netlist.connect(list(wire.nets), [FLOATING])
        if "\\init" in self._attributes:
            wire.initial = _constant(self._attributes["\\init"])
        if self._ports is None:
            wire.direction = direction
        elif direction and (outside := self._ports.get(name)):
            self._bind(wire, direction, outside)

    def _bind(self, port: Wire, direction: str, outside: Nets) -> None:
        inside = list(port.nets)
        if len(inside) != len(outside) or (direction != "input" and min(outside) < FIRST_NET):
            raise ValueError(port.name)
        self._netlist.connect(*((outside, inside) if direction == "output" else (inside, outside)))
        if direction == "inout":
            self._nets[port.name] = outside

    def _instance(self, module: str, name: str) -> None:
        connections = [words for words in self._statements() if words[0] == "connect"]
        ports = {words[1]: self._signals(words[2:])[0] for words in connections}
        _Parser(self._netlist, self._modules, module, f"{self._prefix}{name[1:]}.", ports).parse()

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
        ignored = kind in ("$print", "$check", "$scopeinfo") or cell.params.get("WIDTH") == 0
        if not cell.output and not ignored and any(cell.inputs.values()):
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
                parts.append(self._nets[word])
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
