"""Random inputs with no races, and what NoTB's circuit shows under them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from notb.circuit.environment import LIVE, Environment, Pin
from notb.circuit.machine import Machine
from notb.circuit.netlist import Netlist
from notb.circuit.simulation import simulate

Bits = NDArray[np.uint8]
"""By run, then step, then bit."""
Trace = NDArray[np.uint8]
"""The outputs as the characters 0, 1, x and z: by run, then step, then bit, in the order of `output_bits`."""
X = ord("x")
_SPELL = 48
"""The clock phases for which an input keeps its temper, in most runs."""


@dataclass
class Waves:
    """Each clock phase has a step that changes data, one for each input that gates a clock, and the edge."""

    environment: Environment
    pins: list[Pin]
    levels: Bits
    live: NDArray[np.bool_]
    """By run and step: whether the opening reset is over."""

    @staticmethod
    def random(
        environment: Environment, cycles: int, runs: int, seed: int = 0, gates: Sequence[Pin] = ()
    ) -> "Waves":
        """So many cycles after the opening resets, shared among runs that each start at power-up."""
        rng = np.random.default_rng(seed)
        pace = 2 if environment.clocks else 1
        opening = pace * environment.reset_cycles if environment.resets else 0
        steps = opening + pace * math.ceil(cycles / runs)
        pins = [pin for pin in environment.pins() if pin.kind != "toggle"]
        levels = np.zeros((runs, steps, len(pins)), np.uint8)
        for kind, port in dict.fromkeys(pin[:2] for pin in pins):
            columns = [index for index, pin in enumerate(pins) if pin[:2] == (kind, port)]
            for run in range(runs):
                if port in environment.resets:
                    asserted = rng.random((steps, 1)) < (0.01, 0.0005, 0.003, 0.05)[run % 4]
                    asserted[: opening + 1] = True
                    levels[run][:, columns] = asserted == environment.resets[port]
                else:
                    levels[run][:, columns] = _word(rng, steps, len(columns), _SPELL << 5 * (run % 4 == 1))
        for number, clock in enumerate(environment.clocks):
            toggles = rng.random((runs, steps)) < (0.7 if number else 1)
            toggles[:, :opening] = True
            levels[:, :, pins.index(clock)] = toggles.cumsum(axis=1) & 1
        turns = [[pin] for pin in gates] + [environment.clocks] * bool(environment.clocks)
        levels = levels.repeat(len(turns) + 1, axis=1)
        for delay, turn in enumerate(turns, 1):
            for column in map(pins.index, turn):
                levels[:, delay:, column] = levels[:, :-delay, column].copy()
                levels[:, :delay, column] *= pins[column] not in environment.clocks
        live = np.arange(levels.shape[1]) >= opening * (len(turns) + 1)
        return Waves(environment, pins, levels, np.broadcast_to(live, levels.shape[:2]))


def gating_inputs(designs: Iterable[Netlist], environment: Environment) -> list[Pin]:
    """Inputs other than clocks that can make an edge. Data that changed with one would race with it."""
    pins = set()
    for design in designs:
        leaves = design.graph.support({register.clock for register in design.registers})
        for name, word in design.inputs.items():
            pins |= {Pin("in", name, bit) for bit, leaf in enumerate(word) if leaf in leaves}
    return sorted(pins - set(environment.clocks))


def _word(rng: np.random.Generator, steps: int, width: int, spell: int) -> Bits:
    """By spells even, sparse, dense, small or slow: evenly random bits would fill no queue."""

    def by_spell(*choices: float) -> NDArray[np.float64]:
        return rng.choice(choices, math.ceil(steps / spell)).repeat(spell)[:steps, None]

    bits = rng.integers(256, size=(steps, width), dtype=np.uint8) < by_spell(128, 128, 128, 8, 40, 216, 250)
    bits &= np.arange(width) < by_spell(width, width, width, width, 3, 5)
    fresh = rng.random(steps) < by_spell(1, 1, 1, 0.1, 0.02)[:, 0]
    word: Bits = bits[np.maximum.accumulate(np.arange(steps) * fresh)].astype(np.uint8)
    return word


def output_bits(environment: Environment) -> list[tuple[str, int]]:
    ports = [port for port in environment.ports if port.direction != "input"]
    return [(port.name, bit) for port in ports for bit in reversed(range(port.width))]


def predicted(machine: Machine, waves: Waves) -> Trace:
    """What the circuit that NoTB proves shows. All is X during the opening reset."""
    clocks = [waves.pins.index(clock) for clock in waves.environment.clocks]
    toggles = waves.levels[:, :, clocks] ^ np.roll(waves.levels[:, :, clocks], -1, axis=1)
    pins = [*waves.pins, *(clock._replace(kind="toggle") for clock in waves.environment.clocks), LIVE]
    levels = np.concatenate([waves.levels, toggles, waves.live[:, :, None].astype(np.uint8)], axis=2)
    if not machine.circuit.states:  # every step can be a lane of its own
        levels = levels.reshape(-1, 1, len(pins))
    outputs = [(machine.outputs[name], bit) for name, bit in output_bits(waves.environment)]
    rails = [rail[bit] for output, bit in outputs for rail in (output.one, output.unknown, output.floating)]
    lanes = len(levels)
    frames = (dict(zip(pins, row, strict=True)) for row in _to_lanes(levels))
    rows = list(map(itemgetter(*rails), simulate(machine.circuit, frames, lanes)))
    shown = _from_lanes(rows, lanes).reshape(*waves.live.shape, -1, 3)
    trace: Trace = ord("0") + shown[..., 0]
    trace[shown[..., 2] == 1] = ord("z")
    trace[shown[..., 1] == 1] = X
    trace[~waves.live] = X
    return trace


def _to_lanes(levels: Bits) -> list[list[int]]:
    packed = np.packbits(levels.transpose(1, 2, 0), axis=2, bitorder="little")
    if packed.shape[2] > 8:
        return [[int.from_bytes(pin.tobytes(), "little") for pin in step] for step in packed]
    words = np.ascontiguousarray(np.pad(packed, [(0, 0), (0, 0), (0, 8 - packed.shape[2])])).view("<u8")
    rows: list[list[int]] = words[:, :, 0].tolist()
    return rows


def _from_lanes(rows: list[tuple[int, ...]], lanes: int) -> Bits:
    if lanes > 64:
        data = b"".join(value.to_bytes(math.ceil(lanes / 8), "little") for row in rows for value in row)
    else:
        data = np.array(rows, "<u8").tobytes()
    packed = np.frombuffer(data, np.uint8).reshape(len(rows), len(rows[0]), -1)
    return np.unpackbits(packed, axis=2, count=lanes, bitorder="little").transpose(2, 0, 1)
