"""The search for the question whose answer is expected to rule out the most. This runs in a worker."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from notb.circuit.driver import Pace
from notb.circuit.environment import LIVE, Environment, Pin
from notb.circuit.machine import Machine, Output
from notb.circuit.observation import run
from notb.circuit.stimulus import Stimulus
from notb.circuit.witness import steps_of
from notb.prove.verdicts import Refuted
from notb.resolve.answers import Probe
from notb.witness.contest import contest
from notb.witness.minimise import regular_clock
from notb.witness.run_search import LANES, RunSearch, TimeBudget, in_cycles, sample_steps

# Questions are ranked by the information in their answers, in bits, and by how easy they are to answer.
_COST_PER_STEP = 0.04
_BONUS_FOR_STEADY_INPUTS = 0.5

_Partition = tuple[int, ...]
"""Groups machines by the value that they show: for each, the index of the first one in its group."""


class _Split(NamedTuple):
    """A simulated run that ends in a step where an output tells some machines apart."""

    calm: bool
    """No reset comes after the opening one."""
    known: bool
    """No machine shows X."""
    bits: float
    """The information in the answer, if a cluster's chance of being right goes by its size."""
    output: str
    partition: _Partition
    lane: int
    steps: int


def best_probe(
    machines: Sequence[Machine],
    weights: Sequence[int],
    environment: Environment,
    outputs: Sequence[str],
    hints: Sequence[Stimulus],
    seconds: float,
) -> Probe | None:
    """`weights` are the sizes of the clusters. None if no machine could be told from the first."""
    pace, budget = Pace.of(machines), TimeBudget(seconds)
    size = max(machine.circuit.graph.size for machine in machines)
    steps = sample_steps(environment, pace, size, any(machine.circuit.sequential for machine in machines))
    changing = Stimulus.random(environment, pace, steps, LANES)
    toggles = {clock._replace(kind="toggle"): (1 << LANES) - 1 for clock in environment.clocks}
    steady = Stimulus.chosen(environment, pace, [{**changing.frames[-1], **toggles}] * steps, LANES)
    samples = [steady, changing, *(in_cycles(hint, pace) for hint in hints)]
    for stimuli in (samples, _counterexamples(machines, environment, outputs, budget)):
        splits = [(split, each) for each in stimuli for split in _splits(machines, weights, outputs, each)]
        if splits:
            split, stimulus = max(splits, key=lambda found: _merit(found[0], found[1] is steady))
            return _shrunk(machines, split, stimulus.lane(split.lane, split.steps), TimeBudget(seconds / 2))
    return None


def _merit(split: _Split, steady: bool) -> tuple[bool, bool, float]:
    """A specification says most about runs with no second reset and no X, so those come first."""
    bonus = _BONUS_FOR_STEADY_INPUTS if steady else 0
    return split.calm, split.known, split.bits - _COST_PER_STEP * split.steps + bonus


def _counterexamples(
    machines: Sequence[Machine], environment: Environment, outputs: Sequence[str], budget: TimeBudget
) -> Iterator[Stimulus]:
    for other in machines[1:]:
        question = contest([machines[0], other], environment, Pace.of(machines), outputs)
        if isinstance(verdict := budget.settle(question), Refuted):
            yield verdict.run
            return


def _shrunk(machines: Sequence[Machine], split: _Split, stimulus: Stimulus, budget: TimeBudget) -> Probe:
    apart = [machines[index] for index in sorted(set(split.partition))]
    question = contest(apart, stimulus.environment, stimulus.pace, [split.output], split.known, split.calm)
    search = RunSearch(question, budget)
    if found := search.simulated([stimulus]):
        stimulus = search.minimal(found).run
    steps = steps_of(stimulus)
    return Probe(steps=steps, output=split.output, regular_clock=regular_clock(stimulus, steps))


def _splits(
    machines: Sequence[Machine], weights: Sequence[int], outputs: Sequence[str], stimulus: Stimulus
) -> Iterator[_Split]:
    """One for each step, output and partition. `calm`, `known` and `compared` are masks of lanes."""
    every = calm = (1 << stimulus.lanes) - 1
    runs = zip(stimulus.frames, *(run(machine, stimulus) for machine in machines), strict=True)
    for step, (frame, *values) in enumerate(runs):
        for name, level in stimulus.environment.resets.items():
            high = frame.get(Pin("in", name), 0)
            asserted = high if level else every & ~high
            calm &= ~(frame.get(LIVE, 0) & asserted)
        for name in outputs:
            seen = [(machine.outputs[name], each) for machine, each in zip(machines, values, strict=True)]
            compared, known = 0, every
            for output, each in seen:
                compared |= each[output.compared]
                for rail in output.unknown:
                    known &= ~each[rail]
            for partition, lanes in _partitions(seen, compared).items():
                if any(partition):
                    best = (lanes & known & calm) or (lanes & calm) or (lanes & known) or lanes
                    bits = _entropy(partition, weights)
                    lane = best.bit_length() - 1
                    yield _Split(bool(best & calm), bool(best & known), bits, name, partition, lane, step + 1)


def _partitions(seen: list[tuple[Output, list[int]]], lanes: int) -> dict[_Partition, int]:
    """The lanes in which the machines fall into each partition. It places one machine after another."""
    rails = [[values[rail] for rail in o.one + o.unknown + o.floating] for o, values in seen]
    found: dict[_Partition, int] = {(): lanes} if lanes else {}
    for index, own in enumerate(rails):
        apart = [_apart(own, other) for other in rails[:index]]
        finer = {}
        for partition, unmatched in found.items():
            for first in set(partition):
                finer[(*partition, first)] = unmatched & ~apart[first]
                unmatched &= apart[first]
            finer[(*partition, index)] = unmatched
        found = {partition: lanes for partition, lanes in finer.items() if lanes}
    return found


def _apart(left: list[int], right: list[int]) -> int:
    """The lanes in which any signal differs."""
    lanes = 0
    for p, q in zip(left, right, strict=True):
        lanes |= p ^ q
    return lanes


def _entropy(partition: _Partition, weights: Sequence[int]) -> float:
    shares = dict.fromkeys(partition, 0.0)
    for first, weight in zip(partition, weights, strict=True):
        shares[first] += weight / sum(weights)
    return -sum(share * math.log2(share) for share in shares.values())
