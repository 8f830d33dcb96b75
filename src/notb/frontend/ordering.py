"""Hazards within one block: a simulator runs it too early, too late or never, and so parts from hardware."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from notb.circuit.wordnodes import Op, ones
from notb.frontend.draft import Draft
from notb.frontend.draftgraph import Pending
from notb.frontend.effects import Effects, signals_in
from notb.frontend.faults import Fault
from notb.frontend.nets import Nets
from notb.frontend.records import Access, Bits, Block, Driver, Variable


def check_order(nets: Nets) -> None:
    draft, watched = nets.draft, defaultdict[Block, int](int)
    for number, (driver, _) in enumerate(nets.watched):
        watched[driver.block] |= (driver.blocking and driver.block.kind != "continuous") << number
    for block, drivers in list(nets.reached.items()):
        if block.delayed:
            draft.notes["delays are ignored"] = None
        for fault in [*block.faults, *(driver.fault for driver in drivers if driver.fault)]:
            draft.report(fault)
        if block.kind == "combinational":
            _check_stale_reads(draft, block, drivers)
        if block.kind in ("combinational", "continuous") and block.waits_for != "everything":
            _check_sensitivity(draft, block, drivers)
        if watched[block]:
            _check_overtaken(nets, block, watched[block])
    _check_late_clocks(nets)


def _check_late_clocks(nets: Nets) -> None:
    """A block whose clock comes late samples what the others have just assigned."""
    delays: dict[int, set[Driver]] = {}
    for block, (clock, follows) in nets.stores.clocks.items():
        for driver, bits in _watched(nets, follows | nets.stores.triggers[block]):
            if driver.nonblocking:
                reason = f"{bits.variable.name} drives a clock or a reset, and its <= makes it change"
                nets.draft.report(
                    Fault(f"{reason} late or twice: a race", driver.place, hazard=True), block.place
                )
        own = {
            driver
            for driver, _ in _watched(nets, follows)
            if driver.block.delayed and driver.block.kind != "clocked"
        }
        for driver in sorted(own ^ delays.setdefault(clock, own), key=lambda each: each.place.line or 0):
            reason = "a delay makes a clock reach some blocks later than others"
            nets.draft.report(Fault(reason, driver.place, hazard=True), block.place)


def _watched(nets: Nets, follows: int) -> Iterator[tuple[Driver, Bits]]:
    while follows:
        number = follows.bit_length() - 1
        follows ^= 1 << number
        yield nets.watched[number]


def _check_stale_reads(draft: Draft, block: Block, drivers: dict[Driver, Bits]) -> None:
    """In `y = t; t = a;`, hardware gives y the new t."""
    reads: dict[Variable, set[Access]] = defaultdict(set)
    for access in block.accesses:
        if not access.write:
            reads[access.bits.variable].add(access)
    for driver, bits in drivers.items():
        if driver.blocking or block.waits_for == "everything":  # after a <=, any other block runs again
            early = draft.graph.any_of(
                sorted({each.guard for each in reads[bits.variable] if each.bits.overlaps(bits)})
            )
            if draft.graph.possible(draft.graph.and_(early, driver.enable)):
                name = bits.variable.name
                reason = f"{name} is read before the block assigns it, so a simulator sees its old value"
                draft.report(Fault(reason, block.place, hazard=True))


def _check_overtaken(nets: Nets, block: Block, own: int) -> None:
    """A wire that follows a variable has not caught up just after `=`.

    A combinational block runs again when it has, so there it matters only if the variable changes once more.
    """
    graph, accesses = nets.draft.graph, block.accesses
    for at, read in enumerate(accesses):
        follows = 0
        for bits, mask in () if read.write else nets.followers.get(read.bits.variable, ()):
            follows |= mask & own if bits.overlaps(read.bits) else 0
        for driver, source in _watched(nets, follows):
            if source.variable is read.bits.variable:
                continue
            racing = graph.and_(read.guard, _written(nets, accesses[:at], source))
            if block.kind == "combinational":
                racing = graph.and_(racing, _written(nets, accesses[at:], source))
            if graph.possible(racing):
                wire, variable = read.bits.variable.name, source.variable.name
                reason = f"{wire} follows {variable}, but is read just as that changes: a race"
                nets.draft.report(Fault(reason, driver.place, hazard=True))
                return


def _written(nets: Nets, accesses: list[Access], bits: Bits) -> int:
    """The condition under which one of these writes to the bits."""
    return nets.draft.graph.any_of(
        [each.guard for each in accesses if each.write and each.bits.overlaps(bits)]
    )


def _changes(draft: Draft, variable: Variable, but_for: Block | None = None) -> bool:
    drivers = [
        driver for group in variable.drivers.values() for driver in group if driver.block is not but_for
    ]
    tied = all(
        each.block.kind == "continuous" and draft.graph.value(each.data) is not None for each in drivers
    )
    return bool(variable.writes or variable.fault) or not tied


def _check_sensitivity(draft: Draft, block: Block, drivers: dict[Driver, Bits]) -> None:
    if block.waits_for == "list":
        wakers = {bits.variable for bits in _reads(draft, block.listed)}
        missed = {bits.variable for bits in _unlisted(draft, block, drivers)}
    else:
        reads = [access for access in block.accesses if not access.write]
        wakers = {access.bits.variable for access in reads if not access.called}
        missed = {access.bits.variable for access in reads} - wakers
        missed -= {
            bits.variable
            for driver, bits in drivers.items()
            if driver.blocking and not _changes(draft, bits.variable, block)
        }
        if block.body is not None and (missed or not any(_changes(draft, each, block) for each in wakers)):
            named = (
                set(signals_in(block.body)) - Effects(block.body).written
            )  # also in a branch that never runs
            wakers |= {draft.variable(symbol) for symbol in named}
            missed -= wakers
    if names := sorted(variable.name for variable in missed if _changes(draft, variable)):
        reason = f"incomplete sensitivity list: a simulator misses changes of {', '.join(names)}"
        draft.report(Fault(reason, block.place, hazard=True))
    if block.body is not None and not any(each.is_net or _changes(draft, each, block) for each in wakers):
        reason = "this block reads no signal that changes, so a simulator never runs it"
        draft.report(Fault(reason, block.place, hazard=True))


def _plain(draft: Draft, word: int) -> Bits | None:
    """The bits of a signal that the word is, if it is no more than that."""
    nodes = draft.graph.nodes
    op, width, operands, value = nodes[word]
    if op == Op.SLICE and nodes[operands[0]].op == Pending.SIGNAL:
        return Bits(*draft.signals[nodes[operands[0]].value], value, width)
    return Bits(*draft.signals[value], 0, width) if op == Pending.SIGNAL else None


def _reads(draft: Draft, words: Iterable[int], skip: Iterable[int] = ()) -> Iterator[Bits]:
    """The signals that the words are computed from, but for those behind `skip`."""
    seen, stack = set(skip), list(words)
    while stack:
        if (word := stack.pop()) in seen:
            continue
        seen.add(word)
        op, width, operands, value = draft.graph.nodes[word]
        if (bits := _plain(draft, word)) is not None:
            yield bits
            continue
        if op == Pending.ELEMENT:
            yield Bits(draft.signals[value][0], None, 0, width)
        stack += operands


def _unlisted(draft: Draft, block: Block, drivers: dict[Driver, Bits]) -> Iterator[Bits]:
    listed = [part for word in block.listed for part in draft.graph.parts(word)]
    own = [bits for driver, bits in drivers.items() if driver.blocking]
    covered: dict[tuple[Variable, int | None], int] = defaultdict(int)
    for variable, address, low, width in [*filter(None, (_plain(draft, word) for word in listed)), *own]:
        covered[variable, address] |= ones(width) << low
    for bits in _reads(draft, [word for driver in drivers for word in (driver.data, driver.enable)], listed):
        addresses = range(bits.variable.depth) if bits.address is None else [bits.address]
        if any(ones(bits.width) << bits.low & ~covered[bits.variable, address] for address in addresses):
            yield bits
