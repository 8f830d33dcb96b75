"""Simulation in machine code, 64 lanes at a time, for runs of up to millions of steps.

It only guides the prover: what it finds is replayed by `simulation`, or proven.
"""

import ctypes
from array import array
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import wasmtime

from notb.circuit import words
from notb.circuit.copier import Copier
from notb.circuit.graph import FALSE, OPERATION, TRUE, Graph, Operation
from notb.circuit.machine import Circuit
from notb.circuit.memory import CircuitMemory

LANES = 64
ALL = (1 << LANES) - 1
_RANDOM, _RECORD, _READ, _WRITE, _CLEAR = range(5)
_PAGE = 1 << 16
_TRACE_VALUES = 1 << 18


@cache
def _compiled() -> tuple[wasmtime.Engine, wasmtime.Module]:
    config = wasmtime.Config()
    config.parallel_compilation = False
    # By default it reserves gigabytes of addresses, which a worker's limit does not allow.
    config.memory_reservation = config.memory_reservation_for_growth = config.memory_guard_size = 0
    engine = wasmtime.Engine(config)
    return engine, wasmtime.Module(engine, files(__package__).joinpath("native.wat").read_text("ascii"))


class _Gates(Copier):
    """Leaves nothing but gates and reads."""

    def _add(self, index: int, columns: list[list[int]]) -> list[int]:
        return words.compress(columns, self.target.and_, self.target.or_, self.target.xor)

    def _operate(self, index: int, operation: Operation) -> list[int]:
        if operation.kind == "read":
            return self.target.operate(operation)
        if operation.kind == "divide":
            return words.in_gates(self.target, operation)
        a, b = operation.operands
        return self._add(index, words.partial_products(self.target.and_, a, b, operation.width))


