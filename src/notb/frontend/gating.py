"""Turns clock gates into enables.

In `clk & l`, where the latch l is open while clk is low, l holds what it was given just before clk rose. So
a register on that clock is one on clk, with the latch's input as its enable. That is exact, it lets a design
step by whole cycles, and it leaves no loop where a register gates its own clock.
"""

from notb.circuit.design import Memory, Storage
from notb.circuit.wordgraph import Substitution, WordGraph
from notb.circuit.wordnodes import HIGH, LOW, Op


def remove_gates(graph: WordGraph, registers: list[Storage], memories: list[Memory]) -> None:
    latches = {each.q: each for each in registers if each.clock == LOW}
    if not latches:
        return
    writes = [write for memory in memories for write in memory.writes]
    clocks = sorted({each.clock for each in registers} | {write.clock for write in writes})
    ungated = {clock: _ungated(graph, latches, clock) for clock in clocks}
    for register in registers:
        register.clock, enable = ungated[register.clock]
        register.d = graph.mux(enable, register.d, register.q)
    for write in writes:
        write.clock, enable = ungated[write.clock]
        write.enable = graph.and_(enable, write.enable)


def _ungated(graph: WordGraph, latches: dict[int, Storage], clock: int) -> tuple[int, int]:
    """The clock behind all its gates, and when they let an edge through."""
    enable, seen = HIGH, set()
    while clock not in seen and (found := _behind_gate(graph, latches, clock)) is not None:
        seen.add(clock)
        clock, enable = found[0], graph.and_(enable, found[1])
    return clock, enable


def _behind_gate(graph: WordGraph, latches: dict[int, Storage], clock: int) -> tuple[int, int] | None:
    for load in dict.fromkeys(latches[word].load for word in graph.cone([clock]) if word in latches):
        source = graph.not_(load)
        if Substitution(graph, {source: LOW}).of(clock) != LOW:
            continue
        passed = Substitution(graph, {source: HIGH}).of(clock)
        leaves = [
            word for word in graph.cone([passed]) if graph.nodes[word].op in (Op.INPUT, Op.STATE, Op.READ)
        ]
        if all(leaf in latches and latches[leaf].load == load for leaf in leaves):
            return source, Substitution(graph, {leaf: latches[leaf].value for leaf in leaves}).of(passed)
    return None
