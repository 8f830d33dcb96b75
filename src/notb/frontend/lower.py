"""From a netlist to a design: its ports, and the registers that its outputs depend on."""

from notb.circuit.copier import Copier, cofactor
from notb.circuit.graph import FALSE, LEAF, TRUE, Graph
from notb.circuit.netlist import Netlist, Register
from notb.errors import Refusal
from notb.frontend.facts import Facts
from notb.frontend.netlist import FIRST_NET, FLOATING, ONE, UNKNOWN, ZERO, Cell, Nets, Rtlil, Wire
from notb.frontend.nets import Values
from notb.results import Port


def lower(netlist: Rtlil, facts: Facts) -> Netlist:
    ports = sorted((wire for wire in netlist.wires if wire.direction), key=lambda wire: wire.name)
    if all(wire.direction == "input" for wire in ports):
        raise Refusal("unsupported", "it has no output to compare")
    pads = {wire.name: _add_pad(netlist, wire) for wire in ports if wire.direction == "inout"}
    for wire in ports:
        if wire.direction == "input" and any(net in netlist.drivers for net in wire.nets):
            raise Refusal("unsupported", f"the input {wire.name[1:]} is also driven from inside", wire.line)
    try:
        return _Lowering(netlist, facts, by_word=True).design(ports, pads)
    except Refusal as refusal:
        if refusal.kind == "limit":
            raise
    # Whole words keep sums whole, but can run into a loop or a fault that no needed bit is part of.
    return _Lowering(netlist, facts, by_word=False).design(ports, pads)


def _add_pad(netlist: Rtlil, wire: Wire) -> Cell:
    """Moves what drives an inout to nets of its own, so that the port can resolve it with the outside."""
    inner, offered, driven = (list(netlist.new_nets(len(wire.nets))) for _ in range(3))
    for position, net in enumerate(wire.nets):
        if net in netlist.drivers:
            cell, index = netlist.drivers[inner[position]] = netlist.drivers.pop(net)
            cell.output[index] = inner[position]
        else:
            inner[position] = FLOATING
    pad = Cell("pad", {"A": inner, "offered": offered, "driven": driven}, list(wire.nets))
    netlist.add(pad)
    return pad


