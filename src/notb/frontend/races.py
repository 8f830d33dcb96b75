"""Hazards between blocks: a simulator's order of events, or a wire's delay, would decide the behaviour."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from notb.circuit.design import Place
from notb.circuit.wordgraph import Substitution, WordGraph
from notb.circuit.wordnodes import HIGH, LOW, Op, ones
from notb.frontend.draft import Draft
from notb.frontend.faults import Fault
from notb.frontend.records import Block, Driver
from notb.frontend.storage import Stores


class _Store(NamedTuple):
    """A register, a latch, or what one block writes to a memory."""

    name: str
    place: Place
    driver: Driver
    clock: int
    data: tuple[int, ...]
    load: int = LOW
    value: int = LOW
    q: int | None = None

    @property
    def is_latch(self) -> bool:
        return self.driver.block.kind != "clocked"


def check_races(draft: Draft, graph: WordGraph, stores: Stores) -> None:
    circuit = _Circuit(draft, graph, stores)
    circuit.check_loops()
    circuit.check_glitches()
    circuit.check_latches()
    circuit.check_clocked_blocks()


class _Circuit:
    """Sets are bit masks, with a bit for each store and then one for each input bit."""

    def __init__(self, draft: Draft, graph: WordGraph, stores: Stores) -> None:
        self._draft, self._graph = draft, graph
        self._stores = [
            _Store(
                each.name,
                each.place,
                stores.drivers[each.q],
                each.clock,
                (each.d,),
                each.load,
                each.value,
                each.q,
            )
            for each in stores.registers
        ]
        leaves = {store.q: 1 << number for number, store in enumerate(self._stores)}
        memories: dict[int, int] = defaultdict(int)
        for number, (memory, drivers) in enumerate(zip(stores.memories, stores.ports, strict=True)):
            for block, driver in enumerate(drivers):
                if writes := [write for write in memory.writes if write.block == block]:
                    data = tuple(word for each in writes for word in (each.enable, each.address, each.data))
                    memories[number] |= 1 << len(self._stores)
                    self._stores.append(_Store(memory.name, memory.place, driver, writes[0].clock, data))
        self._all = ones(len(self._stores))
        self._latches = self._mask(store.is_latch for store in self._stores)
        self._flops = self._all & ~self._latches
        self._blocking = self._flops & self._mask(store.driver.blocking for store in self._stores)
        self._leaves, self._memories = leaves, memories
        self._supports: dict[int, int] = {}
        self._first_bits: dict[int, int] = {}
        self._used_bits = len(self._stores)
        self._ancestors: dict[int, set[int]] = {}

    def _mask(self, flags: Iterable[bool]) -> int:
        return sum(flag << number for number, flag in enumerate(flags))

    def _numbers(self, mask: int) -> Iterator[int]:
        mask &= self._all
        while mask:
            yield (mask & -mask).bit_length() - 1
            mask &= mask - 1

    def _members(self, mask: int) -> list[_Store]:
        return [self._stores[number] for number in self._numbers(mask)]

    def support(self, *words: int) -> int:
        """The stores and the input bits that the words depend on."""
        nodes, supports = self._graph.nodes, self._supports
        for word in self._graph.cone(words, supports):
            op, width, operands, value = nodes[word]
            mask = self._memories[value] if op == Op.READ else self._leaves.get(word, 0)
            if op == Op.INPUT:
                self._first_bits[word], self._used_bits = self._used_bits, self._used_bits + width
                mask = ones(width) << self._first_bits[word]
            elif op == Op.SLICE and operands[0] in self._first_bits:
                mask = ones(width) << self._first_bits[operands[0]] + value
            else:
                for operand in operands:
                    mask |= supports[operand]
            supports[word] = mask
        found = 0
        for word in words:
            found |= supports[word]
        return found

    def _while_high(self, condition: int, word: int) -> int:
        return word if condition <= HIGH else Substitution(self._graph, {condition: HIGH}).of(word)

    def _report(self, reason: str, store: _Store, *others: _Store) -> None:
        self._draft.report(
            Fault(reason, store.place, hazard=True), *(other.driver.place for other in (store, *others))
        )

    def check_loops(self) -> None:
        """A store acts at once on its clock, its load and the loaded value."""
        needs = {
            number: list(self._numbers(self.support(store.clock, store.load, store.value)))
            for number, store in enumerate(self._stores)
            if store.q is not None
        }
        try:
            TopologicalSorter(needs).prepare()
        except CycleError as error:
            store = self._stores[error.args[1][0]]
            self._draft.report(
                Fault(f"a loop runs through {store.name} and its own clock, reset or latch", store.place)
            )

    def check_glitches(self) -> None:
        """`clk & r` pulses when r falls at the rising edge of clk. Settled levels do not show that."""
        controls = {control: store for store in self._stores for control in (store.load, store.clock)}
        for control, user in controls.items():
            support, causes = self.support(control), defaultdict[int, int](int)
            for number in self._numbers(support):
                source = self._stores[number]
                causes[source.clock or (source.load if control == user.clock else LOW)] |= 1 << number
            for cause, changed in causes.items():
                if cause != LOW and (changed & self._latches or self.support(cause) & support):
                    for source in self._members(self.support(self._while_high(cause, control)) & changed)[:1]:
                        self._report(
                            f"{source.name} can change as it gates {user.name}: a glitch", user, source
                        )

    def check_latches(self) -> None:
        """At an edge, = acts before <=. A latch would catch the moment in between."""
        for latch in self._members(self._latches if self._blocking else 0):
            read = self.support(latch.load, latch.value)
            for early in self._members(read & self._blocking):
                if read & self._flops & ~self._blocking or read & self.support(early.clock):
                    reason = f"{early.name} is assigned with = at a clock edge and feeds the latch"
                    self._report(f"{reason} {latch.name}: a race", early, latch)

    def check_clocked_blocks(self) -> None:
        blocks: dict[Block, list[_Store]] = defaultdict(list)
        by_clock: dict[int, int] = defaultdict(int)
        for number in self._numbers(self._flops):
            blocks[self._stores[number].driver.block].append(self._stores[number])
            by_clock[self._stores[number].clock] |= 1 << number
        earlier = {
            late: sum(mask for early, mask in by_clock.items() if self._precedes(early, late))
            for late in by_clock
        }
        for block, members in blocks.items():
            reader, clock, read = members[0], members[0].clock, self._sampled(members)
            if read & self._inputs(clock):
                self._report(
                    f"the block that assigns {reader.name} reads its own clock, which races with the edge",
                    reader,
                )
            if self._resets(clock) & self.support(*(word for member in members for word in member.data)):
                self._report(
                    f"a reset can tick the clock of {reader.name}, which also samples that reset: a race",
                    reader,
                )
            for source in self._members(read & earlier[clock])[:1]:
                self._report(
                    f"{source.name} changes just as a derived clock samples it for {reader.name}: a race",
                    reader,
                    source,
                )
            for source in self._members(read & by_clock[clock] if block.samples_late else 0):
                if source.driver.block is not block:
                    self._report(
                        f"{source.name} has changed when a delay lets {reader.name} sample it", reader, source
                    )
            for source in self._members(read & self._blocking):
                if source.driver.block is not block and source.clock != self._graph.not_(clock):
                    self._report(
                        f"{source.name} is assigned with = in one clocked block and read in another: a race",
                        source,
                        reader,
                    )

    def _sampled(self, members: list[_Store]) -> int:
        """What a block reads at its edge, also through the latches that are open just after it."""
        read, fresh = 0, self.support(*(word for member in members for word in (*member.data, member.load)))
        while fresh:
            read |= fresh
            latches = self._members(fresh & self._latches)
            opened = [latch for latch in latches if self._while_high(members[0].clock, latch.load) != LOW]
            fresh = self.support(*(word for latch in opened for word in (latch.load, latch.value))) & ~read
        return read

    def _inputs(self, clock: int) -> int:
        return self.support(clock) & ~self._all

    def _resets(self, clock: int) -> int:
        """The signals that can raise a derived clock, by loading a register that it comes from."""
        loads = []
        for source in self._members(self.support(clock) & self._flops):
            known = source.q is not None and self._graph.value(source.value) is not None
            given = {source.q: source.value} if known and source.q is not None else {}
            if Substitution(self._graph, given).of(clock) != LOW:
                loads.append(source.load)
        return self.support(*loads)

    def _parents(self, clock: int) -> set[int]:
        """The clocks whose edges can tick this one. An enable that changes while its gate is shut cannot."""
        return {
            source.clock
            for number in self._numbers(self.support(clock) & self._flops)
            if (source := self._stores[number]).clock > HIGH
            and self.support(self._while_high(source.clock, clock)) >> number & 1
        }

    def _ancestors_of(self, clock: int) -> set[int]:
        if clock not in self._ancestors:
            self._ancestors[clock] = parents = self._parents(clock)
            self._ancestors[clock] = parents.union(*[self._ancestors_of(parent) for parent in parents])
        return self._ancestors[clock]

    def _precedes(self, early: int, late: int) -> bool:
        """One edge can cause both, and `early` comes first."""
        above = self._ancestors_of(late)
        if any(
            early == clock or self._inputs(early) & self._inputs(clock)
            for clock in above - {self._graph.not_(early)}
        ):
            return True
        return bool(above & self._ancestors_of(early)) and len(self._ancestors_of(early)) < len(above)
