"""Where a simulator's order of execution shows through wires that Yosys treats as plain connections."""

from collections import defaultdict
from collections.abc import Iterable

from notb.errors import Refusal
from notb.frontend.cells import BITWISE
from notb.frontend.facts import Facts
from notb.frontend.netlist import Cell, Rtlil, Wire

STALE = "{} is read before the block assigns it, so a simulator sees its old value"
_FLIP_FLOPS = ("$dff", "$dffe")


def check_order(netlist: Rtlil, facts: Facts) -> None:
    wiring = _Wiring(netlist)
    _check_stale_reads(wiring, facts)
    written = defaultdict(set)
    for variable, read in facts.overtaken:
        written[read].add(variable)
    for read in sorted(written):
        for wire in wiring.owners(wiring.fan_in(wiring.nets([read])) & wiring.nets(written[read])):
            reason = f"{read} follows {wire.path}, but is read just as that changes: a race"
            raise Refusal("unsupported", reason, wire.line)
    if facts.lagging:
        clocks = {cell.inputs["CLK"][0] for cell in netlist.cells if cell.kind in _FLIP_FLOPS}
        for wire in wiring.owners(wiring.fan_in(clocks) & wiring.nets(facts.lagging)):
            reason = (
                f"{wire.path} drives a clock or a reset, and its <= makes it change late or twice: a race"
            )
            raise Refusal("unsupported", reason, wire.line)


def _check_stale_reads(wiring: "_Wiring", facts: Facts) -> None:
    """Yosys gives `y = t; t = a;` the new t. All that a block assigns, latches aside, leaves by one cell."""
    nets = wiring.nets(facts.read_early)
    for cell in wiring.drivers(nets):
        if cell.kind == "$buf":
            own = nets & set(cell.output)
            blocks = {block for wire in wiring.owners(own) for block in facts.writers.get(wire.path, ())}
            siblings = wiring.nets(name for name, writers in facts.writers.items() if writers & blocks)
            latches = [other for other in wiring.drivers(siblings) if other.kind == "$dlatch"]
            inputs = [net for each in (cell, *latches) for port in each.inputs.values() for net in port]
            for wire in wiring.owners(wiring.fan_in(inputs, to_declared=True) & own):
                raise Refusal("unsupported", STALE.format(wire.path), wire.line)


class _Wiring:
    def __init__(self, netlist: Rtlil) -> None:
        self._netlist = netlist
        self._wires: dict[str, list[Wire]] = defaultdict(list)
        for wire in netlist.wires:
            self._wires[wire.path].append(wire)

    def nets(self, paths: Iterable[str]) -> set[int]:
        return {net for path in paths for wire in self._wires[path] for net in wire.nets}

    def owners(self, nets: set[int]) -> list[Wire]:
        return [wire for net in sorted(nets) if (wire := self._netlist.owners[net])]

    def drivers(self, nets: set[int]) -> list[Cell]:
        drivers = self._netlist.drivers
        return list(dict.fromkeys(drivers[net][0] for net in sorted(nets) if net in drivers))

    def fan_in(self, nets: Iterable[int], to_declared: bool = False) -> set[int]:
        """Back to the flip-flops, or only as far as the first declared signals."""
        seen: set[int] = set()
        visited: set[Cell] = set()
        stack = list(nets)
        while stack:
            if (net := stack.pop()) in seen:
                continue
            seen.add(net)
            wire = self._netlist.owners[net]
            if net not in self._netlist.drivers or (to_declared and wire and wire.path):
                continue
            cell, index = self._netlist.drivers[net]
            if cell.kind in ("$buf", "choice", *BITWISE):
                stack += [port[min(index, len(port) - 1)] for port in cell.inputs.values() if port]
            elif cell not in visited and cell.kind not in _FLIP_FLOPS:
                stack += [net for port in cell.inputs.values() for net in port]
            if cell.switch and cell not in visited:
                stack += cell.switch.signal
                stack += [net for arm in cell.switch.arms for label in arm for net in label]
            visited.add(cell)
        return seen
