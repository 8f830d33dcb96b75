"""Names the kind of a difference, such as the reset style or one cycle of latency.

Each kind is a guess that simulation may rule out quickly. It is reported only once it is proven.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

from msgspec import structs

from notb.circuit.driver import Pace
from notb.circuit.environment import LIVE, Environment, Pin
from notb.circuit.machine import Assembly, Machine, Output
from notb.circuit.questions import Question
from notb.circuit.relation import Relation
from notb.circuit.stimulus import Stimulus
from notb.circuit.timing import build_machine
from notb.prove.verdicts import Proven
from notb.text import listed
from notb.witness.agreement import MachinePair, random_runs
from notb.witness.contest import contest, resetting
from notb.witness.minimise import Side
from notb.witness.observed import Observed
from notb.witness.repairs import repairs
from notb.witness.run_search import RunSearch, TimeBudget, in_cycles


def diagnose(a: Side, b: Side, hint: Stimulus, seconds: float) -> list[str]:
    """In a worker. The findings that could be proven in time. The hint tells the designs apart."""
    if a.design.loads_signals or b.design.loads_signals:
        return []  # such loads differ in hardware and in simulation, and a proof here covers only one
    diagnosis = _Diagnosis(a, b, hint.environment, hint, TimeBudget(seconds))
    if finding := diagnosis.one_repair():
        return [finding]
    differing = diagnosis.seen_to_differ()
    kind = diagnosis.latency(differing) or diagnosis.only_at_reset() or diagnosis.only_unknown()
    return [finding for finding in (kind, diagnosis.others_equal(differing)) if finding]


class _Diagnosis:
    """The guesses about one pair. Each gives its finding as a sentence, or None if it is not proven."""

    def __init__(
        self, a: Side, b: Side, environment: Environment, hint: Stimulus, budget: TimeBudget
    ) -> None:
        self._sides, self._environment, self._hint, self._budget = (a, b), environment, hint, budget
        self._machines, self._pair = [a.machine, b.machine], MachinePair(a.machine, b.machine, environment)
        self._pace, self._outputs = Pace.of(self._machines), list(a.machine.outputs)

    @cached_property
    def _observed(self) -> list[Observed]:
        """The witness and a random simulation. They rule out most guesses before any question is built."""
        a, b = self._machines
        hinted = Observed(a, b, in_cycles(self._hint, self._pace))
        sampled = Observed(a, b, random_runs(self._machines, self._environment))
        return [hinted, sampled] if hinted.differing() else [hinted, sampled, Observed(a, b, self._hint)]

    def _proven_impossible(self, ask: Callable[[], Question]) -> bool:
        if not self._budget.affords(self._pair.size):
            return False
        question = ask()
        return not RunSearch(question, self._budget).simulated() and isinstance(
            self._budget.settle(question), Proven
        )

    def one_repair(self) -> str | None:
        """The rival stays as it is, so the two cannot come to agree merely by both being X."""
        for own, rival in (self._sides, self._sides[::-1]):
            for design, finding in repairs(own, rival, self._environment):
                if not self._budget.affords(self._pair.size):
                    return None
                relation, repaired = Relation(self._environment), build_machine(design, self._environment)
                hint = in_cycles(self._hint, Pace.of([repaired, rival.machine]))
                if relation.first_difference(repaired, rival.machine, hint):
                    continue
                if self._proven_impossible(partial(relation.miter, repaired, rival.machine)):
                    return finding
        return None

    def seen_to_differ(self) -> list[str]:
        """The outputs that differ in the witness or in a random simulation."""
        found = {name for each in self._observed for name in each.differing()}
        return [name for name in self._sides[0].design.declarations if name in found]

    def others_equal(self, differing: list[str]) -> str | None:
        others, found = self._pair.prove_others(set(differing), self._budget)
        if not others:
            return None
        differing = differing + [name for name in found if name not in differing]
        differ = "differs" if len(differing) == 1 else "differ"
        are = "is" if len(others) == 1 else "are"
        return f"Only {listed(differing)} {differ}: {listed(others)} {are} proven equal"

    def latency(self, differing: list[str]) -> str | None:
        if not self._pace.by_cycle:
            return None
        in_whole_cycles = [each for each in self._observed if each.stimulus.pace.by_cycle]
        for side, (early, late) in enumerate((self._sides, self._sides[::-1])):
            if any(each.differ_when_delayed(side, differing) for each in in_whole_cycles):
                continue
            if self._proven_impossible(partial(self._delayed, early.machine, late.machine, differing)):
                resets = ", except around a reset" if self._environment.resets else ""
                finding = f"the same {listed(differing)} one cycle later than {early.name}{resets}"
                return f"{late.name.capitalize()} gives {finding}"
        return None

    def _delayed(self, early: Machine, late: Machine, names: list[str]) -> Question:
        delayed = _outside_reset(early, self._environment, names, delay=True)
        plain = _outside_reset(late, self._environment, names, delay=False)
        return Relation(self._environment, names).miter(delayed, plain)

    def only_at_reset(self) -> str | None:
        if not self._environment.resets or any(each.differ_before_a_reset() for each in self._observed):
            return None
        finding = f"They differ only once {' or '.join(self._environment.resets)} is asserted again"
        return finding if self._proven_impossible(partial(self._contest, calm=True)) else None

    def only_unknown(self) -> str | None:
        """Not tried under conditions: the designs could also differ in when an output is compared."""
        if self._environment.conditions or any(each.differ_in_known_bits() for each in self._observed):
            return None
        proven = self._proven_impossible(partial(self._contest, known=True))
        return "They differ only in unknown values: bits that both know are equal" if proven else None

    def _contest(self, known: bool = False, calm: bool = False) -> Question:
        return contest(self._machines, self._environment, self._pace, self._outputs, known, calm)


def _outside_reset(machine: Machine, environment: Environment, names: Sequence[str], delay: bool) -> Machine:
    """Its outputs, delayed by a cycle or not, and compared only after a whole cycle with no reset."""
    out = Assembly()
    graph, copy = out.graph, out.include(machine.circuit, out.pin)
    pins = {pin: out.pin(pin) for pin in [LIVE, *(Pin("in", name) for name in environment.resets)]}
    calm = graph.and_(pins[LIVE], resetting(graph, environment, pins) ^ 1)

    def before(literal: int) -> int:
        q = out.state()
        out.update(q, literal)
        return q

    steady = graph.and_(calm, before(calm))
    outputs = {}
    for name in names:
        output = machine.outputs[name].copied(copy)
        if delay:
            one, unknown, floating = (
                [*map(before, bits)] for bits in (output.one, output.unknown, output.floating)
            )
            output = Output(one, unknown, floating, before(output.compared))
        outputs[name] = structs.replace(output, compared=graph.and_(output.compared, steady))
    circuit, copy = out.finish(
        literal
        for each in outputs.values()
        for literal in (each.compared, *each.one, *each.unknown, *each.floating)
    )
    outputs = {name: output.copied(copy) for name, output in outputs.items()}
    return structs.replace(machine, circuit=circuit, outputs=outputs, watches=[])
