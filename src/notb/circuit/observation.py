"""What machines show under a stimulus."""

from collections.abc import Iterator

from notb.circuit.machine import Machine, Output
from notb.circuit.simulation import simulate
from notb.circuit.stimulus import Stimulus


def run(machine: Machine, stimulus: Stimulus) -> Iterator[list[int]]:
    if stimulus.pace.by_cycle and not machine.by_cycle:
        raise ValueError("this machine needs a stimulus in levels")
    return simulate(machine.circuit, stimulus.frames, stimulus.lanes)


def shown(output: Output, values: list[int], lane: int = 0) -> str:
    """An output in one lane, in binary with x and z, high bit first."""
    digits = ["0"] * len(output.one)
    for digit, rail in (("1", output.one), ("x", output.unknown), ("z", output.floating)):
        for bit, literal in enumerate(rail):
            if values[literal] >> lane & 1:
                digits[bit] = digit
    return "".join(reversed(digits))
