"""Races and loops: where a simulator's order of events, or a wire's delay, would decide the behaviour."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

from notb.circuit.copier import cofactor
from notb.circuit.graph import FALSE, TRUE
from notb.circuit.netlist import Netlist, Register
from notb.errors import Refusal
from notb.frontend.facts import Facts
from notb.frontend.netlist import Rtlil
from notb.frontend.ordering import STALE, check_order


def check_hazards(netlist: Rtlil, design: Netlist, facts: Facts) -> None:
    check_order(netlist, facts)
    registers = {register.q: register for register in design.registers}
    _check_loops(design, registers)
    _check_glitches(design, registers)
    blocks: dict[tuple[int, frozenset[int]], list[Register]] = defaultdict(list)
    for register in design.registers:
        if register.clock != FALSE:
            blocks[register.clock, frozenset(facts.writers.get(register.name, ()))].append(register)
        else:
            _check_latch(design, registers, register, facts)
    clocks = _Clocks(design, registers)
    for (clock, writers), members in blocks.items():
        read, reader = _sampled(design, registers, members), members[0]
        if read & clocks.inputs(clock):
            reason = f"the block that assigns {reader.name} reads its own clock, which races with the edge"
            raise Refusal("unsupported", reason, reader.line)
        if (resets := clocks.resets(clock)) and resets & design.graph.support(member.d for member in members):
            reason = f"a reset can tick the clock of {reader.name}, which also samples that reset: a race"
            raise Refusal("unsupported", reason, reader.line)
        for source in (registers[q] for q in sorted(read & registers.keys()) if registers[q].clock != FALSE):
            if clocks.precedes(source.clock, clock):
                reason = f"{source.name} changes just as a derived clock samples it for {reader.name}: a race"
                raise Refusal("unsupported", reason, reader.line)
            alone = len(writers) == 1 and writers == frozenset(facts.writers.get(source.name, ()))
            blocking = source.name in facts.blocking or source.name not in facts.writers
            if blocking and not alone and source.clock != clock ^ 1:
                reason = f"{source.name} is assigned with = in one clocked block and read in another: a race"
                raise Refusal("unsupported", reason, source.line)


def _check_latch(design: Netlist, registers: dict[int, Register], latch: Register, facts: Facts) -> None:
    """At an edge, = acts before <=. A latch would catch the moment in between."""
    if latch.name in facts.read_early:
        raise Refusal("unsupported", STALE.format(latch.name), latch.line)
    read = design.graph.support([latch.load, latch.value]) if facts.blocking else set()
    flops = [registers[q] for q in sorted(read & registers.keys()) if registers[q].clock != FALSE]
    for early in (flop for flop in flops if flop.name in facts.blocking):
        late = any(flop.name not in facts.blocking for flop in flops)
        if late or read & design.graph.support([early.clock]):
            reason = (
                f"{early.name} is assigned with = at a clock edge and feeds the latch {latch.name}: a race"
            )
            raise Refusal("unsupported", reason, early.line)


def _sampled(design: Netlist, registers: dict[int, Register], block: list[Register]) -> set[int]:
    """What a block reads at its edge, also through the latches that are open just after it."""
    after_edge = cofactor(design.graph, {block[0].clock: TRUE})
    read: set[int] = set()
    fresh = design.graph.support(bit for member in block for bit in (member.d, member.load))
    while fresh:
        read |= fresh
        latches = [registers[q] for q in fresh & registers.keys() if registers[q].clock == FALSE]
        opened = [latch for latch in latches if after_edge(latch.load) != FALSE]
        fresh = design.graph.support(bit for latch in opened for bit in (latch.load, latch.value)) - read
    return read


def _check_glitches(design: Netlist, registers: dict[int, Register]) -> None:
    """`clk & r` pulses when r falls at the rising edge of clk. We model settled levels, and would miss it."""
    graph = design.graph
    controls = {
        control: register for register in design.registers for control in (register.load, register.clock)
    }
    for control, user in controls.items():
        support = graph.support([control])
        causes = defaultdict(set)
        for q in support & registers.keys():
            source = registers[q]
            causes[source.clock or (source.load if control == user.clock else FALSE)].add(q)
        for cause, changed in causes.items():
            through_latch = cause != FALSE and any(registers[q].clock == FALSE for q in changed)
            if through_latch or graph.support([cause]) & support:
                for q in sorted(graph.support([cofactor(graph, {cause: TRUE})(control)]) & changed):
                    reason = f"{registers[q].name} can change as it gates {user.name}: a glitch"
                    raise Refusal("unsupported", reason, user.line)


def _check_loops(design: Netlist, registers: dict[int, Register]) -> None:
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
        reason = f"a loop runs through {register.name} and its own clock, reset or latch"
        raise Refusal("unsupported", reason, register.line) from None


class _Clocks:
    """Which clocks are derived from which."""

    def __init__(self, design: Netlist, registers: dict[int, Register]) -> None:
        self._supports = {c: design.graph.support([c]) for c in {r.clock for r in design.registers}}
        self._graph, self._registers = design.graph, registers
        self._ancestors: dict[int, set[int]] = {}

    def inputs(self, clock: int) -> set[int]:
        return self._supports[clock] - self._registers.keys()

    def resets(self, clock: int) -> set[int]:
        """The signals that can raise a derived clock, by loading a register that it comes from."""
        loads = []
        for source in (self._registers[q] for q in self._supports[clock] & self._registers.keys()):
            given = {source.q: source.value} if source.value <= TRUE else {}
            if source.clock != FALSE and cofactor(self._graph, given)(clock) != FALSE:
                loads.append(source.load)
        return self._graph.support(loads)

    def _can_tick(self, clock: int, source: Register) -> bool:
        """An enable that changes only while its gate is shut makes no edge."""
        if source.clock <= TRUE:
            return False
        return source.q in self._graph.support([cofactor(self._graph, {source.clock: TRUE})(clock)])

    def ancestors(self, clock: int) -> set[int]:
        if clock not in self._ancestors:
            sources = [self._registers[q] for q in self._supports[clock] & self._registers.keys()]
            parents = {source.clock for source in sources if self._can_tick(clock, source)}
            self._ancestors[clock] = parents.union(*map(self.ancestors, parents))
        return self._ancestors[clock]

    def precedes(self, early: int, late: int) -> bool:
        """One edge can cause both, and `early` comes first."""
        above = self.ancestors(late)
        if any(early == clock or self.inputs(early) & self.inputs(clock) for clock in above - {early ^ 1}):
            return True
        return bool(above & self.ancestors(early)) and len(self.ancestors(early)) < len(above)
