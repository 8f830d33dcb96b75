"""One random simulation that rules out most lags between the designs of a pool."""

from notb.circuit.environment import Environment, Pin
from notb.circuit.machine import Machine
from notb.circuit.observation import run
from notb.circuit.stimulus import Stimulus, random_choices
from notb.timing.running import IN_CYCLES

_LANES = 64
_CYCLES = 24


class LagGuess:
    """A signal is an integer with a bit for each lane of each cycle, so that a lag is a shift."""

    def __init__(self, environment: Environment, most: int) -> None:
        """The runs have no reset but the opening one."""
        released = {
            Pin("in", name): 0 if level else (1 << _LANES) - 1 for name, level in environment.resets.items()
        }
        choices = random_choices(environment, environment.reset_cycles + most + _CYCLES, _LANES)
        self._stimulus = Stimulus.chosen(environment, IN_CYCLES, ({**c, **released} for c in choices), _LANES)
        self._signals: dict[int, tuple[Machine, dict[int, int]]] = {}

    def _recorded(self, machine: Machine) -> dict[int, int]:
        if id(machine) not in self._signals:
            outputs = machine.outputs.values()
            signals = {literal: 0 for output in outputs for literal in (output.compared, *output.rails)}
            for cycle, values in enumerate(run(machine, self._stimulus)):
                for literal in signals:
                    signals[literal] |= values[literal] << (cycle * _LANES)
            self._signals[id(machine)] = machine, signals
        return self._signals[id(machine)][1]

    def misfit(self, fast: Machine, slow: Machine, lag: int) -> float:
        """The share of compared values that differ at this lag. Above 0, the lag is refuted."""
        early, late = self._recorded(fast), self._recorded(slow)
        differing = compared = 0
        for name, output in fast.outputs.items():
            other = slow.outputs[name]
            both = early[output.compared] & (late[other.compared] >> (lag * _LANES))
            for p, q in zip(output.rails, other.rails, strict=True):
                differing += ((early[p] ^ (late[q] >> (lag * _LANES))) & both).bit_count()
            compared += both.bit_count() * len(output.one)
        return differing / max(1, compared)
