"""Races and loops: where a simulator's order of events, or a wire's delay, would decide the behaviour."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

from notb.circuit.design import Design, Register
from notb.circuit.graph import FALSE, TRUE
from notb.errors import Refusal
from notb.frontend.facts import Facts
from notb.frontend.netlist import Cell, Netlist

_STALE = "{} is read before the block assigns it, so a simulator sees its old value"


def check_hazards(netlist: Netlist, design: Design, facts: Facts) -> None:
    _check_stale_reads(netlist, facts)
    registers = {register.q: register for register in design.registers}
    _check_loops(design, registers)
    blocks: dict[tuple[int, frozenset[int]], list[Register]] = defaultdict(list)
    for register in design.registers:
        if register.clock != FALSE:
            blocks[register.clock, frozenset(facts.writers.get(register.name, ()))].append(register)
        elif _among(register.name, facts.read_early):
            raise Refusal("unsupported", _STALE.format(register.name), register.line)
    clocks = _Clocks(design, registers)
    for (clock, writers), members in blocks.items():
        read = design.graph.support(member.d for member in members)
        reader = members[0]
        if read & clocks.inputs(clock):
            reason = f"the block that assigns {reader.name} reads its own clock, which races with the edge"
            raise Refusal("unsupported", reason, reader.line)
        for source in (registers[q] for q in sorted(read & registers.keys()) if registers[q].clock != FALSE):
            if clocks.precedes(source.clock, clock):
                reason = f"{source.name} changes just as a derived clock samples it for {reader.name}: a race"
                raise Refusal("unsupported", reason, reader.line)
            alone = len(writers) == 1 and facts.writers.get(source.name) == writers
            local = "$" in source.name and source.name not in facts.writers
            blocking = source.name in facts.blocking or source.name not in facts.writers
            if blocking and not alone and not local and source.clock != clock ^ 1:
                reason = f"{source.name} is assigned with = in one clocked block and read in another: a race"
                raise Refusal("unsupported", reason, source.line)


def _among(name: str, names: set[str]) -> bool:
    """Yosys invents a name, with a $ in it, for a block that has none."""
    if "$" in name:
        return any(other.rpartition(".")[2] == name.rpartition(".")[2] for other in names)
    return name in names


def _check_stale_reads(netlist: Netlist, facts: Facts) -> None:
    """Yosys gives `y = t; t = a;` the new t. All that a block assigns comes out of one cell."""
    if not facts.read_early:
        return
    suspects = [wire for wire in netlist.wires.values() if _among(wire.name[1:], facts.read_early)]
    nets = {net for wire in suspects for net in wire.nets}
    for cell in dict.fromkeys(netlist.drivers[net][0] for net in sorted(nets & netlist.drivers.keys())):
        if cell.kind == "$buf":
            for net in sorted(_declared_inputs(netlist, cell) & nets & set(cell.output)):
                wire = netlist.owners[net]
                assert wire is not None
                raise Refusal("unsupported", _STALE.format(wire.name[1:]), wire.line)


def _declared_inputs(netlist: Netlist, cell: Cell) -> set[int]:
    """The declared signals that a block's logic reads."""
    found: set[int] = set()
    seen: set[int] = set()
    visited = {cell}
    stack = list(cell.inputs["A"])
    while stack:
        net = stack.pop()
        if net in seen:
            continue
        seen.add(net)
        if (wire := netlist.owners[net]) and wire.named:
            found.add(net)
        elif net in netlist.drivers:
            driver, index = netlist.drivers[net]
            if driver.kind in ("$buf", "choice"):
                stack += [nets[index] for nets in driver.inputs.values()]
            elif driver not in visited:
                stack += [net for nets in driver.inputs.values() for net in nets]
            if driver.switch and driver not in visited:
                stack += driver.switch.signal + [
                    net for arm in driver.switch.arms for label in arm for net in label
                ]
            visited.add(driver)
    return found


def _check_loops(design: Design, registers: dict[int, Register]) -> None:
    """A register acts at once on its clock, its load and the loaded value."""
    supports: dict[tuple[int, int, int], set[int]] = {}
    needs = {}
    for register in design.registers:
        key = register.clock, register.load, register.value
        if key not in supports:
            supports[key] = design.graph.support(key) & registers.keys()
        if supports[key]:
            needs[register.q] = supports[key]
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        register = registers[error.args[1][0]]
        reason = f"a loop runs through {register.name} with no clock edge to break it"
        raise Refusal("unsupported", reason, register.line) from None


class _Clocks:
    """Which clocks are derived from which."""

    def __init__(self, design: Design, registers: dict[int, Register]) -> None:
        self._supports = {c: design.graph.support([c]) for c in {r.clock for r in design.registers}}
        self._registers = registers
        self._ancestors: dict[int, set[int]] = {}

    def inputs(self, clock: int) -> set[int]:
        return self._supports[clock] - self._registers.keys()

    def ancestors(self, clock: int) -> set[int]:
        if clock not in self._ancestors:
            parents = {self._registers[q].clock for q in self._supports[clock] & self._registers.keys()}
            parents -= {FALSE, TRUE}
            self._ancestors[clock] = parents.union(*map(self.ancestors, parents))
        return self._ancestors[clock]

    def precedes(self, early: int, late: int) -> bool:
        """One edge can cause both, and `early` comes first."""
        above = self.ancestors(late)
        if early in above:
            return True
        return bool(above & self.ancestors(early)) and len(self.ancestors(early)) < len(above)
