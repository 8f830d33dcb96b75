"""One random simulation that rules out most lags between the designs of a pool."""

from collections.abc import Sequence
from itertools import islice

from notb.circuit.environment import Environment, Pin
from notb.circuit.machine import Machine
from notb.circuit.observation import run
from notb.circuit.simulation import Frame
from notb.circuit.stimulus import Stimulus, random_choices
from notb.timing.running import IN_CYCLES

_LANES = 64
_CYCLES = 24
_FIRST_CYCLES = 2
"""Most wrong lags show at once, and the rest of the run is then never simulated."""


class _Recording:
    """A machine's outputs, for as many cycles as have been asked for."""

    def __init__(self, machine: Machine, stimulus: Stimulus) -> None:
        self._machine, self._cycles = machine, 0  # holding the machine keeps its id from being reused
        self._steps = run(machine, stimulus)
        outputs = machine.outputs.values()
        self._signals = {literal: 0 for output in outputs for literal in (output.compared, *output.rails)}

    def signals(self, cycles: int) -> dict[int, int]:
        for values in islice(self._steps, max(0, cycles - self._cycles)):
            for literal in self._signals:
                self._signals[literal] |= values[literal] << (self._cycles * _LANES)
            self._cycles += 1
        return self._signals


class LagGuess:
    """A signal is an integer with a bit for each lane of each cycle, so that a lag is a shift."""

    def __init__(self, environment: Environment, most: int, start: Sequence[Frame] = ()) -> None:
        """The runs have no reset but the opening one. One of them begins with the one lane of `start`."""
        released = {
            Pin("in", name): 0 if level else (1 << _LANES) - 1 for name, level in environment.resets.items()
        }
        choices = [*start, *random_choices(environment, environment.reset_cycles + most + _CYCLES, _LANES)]
        self._stimulus = Stimulus.chosen(environment, IN_CYCLES, ({**c, **released} for c in choices), _LANES)
        self._recordings: dict[int, _Recording] = {}

    def _recorded(self, machine: Machine, cycles: int) -> dict[int, int]:
        if id(machine) not in self._recordings:
            self._recordings[id(machine)] = _Recording(machine, self._stimulus)
        return self._recordings[id(machine)].signals(cycles)

    def refutes(self, fast: Machine, slow: Machine, lag: int) -> bool:
        first = self._stimulus.environment.reset_cycles + lag + _FIRST_CYCLES
        return bool(self._misfit(fast, slow, lag, first) or self.misfit(fast, slow, lag))

    def misfit(self, fast: Machine, slow: Machine, lag: int) -> float:
        """The share of compared values that differ at this lag. Above 0, the lag is refuted."""
        return self._misfit(fast, slow, lag, len(self._stimulus.frames))

    def _misfit(self, fast: Machine, slow: Machine, lag: int, cycles: int) -> float:
        early, late = self._recorded(fast, cycles), self._recorded(slow, cycles)
        differing = compared = 0
        for name, output in fast.outputs.items():
            other = slow.outputs[name]
            both = early[output.compared] & (late[other.compared] >> (lag * _LANES))
            for p, q in zip(output.rails, other.rails, strict=True):
                differing += ((early[p] ^ (late[q] >> (lag * _LANES))) & both).bit_count()
            compared += both.bit_count() * len(output.one)
        return differing / max(1, compared)
