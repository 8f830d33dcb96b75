"""Between a one-lane stimulus and the witness that users read."""

from collections import deque
from itertools import pairwise

from notb.circuit.driver import Pace
from notb.circuit.environment import LIVE, Environment, Pin
from notb.circuit.machine import Machine
from notb.circuit.observation import run, shown
from notb.circuit.relation import output_view
from notb.circuit.simulation import Frame
from notb.circuit.stimulus import Stimulus
from notb.results import Port, Step, Witness
from notb.text import with_parameters


def witness_of(a: Machine, b: Machine, stimulus: Stimulus) -> Witness:
    """The stimulus must tell the machines apart in its last step."""
    left, right = (deque(run(machine, stimulus), maxlen=1).pop() for machine in (a, b))
    apart = {
        name: (shown(a.outputs[name], left), shown(b.outputs[name], right))
        for name in a.outputs
        if output_view(a.outputs[name], left) != output_view(b.outputs[name], right)
    }
    # Under a condition, an output can be apart only in whether it is compared: prefer one that shows it.
    output = min(apart, key=lambda name: apart[name][0] == apart[name][1])
    differing_digits = [pair for pair in zip(*apart[output], strict=True) if pair[0] != pair[1]]
    steps = steps_of(stimulus)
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


def steps_of(stimulus: Stimulus) -> list[Step]:
    """A cycle ends when the first clock falls. With no clock, each step counts as one."""
    clocks = stimulus.environment.clocks
    ports = [port for port in stimulus.environment.ports if port.direction != "output"]
    steps, cycle = [], 0
    for frame in stimulus.in_levels().frames:
        inputs = {port.name: _digits(port, frame) for port in ports}
        steps.append(Step(cycle=cycle, inputs=inputs, compared=bool(frame.get(LIVE))))
        if not clocks or (frame.get(clocks[0]) and frame.get(clocks[0]._replace(kind="toggle"))):
            cycle += 1
    return steps


def _digits(port: Port, frame: Frame) -> str:
    return "".join(
        "z"
        if port.direction == "inout" and not frame.get(Pin("drive", port.name, bit))
        else str(frame.get(Pin("in", port.name, bit), 0))
        for bit in reversed(range(port.width))
    )


def stimulus_of(steps: list[Step], environment: Environment) -> Stimulus:
    """The way back from `steps_of`, in levels."""
    frames: list[dict[Pin, int]] = []
    for step in steps:
        frames.append({})
        for name, digits in step.inputs.items():
            for bit, digit in enumerate(reversed(digits)):
                frames[-1] |= {
                    Pin("in", name, bit): int(digit == "1"),
                    Pin("drive", name, bit): int(digit != "z"),
                }
    for frame, following in pairwise(frames):
        for clock in environment.clocks:
            frame[clock._replace(kind="toggle")] = frame.get(clock, 0) ^ following.get(clock, 0)
    return Stimulus.chosen(environment, Pace(), frames)
