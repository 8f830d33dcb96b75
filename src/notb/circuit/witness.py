"""Between a one-lane stimulus and the witness that users read."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, repeat

from msgspec import msgpack

from notb.circuit.driver import Pace
from notb.circuit.environment import LIVE, Environment, Pin
from notb.circuit.machine import Machine
from notb.circuit.observation import OutputRows, digits_of, lanes_apart
from notb.circuit.sharing import map_shared
from notb.circuit.simulation import Frame
from notb.circuit.stimulus import Stimulus
from notb.results import Step, Witness
from notb.text import with_parameters

Shown = tuple[dict[str, list[str]], list[str]]
"""The `outputs` and `apart` of a step."""


def witness_of(a: Machine, b: Machine, stimulus: Stimulus) -> Witness:
    """The stimulus must tell the machines apart in its last step."""
    left, right = (OutputRows(machine, stimulus, a.outputs) for machine in (a, b))
    last = {name: (left.rows[-1][part], right.rows[-1][part]) for name, part in left.parts.items()}
    apart = {name: (digits_of(p), digits_of(q)) for name, (p, q) in last.items() if lanes_apart(p, q)}
    # Under a condition, an output can be apart only in whether it is compared: prefer one that shows it.
    output = min(apart, key=lambda name: apart[name][0] == apart[name][1])
    differing_digits = [pair for pair in zip(*apart[output], strict=True) if pair[0] != pair[1]]
    steps = steps_of(stimulus, shown=repeat(({}, [])))
    return Witness(
        steps=steps,
        output=output,
        cycle=steps[-1].cycle,
        values=apart[output],
        unknown=bool(differing_digits) and all("x" in pair for pair in differing_digits),
        hardware_only=stimulus.environment.loads_follow,
        power_up=stimulus.environment.power_up,
    )


def summary_of(witness: Witness, environment: Environment) -> str:
    summary = f"{witness.output} differs"
    if environment.clocks:
        summary += f" in cycle {witness.cycle}"
    summary += with_parameters(witness.parameters)
    if witness.hardware_only:
        summary += ", in hardware but not in a simulator"
    if witness.power_up:
        summary += ", from a power-up of all zeros and with X as 0"
    return summary


def steps_of(
    stimulus: Stimulus, order: Sequence[str] = (), shown: Iterable[Shown] | None = None
) -> list[Step]:
    """A cycle ends when the first clock falls. With no clock, each step counts as one.

    With an `order`, the steps have those inputs in that order. Steps may share their `inputs`.
    """
    clocks, frames = stimulus.environment.clocks, stimulus.in_levels().frames
    falling = [clocks[0], clocks[0]._replace(kind="toggle")] if clocks else []
    ports = {port.name: port for port in stimulus.environment.ports if port.direction != "output"}
    pins = {
        name: [Pin("in", name, bit) for bit in reversed(range(ports[name].width))]
        for name in order or ports
        if name in ports
    }

    def digits(name: str, frame: Frame) -> str:
        if ports[name].direction != "inout":
            return "".join(["01"[frame.get(pin, 0)] for pin in pins[name]])
        return "".join(
            "01"[frame.get(p, 0)] if frame.get(p._replace(kind="drive")) else "z" for p in pins[name]
        )

    def read(frame: Frame) -> tuple[dict[str, str], bool, bool]:
        return (
            {name: digits(name, frame) for name in pins},
            bool(frame.get(LIVE)),
            all(map(frame.get, falling)),
        )

    given = map_shared(read, frames)
    cycles = accumulate([ends for _, _, ends in given], initial=0)
    return [
        Step(cycle=cycle, inputs=inputs, compared=compared, outputs=outputs, apart=apart)
        for cycle, (inputs, compared, _), (outputs, apart) in zip(
            cycles, given, shown or (({}, []) for _ in frames), strict=False
        )
    ]


def share_repeats(steps: list[Step]) -> None:
    """Makes equal values one object again, as they were before the steps were stored. See `sharing`."""
    first: dict[bytes, Step] = {}
    for step in steps:
        like = first.setdefault(msgpack.encode((step.inputs, step.outputs, step.apart)), step)
        step.inputs, step.outputs, step.apart = like.inputs, like.outputs, like.apart


def stimulus_of(steps: list[Step], environment: Environment) -> Stimulus:
    """The way back from `steps_of`, in levels."""
    inouts = {port.name for port in environment.ports if port.direction == "inout"}

    @cache
    def pins_of(name: str, digits: str) -> Frame:
        bits = list(enumerate(reversed(digits)))
        driven = [Pin("drive", name, bit) for bit, digit in bits if digit != "z"] if name in inouts else []
        return dict.fromkeys([Pin("in", name, bit) for bit, digit in bits if digit == "1"] + driven, 1)

    @cache
    def level(*inputs: tuple[str, str]) -> Frame:
        return {pin: 1 for name, digits in inputs for pin in pins_of(name, digits)}

    def with_toggles(frame: Frame, following: Frame) -> Frame:
        changing = [clock for clock in environment.clocks if frame.get(clock) != following.get(clock)]
        return {**frame, **{clock._replace(kind="toggle"): 1 for clock in changing}}

    levels = map_shared(lambda inputs: level(*inputs.items()), [step.inputs for step in steps])
    return Stimulus.chosen(environment, Pace(), map_shared(with_toggles, levels, levels[1:] + levels[-1:]))
