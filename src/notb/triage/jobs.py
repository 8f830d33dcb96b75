"""The proofs that run in a worker."""

from notb.circuit.environment import Environment
from notb.circuit.machine import Goal, Machine
from notb.circuit.observation import first_difference
from notb.circuit.questions import miter
from notb.prove.portfolio import Effort, settle
from notb.prove.unknowns import Finding, Search
from notb.prove.verdicts import Refuted, Undecided, Verdict


def compare(a: Machine, b: Machine, environment: Environment, seconds: float, effort: Effort) -> Verdict:
    """`Proven` means equivalent. A counterexample comes back only if it replays."""
    verdict = settle(miter(a, b, environment), seconds, effort)
    if not isinstance(verdict, Refuted):
        return verdict
    run = first_difference(a, b, verdict.run)
    return Refuted(run) if run else Undecided()


def never_known(
    machine: Machine, environment: Environment, seconds: float, goals: set[Goal]
) -> tuple[Finding | None, int]:
    search = Search(machine, environment, seconds)
    return search.never_known(goals), search.calls


def maybe_unknown(
    machine: Machine, environment: Environment, seconds: float, goals: dict[str, set[Goal]]
) -> tuple[list[str], int]:
    search = Search(machine, environment, seconds)
    return search.maybe_unknown(goals), search.calls
