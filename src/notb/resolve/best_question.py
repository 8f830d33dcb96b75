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

_BITS_PER_STEP, _BITS_FOR_CHANGES = 0.04, 0.5
"""What a question must tell in return for being harder to answer: for its length, and for changing inputs."""

_Partition = tuple[int, ...]
"""For each machine, the first that shows the same value."""


class _Split(NamedTuple):
    """Runs with no second reset come first, and then known values: what a specification says most about."""

    calm: bool
    known: bool
    bits: float
    """What its answer is expected to tell, if a cluster is as likely to be right as it is large."""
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
    """None if no machine could be told from the first."""
    pace, budget = Pace.of(machines), TimeBudget(seconds)
    size = max(machine.circuit.graph.size for machine in machines)
    steps = sample_steps(environment, pace, size, any(machine.circuit.states for machine in machines))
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
    return split.calm, split.known, split.bits - _BITS_PER_STEP * split.steps + _BITS_FOR_CHANGES * steady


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
    every = calm = (1 << stimulus.lanes) - 1
    runs = zip(stimulus.frames, *(run(machine, stimulus) for machine in machines), strict=True)
    for step, (frame, *values) in enumerate(runs):
        for name, level in stimulus.environment.resets.items():
            calm &= ~(frame.get(LIVE, 0) & (frame.get(Pin("in", name), 0) ^ (0 if level else every)))
        for name in outputs:
            seen = [(machine.outputs[name], each) for machine, each in zip(machines, values, strict=True)]
            compared, known = 0, every
            for output, each in seen:
                compared |= each[output.compared]
                for rail in output.unknown:
                    known &= ~each[rail]
            for partition, lanes in _partitions(seen, compared).items():
                if any(partition):
                    best = lanes & known & calm or lanes & calm or lanes & known or lanes
                    bits = _entropy(partition, weights)
                    lane = best.bit_length() - 1
                    yield _Split(bool(best & calm), bool(best & known), bits, name, partition, lane, step + 1)


def _partitions(seen: list[tuple[Output, list[int]]], lanes: int) -> dict[_Partition, int]:
    """The lanes in which the machines fall into each partition."""
    rails = [[values[rail] for rail in o.one + o.unknown + o.floating] for o, values in seen]
    found: dict[_Partition, int] = {(): lanes} if lanes else {}
    for index, own in enumerate(rails):
        apart = [_apart(own, other) for other in rails[:index]]
        finer = {}
        for partition, left in found.items():
            for first in set(partition):
                finer[(*partition, first)] = left & ~apart[first]
                left &= apart[first]
            finer[(*partition, index)] = left
        found = {partition: lanes for partition, lanes in finer.items() if lanes}
    return found


def _apart(left: list[int], right: list[int]) -> int:
    lanes = 0
    for p, q in zip(left, right, strict=True):
        lanes |= p ^ q
    return lanes


def _entropy(partition: _Partition, weights: Sequence[int]) -> float:
    shares = dict.fromkeys(partition, 0.0)
    for first, weight in zip(partition, weights, strict=True):
        shares[first] += weight / sum(weights)
    return -sum(share * math.log2(share) for share in shares.values())
