"""The designs of a pool that have the same ports: simulated together, and clustered by proof."""

from collections.abc import Callable, Hashable, Iterable
from contextlib import closing
from functools import cached_property
from itertools import islice
from operator import ne

from msgspec import Struct, structs

from notb.circuit.driver import Pace
from notb.circuit.environment import Environment, Pin
from notb.circuit.machine import Goal, Machine
from notb.circuit.relation import Relation
from notb.circuit.sharing import map_shared
from notb.circuit.stimulus import Stimulus
from notb.prove.portfolio import ONLY_CORE, STRANDS, Core, Effort
from notb.prove.verdicts import Proven, Refuted, Undecided, Verdict
from notb.runtime.cache import digest
from notb.runtime.jobs import Job
from notb.text import plural
from notb.triage.clustering import Clustering, Pair
from notb.triage.jobs import compare, with_grace
from notb.triage.workbench import Workbench, progress

_LANES = 512
_WORK = 1_000_000
"""Gate evaluations for the first simulation of one machine."""


class _Equivalent(Struct, array_like=True, tag="equivalent"):
    """A cached proof that one machine is equivalent to another."""

    other: str


class _Different(Struct, array_like=True, tag="different"):
    """A cached run that tells one machine from another."""

    other: str
    pace: Pace
    frames: list[list[Pin]]
    """The pins that are high in each of the distinct frames."""
    run: list[int]
    """The number of the frame in each step."""


