"""The proofs that run in a worker."""

from notb.circuit.machine import Machine
from notb.circuit.relation import Relation
from notb.prove.portfolio import Effort, settle
from notb.prove.verdicts import Refuted, Undecided, Verdict


def compare(a: Machine, b: Machine, relation: Relation, seconds: float, effort: Effort) -> Verdict:
    """`Proven` means equivalent. A counterexample comes back only if it replays."""
    verdict = settle(relation.miter(a, b), seconds, effort)
    if not isinstance(verdict, Refuted):
        return verdict
    run = relation.first_difference(a, b, verdict.run)
    return Refuted(run) if run else Undecided()
