"""The designs of a pool that have the same ports: simulated together, and clustered by proof."""

import time
from collections.abc import Callable, Hashable
from itertools import islice
from typing import TypeVar

from msgspec import Struct

from notb.circuit.driver import Pace
from notb.circuit.environment import Environment, Pin
from notb.circuit.machine import Goal, Machine
from notb.circuit.observation import first_difference, signature
from notb.circuit.stimulus import Stimulus
from notb.errors import Refusal
from notb.prove.portfolio import Effort
from notb.prove.unknowns import Finding, goals_of, unknown_goals
from notb.prove.verdicts import Proven, Refuted, Undecided, Verdict
from notb.runtime.cache import digest
from notb.runtime.jobs import Failure, Job
from notb.triage.clustering import Clustering, Pair
from notb.triage.context import Context
from notb.triage.jobs import compare, maybe_unknown, never_known

G = TypeVar("G")
T = TypeVar("T")
_LANES = 512
_WORK = 1_000_000
"""Gate evaluations for the first simulation of one machine."""


class _Equivalent(Struct, array_like=True, tag="equivalent"):
    """A cached proof that one machine is equivalent to another."""

    other: str


class _Different(Struct, array_like=True, tag="different"):
    """A cached run that tells one machine from another: the pins that are high in each step."""

    other: str
    pace: Pace
    run: list[list[Pin]]


