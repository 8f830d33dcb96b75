"""The shortest and quietest run that answers a question. This runs in a worker.

Each pass tries hundreds of edits to a run at once, one in each lane of the simulator.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from notb.circuit.driver import Pace
from notb.circuit.environment import LIVE, Environment, Pin
from notb.circuit.questions import Question
from notb.circuit.simulation import Frame, simulate
from notb.circuit.stimulus import Stimulus, random_choices
from notb.prove.portfolio import settle
from notb.prove.verdicts import Proven, Refuted, Undecided, Verdict
from notb.witness.contest import within

LANES = 512
_WORK = 400_000
"""Gate evaluations for one random simulation."""
_LONGEST_PROOF = 64
"""Steps, beyond which no proof is tried that a run is the shortest."""

Run = list[set[Pin]]
"""In each step, the pins that are not at rest. At rest, inputs are 0, resets are off and clocks run."""
Edit = list[tuple[int, Pin]]
"""The pins to put to rest, each with its step."""


class TimeBudget:
    """The time for one job. Once it is spent, simulations find and proofs prove nothing more."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(0, self._end - time.monotonic())

    def settle(self, question: Question, share: float = 0.75) -> Verdict:
        if not question.targets:
            return Proven()
        return settle(question, self.left * share) if self.left else Undecided()


class FoundRun(NamedTuple):
    run: Stimulus
    shortest: bool


