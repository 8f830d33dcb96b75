"""Conditions that might leave open the case of a question. This runs in a worker.

A case is a few facts about the ports that hold in one step of the question, such as `push && full`. It is
worth suggesting if every difference that a random simulation finds comes with it, or after it. The rarest
comes first.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from notb.circuit.driver import Pace
from notb.circuit.environment import LIVE, Environment, Pin
from notb.circuit.machine import Machine
from notb.circuit.observation import run
from notb.circuit.relation import output_view
from notb.circuit.stimulus import Stimulus
from notb.circuit.witness import stimulus_of
from notb.resolve.answers import Probe, Suggestion
from notb.results import Step
from notb.witness.minimise import traced
from notb.witness.run_search import LANES, sample_steps
from notb.witness.testbench import identifier
from notb.witness.values import literal

_MOST_FACTS, _FACTS_PER_CASE, _LAST_STEPS = 24, 3, 24
_LARGEST_ASSUMED_SHARE = 1 / 3


class _Sample:
    """A random simulation. A cell is one lane in one step, and a signal is an integer with a bit per cell."""

    def __init__(self, machines: Sequence[Machine], environment: Environment, asked: str) -> None:
        pace, first = Pace.of(machines), machines[0]
        size = max(machine.circuit.graph.size for machine in machines)
        self.steps = sample_steps(environment, pace, size, any(each.circuit.states for each in machines))
        stimulus = Stimulus.random(environment, pace, self.steps, LANES)
        self.bits: dict[tuple[str, int], int] = defaultdict(int)
        self.live = self.differs = 0
        runs = zip(stimulus.frames, *(run(machine, stimulus) for machine in machines), strict=True)
        for step, (frame, *values) in enumerate(runs):
            shift = step * LANES
            self.live |= frame.get(LIVE, 0) << shift
            for port in environment.ports:
                for bit in range(port.width):
                    output = first.outputs.get(port.name)
                    lanes = values[0][output.one[bit]] if output else frame.get(Pin("in", port.name, bit), 0)
                    self.bits[port.name, bit] |= lanes << shift
            views = [output_view(m.outputs[asked], v) for m, v in zip(machines, values, strict=True)]
            for rails in zip(*views, strict=True):
                for rail in rails[1:]:
                    self.differs |= (rail ^ rails[0]) << shift
        self._asked = [self.bits[asked, bit] for bit in range(len(first.outputs[asked].one))]

    def facts(self, name: str, digits: str) -> dict[str, int]:
        """Expressions that hold of a port with this value, with the cells in which they do."""
        equal, above = self.live, 0
        for bit, digit in zip(reversed(range(len(digits))), digits, strict=True):
            above |= equal & self.bits[name, bit] if digit == "0" else 0
            equal &= self.bits[name, bit] if digit == "1" else ~self.bits[name, bit]
        name = identifier(name)
        if len(digits) == 1:
            return {"!" * (digits == "0") + name: equal}
        facts = {f"{name} == {literal(digits)}": equal}
        return facts | {f"{name} >= {literal(digits)}": equal | above} if "1" in digits else facts

    def onwards(self, cells: int) -> int:
        for doubling in range(self.steps.bit_length()):
            cells |= cells << (LANES << doubling)
        return cells & self.live

    def is_rare(self, cells: int) -> bool:
        """Ruling out something common, such as every push, would explain any difference away."""
        return cells.bit_count() <= _LARGEST_ASSUMED_SHARE * self.live.bit_count()

    def explained_by(self, hidden: int) -> bool:
        """Whether no difference is left, while the output still has work to do."""
        rest = self.live & ~hidden
        return not self.differs & ~hidden and any(0 != bit & rest != rest for bit in self._asked)


def suggestions(machines: Sequence[Machine], environment: Environment, probe: Probe) -> list[Suggestion]:
    assert probe.output is not None
    sample = _Sample(machines, environment, probe.output)
    steps = traced(machines, stimulus_of(probe.steps, environment), [port.name for port in environment.ports])
    clocks = {clock.port for clock in environment.clocks}
    found: dict[tuple[int, int, bool, str], Suggestion] = {}
    for step in (step for step in steps[-_LAST_STEPS:] if step.compared):
        for facts, cells, has_input in _cases(sample, step, clocks):
            condition, count = _negation(facts), cells.bit_count()
            if step is steps[-1] and sample.explained_by(cells):
                suggestion = Suggestion(flag="compare", condition=f"{probe.output}:{condition}")
                found[count, len(facts), False, condition] = suggestion
            elif has_input and sample.is_rare(cells) and sample.explained_by(sample.onwards(cells)):
                found[count, len(facts), True, condition] = Suggestion(flag="assume", condition=condition)
    ranked = [found[key] for key in sorted(found)]
    if len(steps) == 1 and steps[0].inputs:  # with no past, the inputs themselves are a case
        facts = tuple(
            next(iter(sample.facts(*each))) for each in steps[0].inputs.items() if "z" not in each[1]
        )
        ranked.append(Suggestion(flag="compare", condition=f"{probe.output}:{_negation(facts)}"))
    return ranked


def _cases(sample: _Sample, step: Step, clocks: set[str]) -> Iterator[tuple[tuple[str, ...], int, bool]]:
    """The facts, the cells in which they all hold, and whether one is about an input."""
    inputs = {
        name: digits for name, digits in step.inputs.items() if name not in clocks | step.outputs.keys()
    }
    agreed = {name: values[0] for name, values in step.outputs.items() if len(set(values)) == 1}
    facts = [
        (text, cells, name)
        for name, digits in sorted((inputs | agreed).items(), key=lambda port: len(port[1]))
        if not digits.strip("01")
        for text, cells in sample.facts(name, digits).items()
    ]
    for size in range(1, _FACTS_PER_CASE + 1):
        for case in combinations(facts[:_MOST_FACTS], size):
            texts, masks, names = zip(*case, strict=True)
            cells = sample.live
            for mask in masks:
                cells &= mask
            if len(set(names)) == size:
                yield texts, cells, any(name in inputs for name in names)


def _negation(facts: tuple[str, ...]) -> str:
    if len(facts) != 1:
        return f"!({' && '.join(facts)})"
    (fact,) = facts
    if " == " in fact or " >= " in fact:
        return fact.replace(" == ", " != ").replace(" >= ", " < ")
    return fact[1:] if fact.startswith("!") else f"!{fact}"
