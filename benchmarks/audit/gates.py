"""A netlist of Yosys's simple gates and flip-flops, from its JSON, as a circuit of ours."""

import re
from collections.abc import Callable
from graphlib import CycleError, TopologicalSorter
from typing import Any

from benchmarks.audit.subject import FALSE, TRUE, Graph, Netlist, Register

_GATES: dict[str, Callable[..., int]] = {
    "$_BUF_": lambda graph, A: A,
    "$buf": lambda graph, A: A,
    "$_NOT_": lambda graph, A: A ^ 1,
    "$_AND_": lambda graph, A, B: graph.and_(A, B),
    "$_OR_": lambda graph, A, B: graph.or_(A, B),
    "$_XOR_": lambda graph, A, B: graph.xor(A, B),
    "$_XNOR_": lambda graph, A, B: graph.xor(A, B) ^ 1,
    "$_MUX_": lambda graph, A, B, S: graph.mux(S, B, A),
}
_STORAGE = re.compile(r"\$_(DFF|ALDFF|DLATCH)_([NP])([NP]?)([01]?)_")


class Unreadable(Exception):
    """Yosys does not take the design, or makes something of it that is no plain gate or flip-flop."""


def netlist_of(module: dict[str, Any], like: Netlist, power_up: int | None) -> Netlist:
    """With the ports of `like`. X and undriven nets are 0. Registers with no initial value get `power_up`."""
    graph, ports = Graph(), module["ports"]
    if {name: (port["direction"], len(port["bits"])) for name, port in ports.items()} != {
        port.name: (port.direction, port.width) for port in like.ports if port.direction != "inout"
    }:
        raise Unreadable("its ports differ, or one is an inout")
    stored = [cell for cell in module["cells"].values() if _STORAGE.fullmatch(cell["type"])]
    inputs = {name: port["bits"] for name, port in ports.items() if port["direction"] == "input"}
    leaves = [
        *(net for nets in inputs.values() for net in nets),
        *(each["connections"]["Q"][0] for each in stored),
    ]
    literals = {"1": TRUE} | {net: graph.leaf() for net in leaves}
    _add_gates(graph, module, literals)
    initial = _initial_values(module)

    def read(nets: list[Any]) -> list[int]:
        return [literals.get(net, FALSE) for net in nets]

    registers = [
        _register(graph, cell["type"], {name: read(nets)[0] for name, nets in cell["connections"].items()})
        for cell in stored
    ]
    for register, cell in zip(registers, stored, strict=True):
        register.initial = initial.get(cell["connections"]["Q"][0], power_up)
    outputs = {name: read(port["bits"]) for name, port in ports.items() if name not in inputs}
    return Netlist(
        graph=graph,
        ports=like.ports,
        inputs={name: read(nets) for name, nets in inputs.items()},
        driven={},
        outputs=outputs,
        floating={name: [FALSE] * len(bits) for name, bits in outputs.items()},
        registers=registers,
    )


def _add_gates(graph: Graph, module: dict[str, Any], literals: dict[Any, int]) -> None:
    drivers = {}
    for cell in module["cells"].values():
        pins = cell["connections"]
        if cell["type"] in _GATES:
            for bit, net in enumerate(pins["Y"]):
                drivers[net] = cell["type"], {name: nets[bit] for name, nets in pins.items() if name != "Y"}
        elif cell["type"] != "$scopeinfo" and not _STORAGE.fullmatch(cell["type"]):
            raise Unreadable(f"it has a cell {cell['type']}")
    try:
        order = list(
            TopologicalSorter({net: pins.values() for net, (_, pins) in drivers.items()}).static_order()
        )
    except CycleError:
        raise Unreadable("its gates form a loop") from None
    for net in filter(drivers.__contains__, order):
        kind, pins = drivers[net]
        literals[net] = _GATES[kind](
            graph, **{name: literals.get(each, FALSE) for name, each in pins.items()}
        )


def _initial_values(module: dict[str, Any]) -> dict[Any, int]:
    return {
        net: int(digit)
        for wire in module["netnames"].values()
        for net, digit in zip(wire["bits"], reversed(wire["attributes"].get("init", "")), strict=False)
        if digit in "01"
    }


def _register(graph: Graph, cell: str, pins: dict[str, int]) -> Register:
    """The cell's name gives the polarity of its clock or enable, then that of its reset, then the value."""
    kind, first, second, constant = _STORAGE.fullmatch(cell).groups()
    forced = pins.get("R", pins.get("L", FALSE)) ^ (second == "N")
    value = int(constant) if constant else pins.get("AD", FALSE)
    if kind == "DLATCH":
        load = graph.or_(forced, pins["E"] ^ (first == "N"))
        return Register(q=pins["Q"], load=load, value=graph.mux(forced, value, pins["D"]))
    clock = pins["C"] ^ (first == "N")
    return Register(
        q=pins["Q"], clock=clock, d=pins["D"], load=forced, value=value, loads_signal=value > TRUE
    )