class Group:
    """Machines go by their digests."""

    def __init__(self, context: Context, environment: Environment, machines: dict[str, Machine]) -> None:
        self._context, self.environment, self.machines = context, environment, machines
        self._key = digest(environment)
        self.stimulus = _first_stimulus(environment, list(machines.values()))
        self._signatures: dict[str, Hashable] = {}
        self._unmet: dict[str, set[Goal]] = {}
        for key, machine in machines.items():
            goals = goals_of(machine).union(*unknown_goals(machine).values())
            self._signatures[key], self._unmet[key] = signature(machine, self.stimulus, goals)
        self.clustering: Clustering[Stimulus] = Clustering({}, {})

    def _search(self, function: Callable[[Machine, Environment, float, G], T], key: str, goals: G) -> Job[T]:
        options = self._context.options
        job = Job(function, self.machines[key], self.environment, options.proof_timeout, goals)
        return job.within(3 * options.proof_timeout + options.elaboration_timeout)

    def undefined(self) -> dict[str, Finding]:
        """The machines with a bit that is never known."""
        context, jobs = self._context, {}
        findings: dict[str, Finding] = {}
        for key, machine in self.machines.items():
            if goals := self._unmet[key] & goals_of(machine):
                if (stored := context.cache.get(("undefined", self._key, key), list[Finding])) is None:
                    jobs[key] = self._search(never_known, key, goals)
                else:
                    context.checks.cached += 1
                    findings |= {key: stored[0]} if stored else {}
        for key, outcome in zip(jobs, context.workers.map(jobs.values()), strict=True):
            context.refusal(outcome)
            finding, calls = (
                (Finding(certain=False), 1) if isinstance(outcome, Refusal | Failure) else outcome
            )
            context.checks.other_calls += calls
            if finding is None or finding.certain:
                context.cache.put(("undefined", self._key, key), [finding] if finding else [])
            if finding:
                findings[key] = finding
        return findings

    def unknown_outputs(self, key: str, prove: bool) -> list[str]:
        """The outputs that were seen to be X; with `prove`, also those not proven never to be."""
        context, goals = self._context, unknown_goals(self.machines[key])
        seen = [name for name, group in goals.items() if not group <= self._unmet[key]]
        unseen = {name: group for name, group in goals.items() if group and name not in seen}
        members = self.clustering.groups[self.clustering.group_of(key)]
        for other in map(unknown_goals, (self.machines[member] for member in members)):
            unseen = {name: group for name, group in unseen.items() if other[name]}
        if not prove or not unseen:
            return seen
        if any(context.cache.get(("known", self._key, member, seen), bool) for member in members):
            return seen
        (outcome,) = context.workers.map([self._search(maybe_unknown, key, unseen)])
        context.refusal(outcome)
        more, calls = (list(unseen), 1) if isinstance(outcome, Refusal | Failure) else outcome
        context.checks.other_calls += calls
        if not more:
            context.cache.put(("known", self._key, key, seen), True)
        return sorted(seen + more)

    def begin(self, families: dict[str, list[str]]) -> None:
        """Starts to cluster these machines, from what the cache knows of them."""
        self.clustering = Clustering({key: self._signatures[key] for key in families}, families)
        for key in [key for groups in self.clustering.classes() for key in groups]:
            for proof in self._proofs(key):
                if proof.other in families and self.clustering.is_open(key, proof.other):
                    self._context.checks.cached += 1
                    self._apply((key, proof.other), self._verdict_of(proof))

    def _verdict_of(self, proof: _Equivalent | _Different) -> Proven | Refuted:
        if isinstance(proof, _Equivalent):
            return Proven()
        choices = [dict.fromkeys(pins, 1) for pins in proof.run]
        return Refuted(Stimulus.chosen(self.environment, proof.pace, choices))

    def prove(self, thorough: bool) -> None:
        context, options = self._context, self._context.options
        while context.spent < options.pool_timeout:
            pairs = list(islice(self.clustering.questions(thorough), context.workers.count))
            if not pairs:
                return
            start = time.monotonic()
            outcomes = context.workers.map(self._comparison(pair, thorough) for pair in pairs)
            context.spent += time.monotonic() - start
            context.checks.calls += len(pairs)
            for pair, outcome in zip(pairs, outcomes, strict=True):
                self._learn(pair, outcome, thorough)

    def _comparison(self, pair: Pair, thorough: bool) -> Job[Verdict]:
        options = self._context.options
        effort: Effort = "thorough" if thorough else "quick"
        a, b = (self.machines[key] for key in pair)
        job = Job(compare, a, b, self.environment, options.proof_timeout, effort)
        return job.within(options.proof_timeout + options.elaboration_timeout)

    def _learn(self, pair: Pair, outcome: object, thorough: bool) -> None:
        if isinstance(outcome, Proven | Refuted):
            proof = _to_cache(pair[1], outcome)
            self._context.cache.put(("proofs", self._key, pair[0]), [*self._proofs(pair[0]), proof])
            self._apply(pair, outcome)
        elif isinstance(outcome, Undecided):
            self._context.disturbed |= outcome.crashed
        elif isinstance(outcome, Failure):
            self._context.disturbed |= outcome.cause in ("crash", "killed")
        self.clustering.give_up(*pair, thorough)

    def _proofs(self, key: str) -> list[_Equivalent | _Different]:
        return self._context.cache.get(("proofs", self._key, key), list[_Equivalent | _Different]) or []

    def _apply(self, pair: Pair, verdict: Proven | Refuted) -> None:
        if not self.clustering.is_open(*pair):
            return
        if isinstance(verdict, Proven):
            self.clustering.join(*pair)
        else:
            self.clustering.split(pair[0], verdict.run, self._replay)

    def _replay(self, key: str, run: Stimulus) -> Hashable:
        return signature(self.machines[key], self._paced(run))[0]

    def _paced(self, run: Stimulus) -> Stimulus:
        """As every machine here can take it."""
        return run if self.stimulus.pace.by_cycle else run.in_levels()

    def difference(self, a: str, b: str) -> Stimulus | None:
        """A run that ends where two machines first differ; None if none is known."""
        if not self.clustering.apart(a, b):
            return None
        run = self.clustering.telling_run(a, b)
        return first_difference(
            self.machines[a], self.machines[b], self._paced(run) if run else self.stimulus
        )


def _to_cache(other: str, verdict: Proven | Refuted) -> _Equivalent | _Different:
    if isinstance(verdict, Proven):
        return _Equivalent(other)
    return _Different(other, verdict.run.pace, [list(frame) for frame in verdict.run.frames])


def _first_stimulus(environment: Environment, machines: list[Machine]) -> Stimulus:
    pace = Pace.of(machines)
    if any(machine.circuit.states for machine in machines):
        size = max(machine.circuit.graph.size for machine in machines) + 8 * len(environment.pins())
        cycles = max(6, min(32, _WORK // size))
    else:
        cycles = 2
    cycles += environment.reset_cycles if environment.resets else 0
    return Stimulus.random(environment, pace, cycles * (1 if pace.by_cycle else 2), _LANES)
