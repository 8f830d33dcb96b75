"""Which inputs one design uses as clocks and as resets."""

import re

from msgspec import Struct

from notb.circuit.copier import cofactor
from notb.circuit.environment import Pin
from notb.circuit.graph import FALSE, TRUE
from notb.circuit.netlist import Netlist


class Roles(Struct):
    clocks: list[Pin]
    resets: dict[str, int]
    sequential: bool


def named_like_reset(name: str) -> bool:
    """Asserting a data input at the start could hide a difference, so `first` and `burst` do not count."""
    return bool(re.search("rst|reset", re.sub("(fi|bu|wo)rst", "", name.lower())))


def named_like_clock(name: str) -> bool:
    return bool(re.search(r"clk|(?<!b)clock|(^|_)ck($|_|\d)", name.lower()))


def roles_of(design: Netlist) -> Roles:
    pins = {
        literal: Pin("in", port.name, bit)
        for port in design.ports
        if port.direction == "input"
        for bit, literal in enumerate(design.inputs[port.name])
    }
    clock_nets = {register.clock & ~1 for register in design.registers}
    gated = {leaf for leaf in design.graph.support(clock_nets) & pins.keys() if _is_clock(pins[leaf].port)}
    clocks = sorted(pins[leaf] for leaf in gated | (clock_nets & pins.keys()))
    loaders = design.graph.support({r.load for r in design.registers if r.clock != FALSE})
    resets = {}
    for leaf, pin in pins.items():
        named = named_like_reset(pin.port)
        if len(design.inputs[pin.port]) == 1 and pin not in clocks and (named or leaf in loaders):
            low, high = (len(forced(design, {leaf: level}, synchronous=named)) for level in (FALSE, TRUE))
            if low != high:
                resets[pin.port] = int(high > low)
    return Roles(clocks, resets, bool(design.registers))


def _is_clock(name: str) -> bool:
    """Among the inputs to a clock gate, only the name tells the clock from its enable."""
    return named_like_clock(name) and not re.search("en(able)?(_|$)|gate|sel", name.lower())


def forced(design: Netlist, levels: dict[int, int], synchronous: bool = True) -> dict[int, tuple[int, bool]]:
    """The registers that these input levels force: by `q`, the constant, and whether it waits for an edge."""
    given = cofactor(design.graph, levels)
    found = {}
    for register in design.registers:
        load = given(register.load)
        if load == TRUE and (synchronous or register.clock != FALSE):
            value = given(register.value)
        elif load == FALSE and synchronous and register.clock != FALSE:
            value = given(register.d)
        else:
            continue
        if value <= TRUE:
            found[register.q] = (value, load == FALSE)
    return found
