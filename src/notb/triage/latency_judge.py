"""--latency: each member of a cluster is proven to lag its fastest one by a fixed number of cycles."""

from collections.abc import Hashable, Sequence

from notb.circuit.machine import Machine
from notb.circuit.power_up import common_run
from notb.circuit.stimulus import Stimulus
from notb.results import Difference
from notb.runtime.jobs import Job
from notb.timing.lag_guess import LagGuess
from notb.timing.latency import lags_by
from notb.timing.outcomes import Apart, Joined, Outcome, Unsettled
from notb.triage.analysis import Analysis
from notb.triage.judge import Judge, described
from notb.triage.partition import Partition
from notb.triage.reading import Reading
from notb.triage.two_valued import machines_at_other_power_ups

_POWER_UPS = (0, 1)
"""For the proof without X: all zeros, and what a common run leaves behind, which suits retimed registers."""
_LONGEST_KNOWN_RUN = 1000
"""Cycles. A longer one is too slow to simulate for a guess."""


class LatencyJudge(Judge):
    def __init__(self, analysis: Analysis, ids: Sequence[str], most: int | None = None) -> None:
        super().__init__(analysis, ids)
        self._lags = range(1, (most or analysis.bench.options.latency) + 1)
        self._guesses: dict[Hashable, LagGuess] = {}
        self._after_a_run: dict[Hashable, Machine | None] = {}

    def _guess(self, reading: Reading, name: str, start: Stimulus | None = None) -> LagGuess:
        key = reading, reading.designs[name].interface, id(start)
        if key not in self._guesses:
            frames = start.frames if start else ()
            self._guesses[key] = LagGuess(reading.environment(name), self._lags[-1], frames)
        return self._guesses[key]

    def _misfit(self, reading: Reading, fast: str, slow: str, lag: int) -> float:
        return self._guess(reading, fast).misfit(reading.machine(fast), reading.machine(slow), lag)

    def _refuted(self, partition: Partition, fast: str, slow: str, lag: int) -> bool:
        """Outputs that idle in a random run fit any lag, so a known difference is simulated too."""
        reading = partition.reading
        machines = reading.machine(fast), reading.machine(slow)
        if self._guess(reading, fast).refutes(*machines, lag):
            return True
        run = partition.proven_run(fast, slow)
        if run is None or not run.pace.by_cycle or len(run.frames) > _LONGEST_KNOWN_RUN:
            return False
        return self._guess(reading, fast, run).refutes(*machines, lag)

    def fits(self, fast: str, slow: str, lag: int) -> bool:
        return not self._refuted(self.analysis.partitions[0], fast, slow, lag)

    def fitting(self, fast: str, slow: str) -> list[int]:
        """The lags that a simulation leaves possible."""
        reading = self.analysis.readings[0]
        machines = reading.machine(fast), reading.machine(slow)
        if not self.comparable(fast, slow) or not all(machine.by_cycle for machine in machines):
            return []
        return [lag for lag in self._lags if self.fits(fast, slow, lag)]

    def promising(self, centre: str, other: str) -> bool:
        return bool(self.fitting(centre, other))

    def followers(self, centre: str, others: Sequence[str]) -> dict[str, int]:
        """All of them from one power-up, so that one behaviour is common to the cluster."""
        best: dict[str, int] = {}
        others = [id for id in others if self.promising(centre, id) and self.in_cycles(centre, id)]
        for power_up in _POWER_UPS:
            lags = {id: self._lag(centre, id, power_up) for id in others}
            best = max(best, {id: lag for id, lag in lags.items() if lag}, key=len)
            if len(best) == len(others):
                break
        return best

    def _lag(self, fast: str, slow: str, power_up: int) -> int | None:
        """The largest over the choices of parameter values, if there is one for each."""
        lags = []
        for partition in self.analysis.partitions:
            outcomes = (self._at(partition, fast, slow, lag, power_up) for lag in self._lags)
            if not (joined := next((each for each in outcomes if isinstance(each, Joined)), None)):
                return None
            lags.append(joined.lag)
        return max(lags)

    def _at(self, partition: Partition, fast: str, slow: str, lag: int, power_up: int) -> Outcome:
        reading = partition.reading
        if self._refuted(partition, fast, slow, lag):
            return Apart()
        outcome = self._proof(reading, [reading.machine(fast), reading.machine(slow)], fast, slow, lag)
        if not isinstance(outcome, Joined) or not any(map(partition.may_show_x, (fast, slow))):
            return outcome
        machines = [self._two_valued(reading, id, power_up) for id in (fast, slow)]
        if not (machines[0] and machines[1] and self.from_zeros_alone(fast, slow)):
            return Unsettled()
        return self._proof(reading.two_valued, [machines[0], machines[1]], fast, slow, lag)

    def _proof(self, reading: Reading, machines: list[Machine], fast: str, slow: str, lag: int) -> Outcome:
        seconds = self.analysis.bench.options.proof_timeout
        job = Job(lags_by, machines[0], machines[1], reading.environment(fast), lag, seconds)
        return self.outcome(job, fast, slow)

    def _two_valued(self, reading: Reading, id: str, power_up: int) -> Machine | None:
        if not power_up:
            return None if reading.two_valued.build([id]) else reading.two_valued.machine(id)
        if (reading, id) not in self._after_a_run:
            bench, gates = self.analysis.bench, max(reading.machine(n).circuit.graph.size for n in self.ids)
            run = common_run(reading.two_valued.environment(id), gates)
            job = Job(machines_at_other_power_ups, reading.designs[id], run)
            (found,) = bench.workers.map([job.within(bench.options.elaboration_timeout)])
            self._after_a_run[reading, id] = found[power_up] if isinstance(found, list) else None
        return self._after_a_run[reading, id]

    def _lagless(self, a: str, b: str) -> bool:
        return not self.comparable(a, b) or not self.analysis.readings[0].environment(a).clocks

    def apart(self, a: str, b: str) -> bool:
        if self._lagless(a, b):
            return True
        if not self.in_cycles(a, b):
            return False
        return all(
            self._never_lags(fast, slow) or self._lag(fast, slow, 0) for fast, slow in ((a, b), (b, a))
        )

    def _never_lags(self, fast: str, slow: str) -> Partition | None:
        """A choice of parameter values at which every lag is refuted."""
        for partition in self.analysis.partitions:
            outcomes = (
                self._at(partition, fast, slow, lag, start) for lag in self._lags for start in _POWER_UPS
            )
            if all(isinstance(outcome, Apart) for outcome in outcomes):
                return partition
        return None

    def difference(self, exact: Difference) -> Difference:
        """At the lag that fits best, since the difference at any other is mostly the lag itself."""
        a, b = exact.between
        if self._lagless(a, b):
            return exact
        partitions = [self._never_lags(a, b), self._never_lags(b, a)]
        if not (partitions[0] and partitions[1]):
            summary = "they differ only in latency, but one cluster cannot span more than --latency"
            return described(Apart(summary), exact, {})
        partition, reading = partitions[0], partitions[0].reading
        tries = [(0, a, b), *((lag, *pair) for lag in self._lags for pair in ((a, b), (b, a)))]
        lag, fast, slow = min(tries, key=lambda each: self._misfit(reading, each[1], each[2], each[0]))
        if not lag:
            return exact
        found = self._at(partition, fast, slow, lag, 0)
        if found == Apart():
            found = self._proof(reading, [reading.machine(fast), reading.machine(slow)], fast, slow, lag)
        return described(found, exact, reading.params, flip=fast != a) if isinstance(found, Apart) else exact
