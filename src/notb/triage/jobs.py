"""The proofs that run in a worker."""

from notb.circuit.machine import Machine
from notb.circuit.relation import Relation
from notb.prove.deadline import Deadline
from notb.prove.portfolio import ONLY_CORE, Core, Effort, settle
from notb.prove.verdicts import Refuted, Undecided, Verdict

_GRACE = 1.5


def with_grace(seconds: float) -> float:
    """When to stop a job that has so many seconds. It looks at the clock only between passes."""
    return _GRACE * (seconds + 1)


def compare(
    a: Machine, b: Machine, relation: Relation, seconds: float, effort: Effort, core: Core = ONLY_CORE
) -> Verdict:
    """`Proven` means equivalent. A counterexample comes back only if it replays."""
    deadline = Deadline(seconds)
    verdict = settle(relation.miter(a, b), deadline.left, effort, core)
    if not isinstance(verdict, Refuted):
        return verdict
    run = relation.first_difference(a, b, verdict.run)
    return Refuted(run) if run else Undecided()