def sample_steps(environment: Environment, pace: Pace, size: int, sequential: bool) -> int:
    """How long a random simulation of so many gates should be."""
    cycles = max(4, min(32, _WORK // (size + 8 * len(environment.pins())))) if sequential else 1
    cycles += environment.reset_cycles if environment.resets else 0
    return cycles * (1 if pace.by_cycle or not (sequential or environment.resets) else 2)


def in_cycles(run: Stimulus, pace: Pace) -> Stimulus:
    """A run in levels, less the steps that a machine which goes by whole cycles cannot notice."""
    environment = run.environment
    if run.pace.by_cycle or not pace.by_cycle:
        return run if pace.by_cycle else run.in_levels()
    (clock,) = environment.clocks
    toggle = clock._replace(kind="toggle")
    frames: list[Frame] = []
    for frame in run.frames[:-1]:
        reset = any(frame.get(Pin("in", name), 0) == level for name, level in environment.resets.items())
        if frame.get(toggle) and not frame.get(clock):
            frames.append(frame)
        elif reset and pace.pulses and frame.get(LIVE):
            frames.append({**frame, toggle: 0})
    return Stimulus.chosen(environment, pace, [*frames, run.frames[-1]])


class RunSearch:
    def __init__(self, question: Question, budget: TimeBudget) -> None:
        self._question, self._budget = question, budget
        environment = question.environment
        self._pins = [pin for pin, _ in question.circuit.inputs]
        self._high = {clock._replace(kind="toggle") for clock in environment.clocks}
        self._high |= {Pin("in", name) for name, level in environment.resets.items() if not level}

    def simulated(self, hints: Iterable[Stimulus] = ()) -> Run | None:
        """The shortest answer among the hints and some random runs."""
        question = self._question
        if not question.targets:
            return None
        runs = [run for hint in hints if (run := self._first(in_cycles(hint, question.pace).frames))]
        circuit = question.circuit
        steps = sample_steps(question.environment, question.pace, circuit.graph.size, bool(circuit.states))
        choices = list(random_choices(question.environment, min([steps, *map(len, runs)]), LANES))
        return self._first(choices, LANES) or min(runs, key=len, default=None)

    def proven(self, question: Question | None = None) -> tuple[Run | None, bool]:
        """The prover's answer, and whether it is proven that there is none."""
        verdict = self._budget.settle(question or self._question)
        run = self._first(verdict.run.frames) if isinstance(verdict, Refuted) else None
        return run, isinstance(verdict, Proven)

    def minimal(self, run: Run) -> FoundRun:
        run, shortest = self._shrunk(run), False
        while not shortest and len(run) <= _LONGEST_PROOF:
            shorter, shortest = self.proven(within(self._question, len(run) - 1))
            if shorter is None or len(shorter) >= len(run):
                break
            run = self._shrunk(shorter)
        question = self._question
        return FoundRun(Stimulus.chosen(question.environment, question.pace, self._frames(run, 1)), shortest)

    def _shrunk(self, run: Run) -> Run:
        """Whole ports are always tried: that pass is worth its time, however late it comes."""
        run = self._quieted(run, lambda _, pin: pin[:2]) or run
        while self._budget.left:
            better = (
                self._cut(run)
                or self._quieted(run, lambda _, pin: pin[:2])
                or self._quieted(run, lambda step, pin: (step, pin[:2]))
                or self._quieted(run, lambda step, pin: (step, pin))
            )
            if better is None:
                break
            run = better
        return run

    def _hits(self, frames: Iterable[Frame], lanes: int) -> Iterator[int]:
        targets = self._question.targets
        for values in simulate(self._question.circuit, frames, lanes):
            yield reduce(or_, (values[target] for target in targets), 0)

    def _first(self, frames: Sequence[Frame], lanes: int = 1) -> Run | None:
        """The lane that answers first, up to that step."""
        for step, hits in enumerate(self._hits(frames, lanes)):
            if hits:
                return self._lane(frames[: step + 1], hits.bit_length() - 1)
        return None

    def _lane(self, frames: Sequence[Frame], lane: int) -> Run:
        return [
            {pin for pin in self._pins if frame.get(pin, 0) >> lane & 1 != (pin in self._high)}
            for frame in frames
        ]

    def _frames(self, run: Run, lanes: int) -> list[dict[Pin, int]]:
        return [dict.fromkeys(loud ^ self._high, (1 << lanes) - 1) for loud in run]

    def _cut(self, run: Run) -> Run | None:
        """Without a stretch of steps. Lanes differ in where it starts and how long it is."""
        sizes = {1, 2, 3, *(len(run) >> halvings for halvings in range(1, len(run).bit_length()))}
        cuts = [
            (start, size)
            for size in sorted(sizes)
            for start in range(0, len(run) - size, 1 + len(run) * len(sizes) // LANES)
        ]
        frames: list[dict[Pin, int]] = []
        shifted = dict.fromkeys(sizes, 0)
        starts = defaultdict(list)
        for lane, (start, size) in enumerate(cuts):
            starts[start].append((lane, size))
        for step in range(len(run) - 1):
            for lane, size in starts[step]:
                shifted[size] |= 1 << lane
            frames.append(defaultdict(int))
            for size, lanes in [*shifted.items(), (0, (1 << len(cuts)) - 1 - sum(shifted.values()))]:
                for pin in run[min(step + size, len(run) - 1)] ^ self._high:
                    frames[-1][pin] |= lanes
        return self._first(frames, len(cuts)) if cuts else None

    def _quieted(self, run: Run, group: Callable[[int, Pin], Hashable]) -> Run | None:
        """With as many groups of pins at rest as can be: each is tried alone, then ever more together."""
        edits: dict[Hashable, Edit] = defaultdict(list)
        for step, loud in enumerate(run):
            for pin in sorted(loud, reverse=True):  # high bits first, which leaves small numbers
                edits[group(step, pin)].append((step, pin))
        alone = list(edits.values())
        fine = self._edited(run, [(edit, 1 << lane) for lane, edit in enumerate(alone)])[1]
        harmless = [edit for lane, edit in enumerate(alone) if fine >> lane & 1]
        if not harmless:
            return None
        every = (1 << len(harmless)) - 1
        frames, fine = self._edited(run, [(edit, every >> n << n) for n, edit in enumerate(harmless)])
        return self._first(self._frames(self._lane(frames, fine.bit_length() - 1), 1))

    def _edited(self, run: Run, edits: list[tuple[Edit, int]]) -> tuple[list[dict[Pin, int]], int]:
        """The run with each edit made in its lanes, and the lanes that still answer."""
        frames = self._frames(run, len(edits))
        for edit, lanes in edits:
            for step, pin in edit:
                frames[step][pin] = frames[step].get(pin, 0) ^ lanes
        return frames, reduce(or_, self._hits(frames, len(edits)), 0) if edits else 0