class _Lowering:
    def __init__(self, netlist: Rtlil, facts: Facts, by_word: bool) -> None:
        self._netlist, self._facts = netlist, facts
        self._graph = Graph()
        self._values = Values(netlist, self._graph, by_word)
        self._given: set[int] = set()
        self._cofactors: dict[tuple[tuple[int, int], ...], Copier] = {}

    def _input(self, nets: Nets | range) -> list[int]:
        leaves = [self._graph.leaf() for _ in nets]
        self._values.known.update(zip(nets, leaves, strict=True))
        self._given.update(leaves)
        return leaves

    def design(self, ports: list[Wire], pads: dict[str, Cell]) -> Netlist:
        inputs = {wire.name[1:]: self._input(wire.nets) for wire in ports if wire.direction == "input"}
        inputs |= {name[1:]: self._input(pad.inputs["offered"]) for name, pad in pads.items()}
        driven = {name[1:]: self._input(pad.inputs["driven"]) for name, pad in pads.items()}
        nets = {wire.name[1:]: list(wire.nets) for wire in ports if wire.direction != "input"}
        outputs = {name: self._values.word(word) for name, word in nets.items()}
        can_float = pads or any(
            cell.kind in ("$tribuf", "$_TBUF_") or FLOATING in cell.inputs.get("A", ())
            for cell in self._netlist.cells
        )
        floating = {
            name: self._values.floats.word(word) if can_float else [FALSE] * len(word)
            for name, word in nets.items()
        }
        registers = self._registers([bit for word in (*outputs.values(), *floating.values()) for bit in word])

        graph = Graph()
        leaves = {
            old: graph.leaf() for old in [*sorted(self._given), *(register.q for register in registers)]
        }
        copy = Copier(self._graph, graph, lambda leaf: leaves.get(leaf) or graph.leaf())
        copy.many(operand for register in registers for operand in register.operands)
        for register in registers:
            register.q = copy(register.q)
            register.clock, register.d, register.load, register.value = map(copy, register.operands)
        inputs, driven, outputs, floating = (
            {name: copy.many(word) for name, word in group.items()}
            for group in (inputs, driven, outputs, floating)
        )
        return Netlist(
            graph=graph,
            ports=[Port(wire.name[1:], wire.direction, len(wire.nets)) for wire in ports if wire.direction],
            inputs=inputs,
            driven=driven,
            outputs=outputs,
            floating=floating,
            registers=registers,
            declarations=self._facts.declarations,
            lines={wire.name[1:]: wire.line for wire in ports if wire.line},
            parameters=self._facts.parameters,
        )

    def _registers(self, frontier: list[int]) -> list[Register]:
        registers: list[Register] = []
        seen: set[int] = set()
        while frontier:
            nodes = self._graph.cone(frontier, seen)
            seen.update(nodes)
            rails = (self._values, self._values.floats)
            found = [self._register(rail, 2 * n) for n in nodes for rail in rails if 2 * n in rail.stored]
            registers += found
            frontier = [operand for register in found for operand in register.operands]
        return registers

    def _register(self, rail: Values, q: int) -> Register:
        net = rail.stored[q]
        cell, index = self._netlist.drivers[net]
        register = self._declared(net, q, z_rail=rail is not self._values)
        d = rail.bit(cell.inputs["D"][index])
        enable = self._active(cell, "EN") if "EN" in cell.inputs else TRUE
        if cell.kind == "$dlatch":
            register.load, register.value = enable, self._given_that({enable: TRUE})(d)
        else:
            register.d = self._graph.mux(enable, d, q)
            register.clock, *triggers = self._events(cell)
            self._resolve(register, [trigger for trigger in triggers if trigger != FALSE])
        return register

    def _declared(self, net: int, q: int, z_rail: bool) -> Register:
        wire = self._netlist.owners[net]
        if wire is None:
            return Register(q=q, initial=0 if z_rail else None)
        name, bit = wire.path or wire.name, net - wire.nets.start
        initial = wire.initial[bit] if wire.initial else UNKNOWN
        return Register(
            q=q,
            initial=int(initial == FLOATING) if z_rail else initial if initial in (ZERO, ONE) else None,
            memory=name in self._facts.memories,
            name=name,
            bit=bit if len(wire.nets) > 1 else None,
            line=wire.line,
        )

    def _active(self, cell: Cell, port: str) -> int:
        return self._values.bit(cell.inputs[port][0]) ^ cell.params[f"{port}_POLARITY"] ^ 1

    def _events(self, cell: Cell) -> list[int]:
        """The clock, then the asynchronous events: see `Rewriter.bundle_events`."""
        net = cell.inputs["CLK"][0]
        if net >= FIRST_NET and net in self._netlist.drivers:
            source = self._netlist.drivers[net][0]
            if source.kind == "$nex" and set(source.inputs["B"]) == {UNKNOWN}:
                return self._values.word(source.inputs["A"][::-1])
        return [self._active(cell, "CLK")]

    def _given_that(self, levels: dict[int, int]) -> Copier:
        key = tuple(levels.items())
        if key not in self._cofactors:
            self._cofactors[key] = cofactor(self._graph, levels)
        return self._cofactors[key]

    def _is_unknown(self, literal: int) -> bool:
        leaf = literal & ~1
        named = leaf in self._given or leaf in self._values.stored or leaf in self._values.floats.stored
        return literal > TRUE and self._graph.select[literal >> 1] == LEAF and not named

    def _loads_inputs(self, register: Register, trigger: int) -> bool:
        """A constant on the other side is a reset of the wrong polarity, and no load."""
        loaded, idle = (self._given_that({trigger: level})(register.d) for level in (TRUE, FALSE))
        plain = idle > TRUE and not self._is_unknown(idle) and idle != loaded
        return plain and self._graph.support([loaded]) <= self._given - self._graph.support([register.clock])

    def _resolve(self, register: Register, triggers: list[int]) -> None:
        """Hardware follows a reset's level, a simulator only its edge. They agree on a constant or a hold."""
        effects = {trigger: self._given_that({trigger: TRUE})(register.d) for trigger in triggers}
        loads = {t: value for t, value in effects.items() if value <= TRUE or self._is_unknown(value)}
        if len(triggers) == 1 and not loads and self._loads_inputs(register, triggers[0]):
            loads, register.loads_signal = effects, True
        idle = dict.fromkeys(loads, FALSE)
        holds = [self._given_that(idle | {t: TRUE})(register.d) for t in triggers if t not in loads]
        if len(set(loads.values())) > 1 or any(value != register.q for value in holds):
            reason = (
                f"an asynchronous event does not simply force {register.name} to one constant (is its"
                " polarity wrong, or does it load a signal?), so simulation and hardware would differ"
            )
            raise Refusal("unsupported", reason, register.line)
        if loads:
            register.load, register.value = self._graph.any(sorted(loads)), next(iter(loads.values()))
            register.d = self._given_that(idle)(register.d)
