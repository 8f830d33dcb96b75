"""Which outputs two designs agree on."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from notb.circuit.driver import Pace
from notb.circuit.environment import Environment
from notb.circuit.machine import Machine
from notb.circuit.relation import Relation
from notb.circuit.stimulus import Stimulus
from notb.prove.verdicts import Proven, Refuted
from notb.witness.findings import Agreement
from notb.witness.observed import Observed
from notb.witness.run_search import LANES, TimeBudget, sample_steps


class MachinePair(NamedTuple):
    a: Machine
    b: Machine
    environment: Environment

    @property
    def size(self) -> int:
        return self.a.circuit.graph.size + self.b.circuit.graph.size

    def differing(self, stimuli: Iterable[Stimulus]) -> set[str]:
        return {name for stimulus in stimuli for name in Observed(self.a, self.b, stimulus).differing()}

    def prove_others(self, differing: set[str], budget: TimeBudget) -> Agreement:
        """Tries to prove all other outputs equal, and takes out those that each counterexample shows."""
        while others := [name for name in self.a.outputs if name not in differing]:
            if not budget.affords(self.size):
                break
            verdict = budget.settle(Relation(self.environment, others).miter(self.a, self.b), share=1)
            if isinstance(verdict, Proven):
                return Agreement(others, sorted(differing))
            more = self.differing([verdict.run] if isinstance(verdict, Refuted) else []) - differing
            if not more:
                break
            differing = differing | more
        return Agreement([], sorted(differing))


def random_runs(machines: Sequence[Machine], environment: Environment) -> Stimulus:
    pace, size = Pace.of(machines), sum(machine.circuit.graph.size for machine in machines)
    steps = sample_steps(environment, pace, size, any(machine.circuit.sequential for machine in machines))
    return Stimulus.random(environment, pace, steps, LANES)


def agreement_of(readings: Sequence[MachinePair], differing: set[str], seconds: float) -> Agreement:
    """In a worker. An output is equal only if it is proven so in every reading of the two designs."""
    budget, equal = TimeBudget(seconds), list(readings[0].a.outputs)
    for pair in readings:
        differing = differing | pair.differing([random_runs([pair.a, pair.b], pair.environment)])
        found = pair.prove_others(differing, budget)
        equal, differing = [name for name in equal if name in found.equal], set(found.differing)
        if not equal:
            break
    return Agreement(equal, sorted(differing))
