"""Names the kind of a difference, such as the reset style or one cycle of latency.

Each kind is a guess that simulation may rule out quickly. It is reported only once it is proven.
"""

from collections.abc import Sequence

from msgspec import structs

from notb.circuit.driver import Pace
from notb.circuit.environment import LIVE, Environment, Pin
from notb.circuit.machine import Assembly, Machine, Output
from notb.circuit.questions import Question
from notb.circuit.relation import Relation
from notb.circuit.stimulus import Stimulus
from notb.circuit.timing import build_machine
from notb.circuit.witness import stimulus_of
from notb.prove.verdicts import Proven
from notb.results import Witness
from notb.text import listed
from notb.witness.agreement import MachinePair, random_runs
from notb.witness.contest import contest, resetting
from notb.witness.minimise import Side
from notb.witness.repairs import repairs
from notb.witness.run_search import RunSearch, TimeBudget


def diagnose(a: Side, b: Side, environment: Environment, witness: Witness, seconds: float) -> list[str]:
    """In a worker. The findings that could be proven in time."""
    if a.design.loads_signals or b.design.loads_signals:
        return []  # such loads differ in hardware and in simulation, and a proof here covers only one
    diagnosis = _Diagnosis(a, b, environment, stimulus_of(witness.steps, environment), TimeBudget(seconds))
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

    def _proven_impossible(self, question: Question) -> bool:
        search = RunSearch(question, self._budget)
        if not self._budget.left or search.simulated([self._hint]):
            return False
        return isinstance(self._budget.settle(question), Proven)

    def one_repair(self) -> str | None:
        """The rival stays as it is, so the two cannot come to agree merely by both being X."""
        for own, rival in (self._sides, self._sides[::-1]):
            for design, finding in repairs(own, rival, self._environment):
                if not self._budget.left:
                    return None
                repaired = build_machine(design, self._environment)
                if self._proven_impossible(Relation(self._environment).miter(repaired, rival.machine)):
                    return finding
        return None

    def seen_to_differ(self) -> list[str]:
        """The outputs that differ in the witness or in a random simulation."""
        found = self._pair.differing([self._hint, random_runs(self._machines, self._environment)])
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
        for early, late in (self._sides, self._sides[::-1]):
            delayed = _outside_reset(early.machine, self._environment, differing, delay=True)
            plain = _outside_reset(late.machine, self._environment, differing, delay=False)
            if self._proven_impossible(Relation(self._environment, differing).miter(delayed, plain)):
                resets = ", except around a reset" if self._environment.resets else ""
                finding = f"the same {listed(differing)} one cycle later than {early.name}{resets}"
                return f"{late.name.capitalize()} gives {finding}"
        return None

    def only_at_reset(self) -> str | None:
        if self._environment.resets and self._proven_impossible(self._contest(calm=True)):
            return f"They differ only once {' or '.join(self._environment.resets)} is asserted again"
        return None

    def only_unknown(self) -> str | None:
        """Not tried under conditions: the designs could also differ in when an output is compared."""
        proven = self._environment.conditions is None and self._proven_impossible(self._contest(known=True))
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
