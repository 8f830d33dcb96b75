"""Random inputs with no races."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint8]
"""By run, then step, then bit."""
Trace = NDArray[np.uint8]
"""The outputs as the characters 0, 1, x and z: by run, then step, then bit, in the order of `output_bits`."""
X, Z = b"xz"
_SPELL = 48
"""The clock phases for which an input stays even, sparse, dense, small or slow, in most runs."""


class Port(NamedTuple):
    name: str
    direction: str
    width: int


class Pin(NamedTuple):
    kind: Literal["in", "drive"]
    """`drive` says whether the outside drives an inout."""
    port: str
    bit: int = 0


@dataclass(frozen=True)
class Interface:
    ports: Sequence[Port]
    clocks: Sequence[Pin]
    resets: dict[str, int]
    """The active level of each."""
    reset_cycles: int = 1
    gates: Sequence[Pin] = ()
    """Inputs other than clocks that can make an edge. Data that changed with one would race with it."""

    @property
    def pins(self) -> list[Pin]:
        kinds = {"input": ["in"], "inout": ["in", "drive"], "output": []}
        return [
            Pin(kind, port.name, bit)
            for port in self.ports
            for kind in kinds[port.direction]
            for bit in range(port.width)
        ]


@dataclass
class Waves:
    interface: Interface
    levels: Bits
    live: NDArray[np.bool_]
    """By run and step: whether the opening reset is over."""
    at_power_up: dict[str, int] | None = None
    """Each input's value before the first step. By default clocks are low, and all else is X."""

    @staticmethod
    def random(interface: Interface, cycles: int, runs: int) -> "Waves":
        """So many cycles after the opening resets, shared among runs that each start at power-up.

        Each clock phase has a step that changes data, one for each input that gates a clock, and the edge.
        """
        rng, pins, clocks = np.random.default_rng(0), interface.pins, list(interface.clocks)
        phases = 2 if clocks else 1
        opening = phases * interface.reset_cycles if interface.resets else 0
        levels = _by_phase(interface, rng, runs, opening + phases * math.ceil(cycles / runs), opening)
        turns = [[pin] for pin in interface.gates] + [clocks] * bool(clocks)
        levels = levels.repeat(len(turns) + 1, axis=1)
        for delay, turn in enumerate(turns, 1):
            for column in map(pins.index, turn):
                levels[:, delay:, column] = levels[:, :-delay, column].copy()
                levels[:, :delay, column] *= pins[column] not in clocks
        live = np.arange(levels.shape[1]) >= opening * (len(turns) + 1)
        return Waves(interface, levels, np.broadcast_to(live, levels.shape[:2]))


def _by_phase(interface: Interface, rng: np.random.Generator, runs: int, steps: int, opening: int) -> Bits:
    pins = interface.pins
    levels = np.zeros((runs, steps, len(pins)), np.uint8)
    for kind, port in dict.fromkeys(pin[:2] for pin in pins):
        columns = [index for index, pin in enumerate(pins) if pin[:2] == (kind, port)]
        for run in range(runs):
            if port in interface.resets:
                asserted = rng.random((steps, 1)) < (0.01, 0.0005, 0.003, 0.05)[run % 4]
                asserted[: opening + 1] = True
                levels[run][:, columns] = asserted == interface.resets[port]
            else:
                levels[run][:, columns] = _word(rng, steps, len(columns), _SPELL << 5 * (run % 4 == 1))
    for number, clock in enumerate(interface.clocks):
        toggles = rng.random((runs, steps)) < (0.7 if number else 1)
        toggles[:, :opening] = True
        levels[:, :, pins.index(clock)] = toggles.cumsum(axis=1) & 1
    return levels


def _word(rng: np.random.Generator, steps: int, width: int, spell: int) -> Bits:
    """By spells even, sparse, dense, small or slow: evenly random bits would fill no queue."""

    def by_spell(*choices: float) -> NDArray[np.float64]:
        return rng.choice(choices, math.ceil(steps / spell)).repeat(spell)[:steps, None]

    bits = rng.integers(256, size=(steps, width), dtype=np.uint8) < by_spell(128, 128, 128, 8, 40, 216, 250)
    bits &= np.arange(width) < by_spell(width, width, width, width, 3, 5)
    fresh = rng.random(steps) < by_spell(1, 1, 1, 0.1, 0.02)[:, 0]
    word: Bits = bits[np.maximum.accumulate(np.arange(steps) * fresh)].astype(np.uint8)
    return word


def outputs_of(ports: Iterable[Port]) -> list[Port]:
    return sorted(port for port in ports if port.direction != "input")


def output_bits(ports: Iterable[Port]) -> list[tuple[str, int]]:
    return [(port.name, bit) for port in outputs_of(ports) for bit in reversed(range(port.width))]


def first_mismatch(ports: Iterable[Port], where: NDArray[np.bool_], ours: Trace, theirs: Trace) -> str:
    run, step, bit = np.unravel_index(where.argmax(), where.shape)
    name, index = output_bits(ports)[bit]
    values = f"ours {chr(ours[run, step, bit])}, simulated {chr(theirs[run, step, bit])}"
    return f"bit {index} of {name} in step {step} of run {run}: {values}"
