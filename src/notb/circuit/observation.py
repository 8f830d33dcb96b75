"""What machines show under a stimulus."""

from collections.abc import Iterable, Iterator

from notb.circuit.environment import LIVE
from notb.circuit.machine import Goal, Machine, Output
from notb.circuit.simulation import simulate
from notb.circuit.stimulus import Stimulus

View = tuple[int, ...]


def run(machine: Machine, stimulus: Stimulus) -> Iterator[list[int]]:
    if stimulus.pace.by_cycle and not machine.by_cycle:
        raise ValueError("this machine needs a stimulus in levels")
    return simulate(machine.circuit, stimulus.frames, stimulus.lanes)


def view(machine: Machine, values: list[int]) -> View:
    """All that counts of one step. Equivalent machines have equal views under any stimulus."""
    seen: list[int] = []
    for output in machine.outputs.values():
        seen += output_view(output, values)
    return tuple(seen)


def output_view(output: Output, values: list[int]) -> list[int]:
    compared = values[output.compared]
    return [compared, *[values[rail] & compared for rail in output.one + output.unknown + output.floating]]


def signature(machine: Machine, stimulus: Stimulus, goals: Iterable[Goal] = ()) -> tuple[View, set[Goal]]:
    """A hash of each step's view, and the goals that were not met."""
    hashes, unmet = [], set(goals)
    for frame, values in zip(stimulus.frames, run(machine, stimulus), strict=True):
        hashes.append(hash(view(machine, values)))
        live = frame.get(LIVE, 0)
        unmet = {(p, q) for p, q in unmet if not values[p] & values[q] & live}
    return tuple(hashes), unmet


def first_difference(a: Machine, b: Machine, stimulus: Stimulus) -> Stimulus | None:
    """The shortest of the runs that tell two machines apart, ending where it does."""
    for step, (left, right) in enumerate(zip(run(a, stimulus), run(b, stimulus), strict=True)):
        lanes = 0
        for p, q in zip(view(a, left), view(b, right), strict=True):
            lanes |= p ^ q
        if lanes:
            return stimulus.lane((lanes & -lanes).bit_length() - 1, step + 1)
    return None


def shown(output: Output, values: list[int], lane: int = 0) -> str:
    """An output in one lane, in binary with x and z, high bit first."""
    rails = zip(output.one, output.unknown, output.floating, strict=True)
    digits = [
        next((digit for digit, rail in zip("1xz", bit, strict=True) if values[rail] >> lane & 1), "0")
        for bit in rails
    ]
    return "".join(reversed(digits))
