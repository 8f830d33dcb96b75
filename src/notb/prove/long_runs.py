"""Long random runs of a question, to meet deep differences and to sample the states that can be reached."""

import random
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, groupby

from notb.circuit.environment import Pin
from notb.circuit.graph import FALSE
from notb.circuit.machine import Assembly
from notb.circuit.native import ALL, LANES, Simulator
from notb.circuit.questions import Question
from notb.circuit.simulation import Frame
from notb.prove.deadline import Deadline

_SAMPLES = 24
"""Taken evenly from a run, after a few more near its start."""
_SLICE = 10_000_000
"""Gate evaluations between two looks at the clock."""
EXACT_MEMORY_BITS = 1 << 25
"""Each takes 8 bytes. Larger memories are folded, so that a run may then be wrong."""


class _RandomDriver:
    """Logic that turns random bits into inputs that are by turns busy, idle and held.

    Its habits are state bits that never change by themselves: `habits` draws them anew for each lane.
    """

    def __init__(self, out: Assembly, question: Question) -> None:
        self._out, self._graph = out, out.graph
        self._odds: dict[int, int] = {}
        """For each habit, it is on in one lane out of 2 to this power."""
        self.pins: dict[Pin, int] = {}
        resets = question.environment.resets
        for (kind, port), group in groupby(
            sorted(pin for pin, _ in question.circuit.inputs), lambda p: p[:2]
        ):
            pins = list(group)
            if kind == "toggle":
                self.pins |= {pin: self._graph.and_(self._habit(2), self._chance(2)) ^ 1 for pin in pins}
            elif port in resets:
                self.pins[pins[0]] = self._graph.and_(self._habit(3), self._chance(5)) ^ resets[port] ^ 1
            else:
                self.pins |= zip(pins, self._port(len(pins)), strict=True)

    def _habit(self, halvings: int) -> int:
        q = self._out.state()
        self._odds[q] = halvings
        return q

    def _chance(self, halvings: int) -> int:
        return self._graph.all(self._out.pin(Pin("in", "", len(self._out.inputs))) for _ in range(halvings))

    def _port(self, width: int) -> list[int]:
        """With its habits on, a port mostly rests at all zeros or all ones, or always, or keeps its value."""
        graph, out = self._graph, self._out
        resting = graph.and_(self._habit(1), graph.or_(self._habit(1), self._chance(3) ^ 1))
        level, held = self._habit(1), graph.and_(self._habit(3), self._chance(4) ^ 1)
        bits = []
        for _ in range(width):
            before = out.state()
            bits.append(graph.mux(held, before, graph.mux(resting, level, self._chance(1))))
            out.update(before, bits[-1])
        return bits

    def habits(self, rng: random.Random) -> dict[int, int]:
        drawn = dict.fromkeys(self._odds, ALL)
        for q, halvings in self._odds.items():
            for _ in range(halvings):
                drawn[q] &= rng.getrandbits(LANES)
        return drawn


class _Runs:
    def __init__(self, question: Question, address_bits: int, searching: bool) -> None:
        out = Assembly()
        self.driver = _RandomDriver(out, question)
        copy = out.include(question.circuit, self.driver.pins.__getitem__)
        self.states = {state.q: copy(state.q) for state in question.circuit.states}
        self.handles = {memory.handle: copy(memory.handle) for memory in question.circuit.memories}
        raised = out.graph.any(copy.many(question.targets))
        self.failed = out.state()
        out.update(self.failed, out.graph.or_(self.failed, raised))
        stop, recorded = (raised, list(self.driver.pins.values())) if searching else (FALSE, [])
        self.simulator = Simulator(out.whole(), stop, recorded, address_bits)

    def start(self, seed: int) -> random.Random:
        rng = random.Random(seed)
        self.simulator.power_up(seed)
        self.simulator.set(self.driver.habits(rng))
        return rng


def search(question: Question, deadline: Deadline, longest: int) -> list[Frame]:
    """A run of at most so many steps that seems to raise a target. Raises TimeoutError."""
    memories, address_bits = question.circuit.memories, 32
    while (
        sum(memory.width << min(memory.address_bits, address_bits) for memory in memories) > EXACT_MEMORY_BITS
    ):
        address_bits -= 1
    runs = _Runs(question, address_bits, searching=True)
    for seed in count():
        steps = min(longest, 256 << min(3 * seed, 30))
        for _, lanes in _slices(runs, seed, steps):
            if lanes:
                return _inputs(runs, seed, steps, lanes & -lanes)
            deadline.check()
    raise AssertionError


def _slices(runs: _Runs, seed: int, steps: int) -> Iterator[tuple[int, int]]:
    """The length of each part of a run, and the lanes in which it ended by raising a target."""
    rng, simulator = runs.start(seed), runs.simulator
    most = max(1, min(_SLICE // simulator.size, simulator.longest_run))
    done, change = 0, 64
    while done < steps:
        length, lanes = simulator.run(min(most, steps - done, change - done))
        yield length, lanes
        done += length
        if done == change:  # habits last longer and longer, and in half of the lanes for good
            half, habits = (1 << LANES // 2) - 1, runs.driver.habits(rng)
            now = zip(habits.items(), simulator.get(list(habits)), strict=True)
            simulator.set({q: (old & half) | (new & ~half) for (q, new), old in now})
            change += change // 2


def _inputs(runs: _Runs, seed: int, steps: int, lane: int) -> list[Frame]:
    """Makes the same run again, to write down one lane of it."""
    pins, frames = list(runs.driver.pins), list[Frame]()
    for length, lanes in _slices(runs, seed, steps):
        trace = iter(runs.simulator.trace(length))
        frames += [{pin: 1 for pin in pins if next(trace) & lane} for _ in range(length)]
        if lanes:
            break
    return frames


class StateSampler:
    """Finds states that follow from given ones. Memories are folded small, since only guesses rest on it."""

    def __init__(self, question: Question) -> None:
        self._runs, self._seeds = _Runs(question, address_bits=8, searching=False), count(1)

    def after(
        self, state: Mapping[int, int], lanes: int, work: int, filled: Iterable[int] = ()
    ) -> Iterator[tuple[list[int], int]]:
        """From these values of the state bits, or from power-up if none are given, for so many gates' work.

        The memories in `filled` start as all ones.
        Each sample has the values of all state bits, and the lanes in which no target was raised before.
        """
        runs, simulator = self._runs, self._runs.simulator
        runs.start(next(self._seeds))
        simulator.set({runs.states[q]: value & ALL for q, value in state.items()})
        for handle in filled:
            simulator.fill(runs.handles[handle])
        wanted, done = [*runs.states.values(), runs.failed], 0
        steps = max(8, work // simulator.size)
        while lanes & ALL and done < steps:
            done += simulator.run(min(1 + done // 2, 1 + steps // _SAMPLES))[0]
            *values, failed = simulator.get(wanted)
            lanes &= ALL ^ failed
            yield values, lanes
