"""Input sequences that obey the environment."""

import random
from collections.abc import Iterable, Iterator
from itertools import groupby

from msgspec import Struct

from notb.circuit.driver import Pace, drive
from notb.circuit.environment import LIVE, Environment, Pin
from notb.circuit.machine import Assembly, Circuit
from notb.circuit.simulation import Frame, simulate


class Stimulus(Struct, frozen=True):
    environment: Environment
    pace: Pace
    lanes: int
    frames: list[Frame]

    @staticmethod
    def chosen(environment: Environment, pace: Pace, choices: Iterable[Frame], lanes: int = 1) -> "Stimulus":
        """What the environment makes of free choices. The frames of a stimulus are valid choices too."""
        out = Assembly()
        pins = drive(out, environment, pace)
        circuit = Circuit(out.graph, list(out.inputs.items()), list(out.states.values()))
        frames: list[Frame] = [
            {pin: values[literal] for pin, literal in pins.items() if values[literal]}
            for values in simulate(circuit, choices, lanes)
        ]
        return Stimulus(environment, pace, lanes, frames)

    @staticmethod
    def random(environment: Environment, pace: Pace, steps: int, lanes: int, seed: int = 0) -> "Stimulus":
        return Stimulus.chosen(environment, pace, random_choices(environment, steps, lanes, seed), lanes)

    def lane(self, lane: int, steps: int) -> "Stimulus":
        """The first steps of one run."""
        frames: list[Frame] = [
            {pin: 1 for pin, lanes in frame.items() if lanes >> lane & 1} for frame in self.frames[:steps]
        ]
        return Stimulus(self.environment, self.pace, 1, frames)

    def in_levels(self) -> "Stimulus":
        """The same run with both clock phases spelled out, as every machine can take it.

        Inputs change as the clock falls. Under an assumption they change as it rises, with the outputs that
        the assumption may read.
        """
        if not self.pace.by_cycle:
            return self
        (clock,) = self.environment.clocks
        toggle = clock._replace(kind="toggle")
        frames: list[Frame] = []
        for frame, following in zip(self.frames, self.frames[1:], strict=False):
            frames.append(frame)
            if edge := frame.get(toggle, 0):
                early = frame.get(LIVE, 0) if self.environment.assumes else 0
                high = {
                    p: frame.get(p, 0) & ~early | following.get(p, 0) & early for p in {*frame, *following}
                }
                frames.append(high | {clock: edge, toggle: edge})
        return Stimulus(self.environment, Pace(), self.lanes, frames + self.frames[-1:])


def random_choices(environment: Environment, steps: int, lanes: int, seed: int = 0) -> Iterator[Frame]:
    """Lanes differ in temper: in some a port is mostly low, mostly high or slow, and in most no reset comes.

    That reaches full counters and empty queues, which evenly random inputs seldom do.
    """
    rng = random.Random(seed)
    mask = (1 << lanes) - 1

    def chance(halvings: int) -> int:
        value = mask
        for _ in range(halvings):
            value &= rng.getrandbits(lanes)
        return value

    ports = [list(pins) for _, pins in groupby(environment.pins(), lambda pin: pin[:2])]
    tempers = [(chance(1), chance(1), chance(1), chance(2)) for _ in ports]
    frame: dict[Pin, int] = {}
    for step in range(steps):
        for pins, (skewed, high, extreme, slow) in zip(ports, tempers, strict=True):
            if pins[0].kind == "toggle":
                frame |= {pin: mask ^ chance(2) & slow for pin in pins}
            elif pins[0].port in environment.resets:
                frame[pins[0]] = chance(3) & slow ^ (0 if environment.resets[pins[0].port] else mask)
            else:
                held = slow & ~chance(3) if step else 0
                allowed = mask ^ skewed & extreme & ~chance(4)
                for pin in pins:
                    fresh = chance(1) & (chance(2) | ~skewed) & allowed ^ high
                    frame[pin] = frame.get(pin, 0) & held | fresh & ~held
        yield dict(frame)