class Simulator:
    """Every input takes random bits in each step. The literals of `recorded` can be read after a run."""

    def __init__(self, circuit: Circuit, stop: int, recorded: Sequence[int], address_bits: int) -> None:
        """A memory ignores all but its low `address_bits`, which bounds the room that it takes."""
        self._circuit, self._graph, self._recorded = circuit, Graph(), len(recorded)
        self._copy = _Gates(circuit.graph, self._graph, lambda _: self._graph.leaf())
        following = self._copy.many(state.next for state in circuit.states)
        self._memories = [
            memory.copied(self._copy(memory.handle), self._copy.many)._replace(
                address_bits=min(memory.address_bits, address_bits)
            )
            for memory in circuit.memories
        ]
        self._states = {state.q: self._copy(state.q) for state in circuit.states}
        self._table, self._ports = array("i"), array("i")
        self._stop = self._graph.leaf()
        inputs = self._copy.many(literal for _, literal in circuit.inputs)
        self._program(inputs, following, self._copy(stop), self._copy.many(recorded))
        self._load()

    @property
    def size(self) -> int:
        """Roughly the gates that a step is worth."""
        return len(self._table) // 4 + LANES * len(self._ports)

    @property
    def longest_run(self) -> int:
        return _TRACE_VALUES // max(1, self._recorded)

    def _program(self, inputs: list[int], following: list[int], stop: int, recorded: list[int]) -> None:
        graph = self._graph
        writing = [[graph.any(write.enable) for write in memory.writes] for memory in self._memories]
        buffers = [graph.leaf() for _ in following]
        self._bases, self._ports_start = {}, 16 * len(graph)
        for memory in self._memories:
            self._bases[memory.handle] = self._ports_start
            self._ports_start += 8 * memory.bits
        for literal in inputs:
            self._table.extend((_RANDOM, 8 * literal, 0, 0))
        self._logic()
        for literal in recorded:
            self._table.extend((_RECORD, 8 * literal, 0, 0))
        for memory, enables in zip(self._memories, writing, strict=True):
            base = self._bases[memory.handle]
            for write, lanes in zip(memory.writes, enables, strict=True):
                self._access(_WRITE, memory, write.address, write.enable, write.data, lanes)
            self._table.extend((_CLEAR, base, base + 8 * memory.bits, 8 * memory.clear))
        moves = [*zip(buffers, following, strict=True), *zip(self._states.values(), buffers, strict=True)]
        for out, literal in [(self._stop, stop), *moves]:
            self._table.extend((8 * out, 8 * TRUE, 8 * literal, 8 * FALSE))

    def _logic(self) -> None:
        graph, memories = self._graph, {memory.handle: memory for memory in self._memories}
        for node, (s, a, b) in enumerate(zip(graph.select, graph.high, graph.low, strict=True)):
            if s >= 0:
                self._table.extend((16 * node, 8 * s, 8 * a, 8 * b))
            elif s == OPERATION and b == 0:
                read = graph.operations[a]
                bits = range(2 * node, 2 * (node + read.width), 2)
                self._access(_READ, memories[read.memory], read.operands[1], [TRUE] * read.width, bits, TRUE)

    def _access(
        self,
        code: int,
        memory: CircuitMemory,
        address: Sequence[int],
        enable: list[int],
        data: Sequence[int],
        lanes: int,
    ) -> None:
        self._table.extend(
            (code, self._bases[memory.handle], self._ports_start + 4 * len(self._ports), 8 * lanes)
        )
        self._ports.extend((memory.address_bits, memory.width))
        self._ports.extend(8 * bit for bit in reversed(address[: memory.address_bits]))
        self._ports.extend(8 * bit for pair in zip(enable, data, strict=True) for bit in pair)

    def _load(self) -> None:
        """Lays out the values, the memories, the ports, the table and the trace, in that order."""
        self._ports.extend([0] * (len(self._ports) % 2))
        self._first = self._ports_start + 4 * len(self._ports)
        self._trace = self._first + 4 * len(self._table)
        pages = (self._trace + 8 * max(_TRACE_VALUES, self._recorded)) // _PAGE + 1
        engine, module = _compiled()
        self._store = wasmtime.Store(engine)
        memory = wasmtime.Memory(self._store, wasmtime.MemoryType(wasmtime.Limits(pages, pages)))
        self._exports: Any = wasmtime.Instance(self._store, module, [memory]).exports(self._store)
        start = ctypes.addressof(memory.data_ptr(self._store).contents)
        self._bytes = memoryview((ctypes.c_char * (pages * _PAGE)).from_address(start)).cast("B")
        self._bytes[self._ports_start : self._trace] = self._ports.tobytes() + self._table.tobytes()
        self._values, self._used = self._bytes.cast("Q"), False
        self._values[TRUE] = ALL

    def power_up(self, seed: int) -> None:
        self._exports["seed"].set_value(self._store, seed * 0x9E3779B97F4A7C15 % (1 << 62) | 1)
        self.set({state.q: ALL * state.initial for state in self._circuit.states})
        for memory in self._memories:
            base, count = self._bases[memory.handle], 1 << memory.address_bits
            if memory.fill or self._used:
                self._bytes[base : base + 8 * memory.bits] = _in_lanes(memory.fill, memory.width) * count
            for address, value in memory.contents:
                at = base + 8 * memory.width * (address % count)
                self._bytes[at : at + 8 * memory.width] = _in_lanes(value, memory.width)
        self._used = True

    def fill(self, handle: int) -> None:
        """Sets every bit of a memory."""
        memory = next(memory for memory in self._memories if memory.handle == self._copy(handle))
        base = self._bases[memory.handle]
        self._bytes[base : base + 8 * memory.bits] = b"\xff" * (8 * memory.bits)

    def set(self, state: Mapping[int, int]) -> None:
        for q, lanes in state.items():
            self._values[self._states[q]], self._values[self._states[q] + 1] = lanes, lanes ^ ALL

    def get(self, states: Sequence[int]) -> list[int]:
        return [self._values[self._states[q]] for q in states]

    def run(self, steps: int) -> tuple[int, int]:
        """At most `longest_run` steps, until `stop` is high. Returns their number, and its lanes."""
        self._exports["trace"].set_value(self._store, self._trace)
        left: int = self._exports["run"](self._store, self._first, self._trace, steps, 8 * self._stop)
        return steps - left, self._values[self._stop]

    def trace(self, steps: int) -> list[int]:
        """The recorded literals in the first step of the last run, then in the second, and so on."""
        return self._values[self._trace // 8 :][: steps * self._recorded].tolist()


def _in_lanes(value: int, width: int) -> bytes:
    return array("Q", [ALL * bit for bit in words.constant(value, width)]).tobytes()
