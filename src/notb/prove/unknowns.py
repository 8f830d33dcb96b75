"""Agreeing on X must not hide different hardware: the search for bits that can never be known."""

from typing import NamedTuple

from notb.circuit.driver import Pace
from notb.circuit.environment import Environment
from notb.circuit.graph import FALSE, TRUE
from notb.circuit.machine import Goal, Machine, Watch
from notb.circuit.observation import signature
from notb.circuit.questions import Question, leaks, reachable
from notb.circuit.stimulus import Stimulus
from notb.prove.portfolio import settle
from notb.prove.verdicts import Proven, Refuted, Verdict

_LONG_RUN_WORK = 600_000


class Finding(NamedTuple):
    """An output bit or a register that is never known, or, if not `certain`, was not shown to be."""

    certain: bool
    output: str | None = None
    bit: int | None = None
    """None when the output is never even compared."""
    register: int | None = None


def goals_of(machine: Machine) -> set[Goal]:
    """Every output bit and every watched register is known at some time."""
    goals = {(o.compared, known) for o in machine.outputs.values() for known in (*o.lasting, TRUE)}
    return goals | {(TRUE, watch.known) for watch in machine.watches}


def unknown_goals(machine: Machine) -> dict[str, set[Goal]]:
    """For each output, the ways in which it might be X."""
    return {
        name: {(output.compared, unknown) for unknown in output.unknown if unknown != FALSE}
        for name, output in machine.outputs.items()
    }


class Search:
    """Counts its questions. Each has the full time limit."""

    def __init__(self, machine: Machine, environment: Environment, seconds: float) -> None:
        self._machine, self._environment, self._seconds = machine, environment, seconds
        self.calls = 0

    def _ask(self, question: Question) -> Verdict:
        self.calls += 1
        return settle(question, self._seconds)

    def _unmet(self, goals: set[Goal]) -> tuple[set[Goal], bool]:
        """The goals that no run was found to meet, and whether it is proven that none does."""
        while goals:
            verdict = self._ask(reachable(self._machine, self._environment, sorted(goals)))
            left = signature(self._machine, verdict.run, goals)[1] if isinstance(verdict, Refuted) else goals
            if left == goals:
                return goals, isinstance(verdict, Proven)
            goals = left
        return goals, True

    def never_known(self, goals: set[Goal]) -> Finding | None:
        """Given the goals of `goals_of` that a short run did not meet."""
        machine = self._machine
        steps = min(400, _LONG_RUN_WORK // machine.circuit.graph.size)
        if machine.circuit.states and steps > 50:
            long_run = Stimulus.random(self._environment, Pace.of([machine]), steps, 64, seed=1)
            goals = signature(machine, long_run, goals)[1]
        of_outputs, certain = self._unmet({goal for goal in goals if goal[0] != TRUE})
        for name, output in machine.outputs.items():
            for bit, known in [(None, TRUE), *enumerate(output.lasting)]:
                if (output.compared, known) in of_outputs:
                    return Finding(certain, name, bit)
        watches = [watch for watch in machine.watches if (TRUE, watch.known) in goals]
        if not watches or isinstance(self._leak(watches), Proven):
            return None
        unmet, certain = self._unmet({(TRUE, watch.known) for watch in watches})
        left = [watch for watch in watches if (TRUE, watch.known) in unmet]
        leak = self._leak(left) if left else Proven()
        if isinstance(leak, Proven):
            return None
        return Finding(certain and isinstance(leak, Refuted), register=left[0].register)

    def _leak(self, watches: list[Watch]) -> Verdict:
        rails = [rail for watch in watches for rail in watch.rails]
        return self._ask(leaks(self._machine, self._environment, rails))

    def maybe_unknown(self, goals: dict[str, set[Goal]]) -> list[str]:
        """Those of the outputs that are not proven to be always known."""
        found = []
        while goals:
            wanted = {goal for group in goals.values() for goal in group}
            verdict = self._ask(reachable(self._machine, self._environment, sorted(wanted)))
            if isinstance(verdict, Proven):
                break
            unmet = (
                signature(self._machine, verdict.run, wanted)[1] if isinstance(verdict, Refuted) else set()
            )
            met = [name for name, group in goals.items() if not group <= unmet] or list(goals)
            found += met
            goals = {name: group for name, group in goals.items() if name not in met}
        return found
