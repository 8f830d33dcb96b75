"""Generated programs in a simulator. All have the same inputs, so that a batch shares one stimulus."""

import random
from collections.abc import Sequence

import numpy as np

from benchmarks.audit.programs.program import CONTROLS, INPUTS, KEY, Dialect, Program
from benchmarks.audit.simulators import Design, simulated_apart
from benchmarks.audit.waves import Interface, Pin, Port, Trace, Waves

_WIDTHS = dict.fromkeys(CONTROLS, 1) | {"key": 32} | INPUTS
_INTERFACE = Interface(
    ports=[Port(name, "input", width) for name, width in _WIDTHS.items()],
    clocks=[Pin("in", "clk"), Pin("in", "clk2")],
    resets={"rst": 1, "rst_n": 0},
)
_OPENING = 5
"""Steps: a cycle of both clocks."""


def stimulus(seed: int, steps: int) -> Waves:
    """A step changes either the clocks, or the latches' enable, or the data and the resets."""
    rng = random.Random(seed)
    values = _data(rng) | {"clk": 0, "clk2": 0, "en": rng.getrandbits(1), "rst": 0, "rst_n": 1}
    at_power_up, rows = dict(values), []
    values |= _INTERFACE.resets
    for step in range(steps):
        if step % 2:
            values["clk"] ^= step < _OPENING or rng.random() < 0.9
            values["clk2"] ^= step < _OPENING or rng.random() < 0.7
        elif step and rng.random() < 0.2:
            values["en"] ^= 1
        elif step:
            values |= _data(rng)
            if step > _OPENING:
                values |= {"rst": rng.random() < 0.05, "rst_n": rng.random() > 0.05}
        rows.append([values[pin.port] >> pin.bit & 1 for pin in _INTERFACE.pins])
    return Waves(_INTERFACE, np.array([rows], np.uint8), np.arange(steps)[None] >= _OPENING - 1, at_power_up)


def _data(rng: random.Random) -> dict[str, int]:
    def value(width: int) -> int:
        corners = [0, (1 << width) - 1, 1 << width - 1, 1]
        return rng.choice(corners) if rng.random() < 0.2 else rng.getrandbits(width)

    return {name: value(width) for name, width in INPUTS.items()} | {"key": rng.choice([KEY, KEY, 0])}


def ports_of(program: Program) -> list[Port]:
    outputs = [Port(name, "output", width) for name, width in program.output_widths().items()]
    return [*_INTERFACE.ports, *outputs]


def traces(programs: Sequence[Program], dialect: Dialect, waves: Waves) -> list[Trace | str]:
    """Each program's outputs in the dialect's simulator, or that simulator's error."""
    designs = [
        Design(each.text(dialect, f"_{n}"), f"t_{n}", ports_of(each)) for n, each in enumerate(programs)
    ]
    return simulated_apart(designs, waves, "verilator" if dialect == "verilator" else "icarus 13")