class Group:
    """Machines in one environment, keyed by their hashes. Its steps are `simulate`, `begin` and `prove`."""

    def __init__(self, bench: Workbench, environment: Environment, machines: dict[str, Machine]) -> None:
        self._bench, self.environment, self.machines = bench, environment, machines
        self.relation = Relation(environment)
        self.digest = digest(self.relation)
        self.signatures: dict[str, Hashable] = {}
        self.unmet: dict[str, set[Goal]] = {}
        """The goals of each machine that the first simulation did not meet."""
        self.clustering: Clustering[Stimulus] = Clustering({}, {})

    @cached_property
    def stimulus(self) -> Stimulus:
        return _first_stimulus(self.environment, list(self.machines.values()))

    def simulate(self, goals_of: Callable[[Machine], Iterable[Goal]] = lambda _: ()) -> None:
        """Runs every machine under one random stimulus."""
        for key, machine in self.machines.items():
            found = self.relation.signature(machine, self.stimulus, goals_of(machine))
            self.signatures[key], self.unmet[key] = found

    def begin(self, families: dict[str, list[str]]) -> None:
        """Starts to cluster these machines, from what the cache knows of them."""
        self.clustering = Clustering({key: self.signatures[key] for key in families}, families)
        for key in [key for groups in self.clustering.classes() for key in groups]:
            for proof in self._proofs(key):
                if proof.other in families and self.clustering.is_open(key, proof.other):
                    self._bench.checks.cached += 1
                    self._apply((key, proof.other), self._verdict_of(proof))

    def _verdict_of(self, proof: _Equivalent | _Different) -> Proven | Refuted:
        if isinstance(proof, _Equivalent):
            return Proven()
        frames = [dict.fromkeys(pins, 1) for pins in proof.frames]
        return Refuted(Stimulus.chosen(self.environment, proof.pace, [frames[at] for at in proof.run]))

    def prove(self, thorough: bool) -> None:
        bench, workers = self._bench, self._bench.workers
        while bench.spent < bench.options.pool_timeout:
            pairs = list(islice(self.clustering.questions(thorough), workers.count))
            if not pairs:
                return
            self._show_progress(thorough)
            start, cores = workers.clock(), min(STRANDS, workers.count // len(pairs))
            if thorough and cores > 1:
                outcomes = self._race(pairs, cores)
            else:
                effort: Effort = "thorough" if thorough else "quick"
                outcomes = list(workers.map(self._comparison(pair, effort, ONLY_CORE) for pair in pairs))
            bench.spent += workers.clock() - start
            bench.checks.calls += len(pairs)
            for pair, outcome in zip(pairs, outcomes, strict=True):
                self._learn(pair, outcome, thorough)

    def _show_progress(self, thorough: bool) -> None:
        bench, left = self._bench, sum(len(groups) - 1 for groups in self.clustering.classes())
        how = " with slower methods" * thorough + " without X" * self.environment.two_valued
        used = f"{bench.spent:.0f} of {bench.options.pool_timeout:g} s used"
        progress.info("Proving%s: %d %s open, %s", how, left, plural("pair", left), used)

    def _race(self, pairs: list[Pair], cores: int) -> list[object]:
        """Several cores try other methods on each pair, until every pair has a verdict."""
        jobs = [self._comparison(pair, "thorough", Core(at, cores)) for pair in pairs for at in range(cores)]
        verdicts: dict[int, Verdict] = {}
        with closing(self._bench.workers.run(jobs)) as outcomes:
            for index, outcome in outcomes:
                if isinstance(outcome, Proven | Refuted):
                    verdicts.setdefault(index // cores, outcome)
                else:
                    self._bench.note_failure(outcome)
                if len(verdicts) == len(pairs):
                    break
        return [verdicts.get(index, Undecided()) for index in range(len(pairs))]

    def _comparison(self, pair: Pair, effort: Effort, core: Core) -> Job[Verdict]:
        options = self._bench.options
        seconds = min(options.proof_timeout, options.pool_timeout - self._bench.spent)
        a, b = (self.machines[key] for key in pair)
        return Job(compare, a, b, self.relation, seconds, effort, core).within(with_grace(seconds))

    def _learn(self, pair: Pair, outcome: object, thorough: bool) -> None:
        if isinstance(outcome, Proven | Refuted):
            proof = _to_cache(pair[1], outcome)
            self._bench.cache.put(("proofs", self.digest, pair[0]), [*self._proofs(pair[0]), proof])
            self._apply(pair, outcome)
        self._bench.note_failure(outcome)
        self.clustering.give_up(*pair, thorough)

    def _proofs(self, key: str) -> list[_Equivalent | _Different]:
        return self._bench.cache.get(("proofs", self.digest, key), list[_Equivalent | _Different]) or []

    def _apply(self, pair: Pair, verdict: Proven | Refuted) -> None:
        if not self.clustering.is_open(*pair):
            return
        if isinstance(verdict, Proven):
            self.clustering.join(*pair)
        else:
            self.clustering.split(pair[0], verdict.run, self._replay)

    def _replay(self, key: str, run: Stimulus) -> Hashable:
        return self.relation.signature(self.machines[key], self._paced(run))[0]

    def _paced(self, run: Stimulus) -> Stimulus:
        """As every machine here can take it."""
        return run if self.stimulus.pace.by_cycle else run.in_levels()

    def difference(self, a: str, b: str) -> Stimulus | None:
        """A run that ends where two machines first differ; None if none is known."""
        if not self.clustering.apart(a, b):
            return None
        left, right = self.clustering.telling_labels(a, b)
        assert isinstance(left, tuple) and isinstance(right, tuple)
        steps = 1 + list(map(ne, left, right)).index(True)  # a signature has a hash for each step
        run = self._paced(self.clustering.telling_run(a, b) or self.stimulus)
        run = structs.replace(run, frames=run.frames[:steps])
        return (
            run if run.lanes == 1 else self.relation.first_difference(self.machines[a], self.machines[b], run)
        )


def _to_cache(other: str, verdict: Proven | Refuted) -> _Equivalent | _Different:
    if isinstance(verdict, Proven):
        return _Equivalent(other)
    numbers: dict[tuple[Pin, ...], int] = {}
    run = map_shared(lambda frame: numbers.setdefault(tuple(frame), len(numbers)), verdict.run.frames)
    return _Different(other, verdict.run.pace, [list(pins) for pins in numbers], run)


def _first_stimulus(environment: Environment, machines: list[Machine]) -> Stimulus:
    pace = Pace.of(machines)
    if any(machine.circuit.sequential for machine in machines):
        size = max(machine.circuit.graph.size for machine in machines) + 8 * len(environment.pins())
        cycles = max(6, min(32, _WORK // size))
    else:
        cycles = 2
    cycles += environment.reset_cycles if environment.resets else 0
    return Stimulus.random(environment, pace, cycles * (1 if pace.by_cycle else 2), _LANES)
