"""The words of a FIFO that are waiting to be read. They have been written, so they are known."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from notb.circuit import words
from notb.circuit.graph import Graph
from notb.circuit.machine import Circuit
from notb.prove.structure import Structure, Word


class Queue(NamedTuple):
    """A claim that every bit is 1 in some words of a memory: `length` of them, from `head` on, wrapping."""

    handle: int
    head: Word
    length: Word
    is_tail: bool
    """`length` is where the queue ends instead, in as many bits as `head` has."""

    def contains(self, graph: Graph, state: Callable[[int], int], address: list[int]) -> int:
        head, length = (list(map(state, word)) for word in (self.head, self.length))
        if self.is_tail:
            length = words.subtract(graph, length, head)
        distance = words.subtract(graph, address, head[: len(address)])
        return words.less(graph, words.resize(distance, len(length)), length)


def possible_queues(circuit: Circuit, structure: Structure) -> Iterator[Queue]:
    """From each register in a read address, to one in a write address or for as long as a counter says."""
    graph = circuit.graph
    counters = [word for word in structure.words if structure.is_added_to(word)]

    def counters_in(literals: list[int], widths: set[int]) -> list[Word]:
        support = graph.support(literals)
        return [word for word in counters if len(word) in widths and word[0] in support]

    for memory in (memory for memory in circuit.memories if memory.of_rails):
        reads = [each for each in graph.operations if each.kind == "read" and each.memory == memory.handle]
        bits = memory.address_bits
        tails = counters_in([bit for write in memory.writes for bit in write.address], {bits + 1})
        counts = counters_in([bit for write in memory.writes for bit in write.enable], {bits + 1})
        for head in counters_in([bit for read in reads for bit in read.operands[1]], {bits, bits + 1}):
            if len(head) > bits and tails:
                yield from (Queue(memory.handle, head, tail, is_tail=True) for tail in tails if tail != head)
            else:
                yield from (Queue(memory.handle, head, count, is_tail=False) for count in counts)
