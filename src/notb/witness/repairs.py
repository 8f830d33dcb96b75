"""Changes of one kind to a design. If one makes it equivalent to its rival, nothing else differs."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import structs

from notb.circuit.copier import Copier
from notb.circuit.environment import Environment
from notb.circuit.graph import FALSE, TRUE
from notb.circuit.netlist import Netlist, Register
from notb.circuit.roles import forced
from notb.text import listed
from notb.witness.minimise import Side
from notb.witness.values import number


class Repair(NamedTuple):
    design: Netlist
    finding: str
    """What is established, if the changed design is equivalent to the rival."""


def repairs(own: Side, rival: Side, environment: Environment) -> Iterator[Repair]:
    """Registers keep their numbers, and the design's graph only grows."""
    for kind in (_reset_style, _reset_polarity, _reset_value, _clock_edge, _power_up):
        yield from kind(own, rival, environment)


def _with(design: Netlist, changed: dict[int, Register]) -> Netlist:
    return structs.replace(design, registers=[changed.get(each.q, each) for each in design.registers])


def _clocked(design: Netlist, environment: Environment) -> list[Register]:
    clocks = {design.inputs[clock.port][clock.bit] for clock in environment.clocks}
    return [register for register in design.registers if register.clock & ~1 in clocks]


def _reset_style(own: Side, rival: Side, environment: Environment) -> Iterator[Repair]:
    design = own.design
    resets = {design.inputs[name][0] for name in environment.resets}
    changed = {
        r.q: structs.replace(r, d=design.graph.mux(r.load, r.value, r.d), load=FALSE, value=FALSE)
        for r in _clocked(design, environment)
        if r.load != FALSE and design.graph.support([r.load]) <= resets
    }
    if changed:
        finding = f"Only the reset style differs: asynchronous in {own.name}, synchronous in {rival.name}"
        yield Repair(_with(design, changed), finding)


def _reset_polarity(own: Side, rival: Side, environment: Environment) -> Iterator[Repair]:
    design = own.design
    for name, level in environment.resets.items():
        leaf = design.inputs[name][0]
        if len(forced(design, {leaf: level ^ 1})) > len(forced(design, {leaf: level})):
            copy = Copier(design.graph, design.graph, lambda other: other)
            copy.copies[leaf >> 1] = leaf ^ 1
            registers = [
                structs.replace(r, clock=copy(r.clock), d=copy(r.d), load=copy(r.load), value=copy(r.value))
                for r in design.registers
            ]
            outputs = {port: copy.many(bits) for port, bits in design.outputs.items()}
            floating = {port: copy.many(bits) for port, bits in design.floating.items()}
            theirs, ours = ("high", "low") if level else ("low", "high")
            finding = f"{name} is active {ours} in {own.name}, and active {theirs} in {rival.name}"
            yield Repair(
                structs.replace(design, registers=registers, outputs=outputs, floating=floating),
                f"Only the reset polarity differs: {finding}",
            )


def _clock_edge(own: Side, rival: Side, environment: Environment) -> Iterator[Repair]:
    falling = [register for register in _clocked(own.design, environment) if register.clock & 1]
    if falling:
        changed = {r.q: structs.replace(r, clock=r.clock ^ 1) for r in falling}
        finding = f"Only the clock edge differs: falling in {own.name}, rising in {rival.name}"
        yield Repair(_with(own.design, changed), finding)


class _Twin(NamedTuple):
    """Two registers that seem to have the same job. The proof shows whether they do."""

    name: str
    bit: int
    own: Register
    rival: Register


def _twins(own: Netlist, rival: Netlist) -> list[_Twin]:
    """Those that drive the same output bit, and then those of the same name."""
    ours, theirs = ({r.q: r for r in design.registers} for design in (own, rival))
    twins: dict[int, _Twin] = {}
    for name, bits in own.outputs.items():
        for bit, (p, q) in enumerate(zip(bits, rival.outputs[name], strict=True)):
            if p in ours and q in theirs:
                twins.setdefault(p, _Twin(name, bit, ours[p], theirs[q]))
    named = {(r.name, r.bit): r for r in rival.registers if not r.memory}
    for r in own.registers:
        if twin := named.get((r.name, r.bit)):
            twins.setdefault(r.q, _Twin(r.name, r.bit or 0, r, twin))
    return list(twins.values())


def _contrast(own: Side, rival: Side, values: list[tuple[_Twin, int | None, int | None]], none: str) -> str:
    """`q is 0 in A, and 1 in B`, for the registers in which a bit differs."""
    words: dict[str, list[tuple[int | None, int | None]]] = defaultdict(list)
    for twin, ours, theirs in sorted(values, key=lambda value: -value[0].bit):
        words[twin.name].append((ours, theirs))
    parts = []
    for name, bits in words.items():
        left, right = (
            "".join("x" if v is None else str(v) for v in side) for side in zip(*bits, strict=True)
        )
        if left != right:
            left, right = (number(digits) if digits.strip("x") else none for digits in (left, right))
            parts.append((name, f"{name} is {left} in {own.name}, and {right} in {rival.name}"))
    more = f"; also {listed([name for name, _ in parts[1:]])}" if parts[1:] else ""
    return parts[0][1] + more


def _reset_value(own: Side, rival: Side, environment: Environment) -> Iterator[Repair]:
    if not environment.resets:
        return
    design, graph = own.design, own.design.graph
    ours, theirs = (
        forced(each, {each.inputs[name][0]: level for name, level in environment.resets.items()})
        for each in (design, rival.design)
    )
    asserted = graph.any(design.inputs[name][0] ^ level ^ 1 for name, level in environment.resets.items())
    changed, values = {}, []
    for twin in _twins(design, rival.design):
        r, old = twin.own, ours.get(twin.own.q, (None, False))[0]
        new, waits = theirs.get(twin.rival.q, (old, False))
        values.append((twin, old, new))
        if new is not None and new != old and r.clock > TRUE:
            load = r.load if waits or old is not None else graph.or_(r.load, asserted)
            d, value = (graph.mux(asserted, new, literal) for literal in (r.d, r.value))
            changed[r.q] = structs.replace(r, d=d, load=load, value=value)
    if changed:
        finding = _contrast(own, rival, values, "not reset")
        yield Repair(_with(design, changed), f"Only the reset value differs: {finding}")


def _power_up(own: Side, rival: Side, environment: Environment) -> Iterator[Repair]:
    design, twins = own.design, _twins(own.design, rival.design)
    changed = {
        t.own.q: structs.replace(t.own, initial=t.rival.initial)
        for t in twins
        if t.rival.initial not in (None, t.own.initial)
    }
    if changed:
        values = [(t, t.own.initial, changed.get(t.own.q, t.own).initial) for t in twins]
        finding = _contrast(own, rival, values, "unknown")
        yield Repair(_with(design, changed), f"Only the power-up state differs: {finding}")
    unset = {r.q: structs.replace(r, initial=0) for r in design.registers if r.initial is None}
    if unset and any(register.initial is not None for register in rival.design.registers):
        finding = f"they are equivalent if the registers with no initial value in {own.name} start at 0"
        yield Repair(_with(design, unset), f"Only the power-up state differs: {finding}")
