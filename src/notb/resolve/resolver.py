"""From the designer's answers to one cluster."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypeVar

from msgspec import structs

from notb.circuit.relation import Relation
from notb.circuit.witness import stimulus_of
from notb.errors import NotbError, Refusal
from notb.prove.portfolio import settle
from notb.prove.verdicts import Proven
from notb.resolve.answers import (
    Choice,
    DesignerAnswer,
    DesignerQuestion,
    Probe,
    Resolution,
    Status,
    Suggestion,
)
from notb.resolve.best_question import best_probe
from notb.resolve.fitting import observe
from notb.resolve.suggestions import suggestions
from notb.results import Result
from notb.runtime.jobs import Failure, Job
from notb.triage.analysis import Analysis
from notb.triage.reading import Reading
from notb.triage.stages import analyse
from notb.triage.workbench import Workbench
from notb.witness.values import number

T = TypeVar("T")
_SUGGESTIONS_TRIED = 3
_MOST_WAIVERS = 6
"""A waiver is the answer `either is fine`. After so many, an output is not asked about again."""


class Resolver:
    """Makes questions, and narrows `fitting` down to the clusters that fit every answer.

    Clusters are numbered from 1, as users see them. The first member of each stands for it.
    """

    def __init__(self, result: Result, analysis: Analysis, answers: Sequence[DesignerAnswer] = ()) -> None:
        self._result, self._analysis = result, analysis
        self._ids = {number: cluster.members[0] for number, cluster in enumerate(result.clusters, 1)}
        self.fitting = list(self._ids)
        self.answers: list[DesignerAnswer] = []
        for answer in answers:
            self.add(answer)

    def add(self, answer: DesignerAnswer) -> None:
        self.fitting = [
            n for n in self.fitting if answer.allows(observe(self._analysis, self._ids[n], answer.probe))
        ]
        self.answers.append(answer)

    def question(self) -> DesignerQuestion | None:
        """None when one cluster is left, or none, or when no difference between those left can be found."""
        if len(self.fitting) < 2:
            return None
        waivers = [answer for answer in self.answers if not answer.values]
        ports_waived = any(waiver.probe.output is None for waiver in waivers)
        question = None if ports_waived else self._about_ports()
        return question or self._about_behaviour(waivers)

    def _about_ports(self) -> DesignerQuestion | None:
        for reading in self._analysis.readings:
            if question := self._question(Probe(parameters=reading.params)):
                return question
        return None

    def _about_behaviour(self, waivers: list[DesignerAnswer]) -> DesignerQuestion | None:
        """It keeps to the waivers' conditions. An output whose waiver has no usable one is left alone."""
        peers = self._peers(self.fitting[0])
        if len(peers) < 2:
            return None
        conditioned = self._under([waiver.suggestion for waiver in waivers if waiver.suggestion], peers)
        counts = Counter(waiver.probe.output for waiver in waivers)
        muted = {output for output, count in counts.items() if count >= _MOST_WAIVERS}
        muted |= {waiver.probe.output for waiver in waivers if not (conditioned and waiver.suggestion)}
        with_x = (conditioned or self._analysis).readings
        for reading in [*with_x, *(each.two_valued for each in with_x)]:
            if (probe := self._probe(reading, peers, muted)) and (question := self._question(probe)):
                return question
        return None

    def _peers(self, number: int) -> list[int]:
        """The fitting clusters that have the same ports."""
        ports = {
            n: [each.designs[self._ids[n]].ports for each in self._analysis.readings] for n in self.fitting
        }
        return [n for n in self.fitting if ports[n] == ports[number]]

    def _probe(self, reading: Reading, numbers: list[int], muted: set[str | None]) -> Probe | None:
        ids = [self._ids[n] for n in numbers]
        clusters = [self._result.clusters[n - 1] for n in numbers]
        environment, design = reading.environment(ids[0]), reading.designs[ids[0]]
        if environment.loads_follow:
            return None  # no testbench could check the answer
        witnesses = [c.difference.witness for c in clusters if c.difference and c.difference.witness]
        hints = [stimulus_of(w.steps, environment) for w in witnesses if w.parameters == reading.params]
        outputs = [name for name in design.declarations if name in design.outputs and name not in muted]
        machines = [reading.machine(id) for id in ids]
        weights = [len(cluster.members) for cluster in clusters]
        seconds = self._analysis.bench.options.proof_timeout
        probe = self._work(Job(best_probe, machines, weights, environment, outputs, hints, seconds))
        if not isinstance(probe, Probe):
            return None
        order = [*(pin.port for pin in environment.clocks), *environment.resets, *design.declarations]
        for step in probe.steps:
            step.inputs = {name: step.inputs[name] for name in order if name in step.inputs}
        return structs.replace(probe, parameters=reading.params, power_up=environment.power_up)

    def _work(self, job: Job[T]) -> T | Refusal | Failure:
        bench = self._analysis.bench
        limit = 2 * bench.options.proof_timeout + bench.options.elaboration_timeout
        return bench.workers.map([job.within(limit)])[0]

    def _question(self, probe: Probe) -> DesignerQuestion | None:
        """None if all the fitting clusters give the same answer."""
        groups: dict[str, list[int]] = defaultdict(list)
        for n in self.fitting:
            if (value := observe(self._analysis, self._ids[n], probe)) is not None:
                groups[value].append(n)
        choices = [
            Choice(
                value=value,
                label=number(value) if probe.output else _own_ports(value, list(groups)),
                clusters=numbers,
                families=sorted(
                    {family for n in numbers for family in self._result.clusters[n - 1].families}
                ),
            )
            for value, numbers in groups.items()
        ]
        return DesignerQuestion(probe=probe, choices=choices) if len(choices) > 1 else None

    def _under(self, suggestions: Sequence[Suggestion], numbers: Sequence[int]) -> Analysis | None:
        """These clusters under further conditions; None if one of them cannot be compared so."""
        if not suggestions:
            return self._analysis
        bench, ids = self._analysis.bench, {self._ids[n] for n in numbers}
        fitted = self._analysis.stored_options([self._ids[numbers[0]]])
        options = structs.replace(bench.options, clocks=fitted.clocks, resets=fitted.resets)
        for suggestion in suggestions:
            options = suggestion.applied_to(options)
        entries = [entry for entry in self._analysis.entries if entry.id in ids]
        try:
            analysis = analyse(Workbench(options, bench.workers, bench.cache), entries)
        except NotbError:
            return None
        return None if analysis.refused else analysis

    def suggest(self, question: DesignerQuestion) -> Suggestion | None:
        """After `either is fine`: the narrowest condition under which the choices agree, proven or not."""
        probe, numbers = question.probe, [choice.clusters[0] for choice in question.choices]
        if probe.output is None:
            return None
        ids = [self._ids[n] for n in numbers]
        reading = self._analysis.reading_of(probe.parameters, probe.power_up)
        machines, environment = [*map(reading.machine, ids)], reading.environment(ids[0])
        found = self._work(Job(suggestions, machines, environment, probe))
        unproven: Suggestion | None = None
        ranked: list[Suggestion] = found if isinstance(found, list) else []
        for suggestion in ranked[:_SUGGESTIONS_TRIED]:
            if analysis := self._under([suggestion], numbers):
                readings = {
                    *analysis.readings,
                    *(each.at(probe.power_up) for each in analysis.readings),
                }
                if all(self._agree(each, ids, probe.output) for each in readings):
                    return structs.replace(suggestion, proven=True)
                unproven = unproven or suggestion
        return unproven

    def _agree(self, reading: Reading, ids: list[str], output: str) -> bool:
        first, *others = map(reading.machine, ids)
        seconds = self._analysis.bench.options.proof_timeout / 2
        for other in others:
            question = Relation(reading.environment(ids[0]), [output]).miter(first, other)
            proof = self._work(Job(settle, question, seconds))
            if not isinstance(proof, Proven):
                return False
        return True

    def resolution(self, question: DesignerQuestion | None) -> Resolution:
        """Given the question that is still open, if one is."""
        chosen = self._ids[self.fitting[0]] if self.fitting and self.answers and not question else None
        return Resolution(
            task=self._result.task,
            status=self._status(question),
            chosen=chosen,
            chosen_by=None if chosen is None else "answers",
            clusters=self.fitting,
            answers=len(self.answers),
            suggestions=[answer.suggestion for answer in self.answers if answer.suggestion],
            question=question,
            fingerprint=self._result.fingerprint,
        )

    def _status(self, question: DesignerQuestion | None) -> Status:
        if question:
            return "open"
        if not self.answers:
            return "nothing-to-ask"
        return "chosen" if self.fitting else "no-fit"


def _own_ports(value: str, values: list[str]) -> str:
    """The part of a port list that not all the others have, and the ports that it lacks."""
    own, lists = value.split(", "), [each.split(", ") for each in values]
    names = {port.rpartition(" ")[2] for ports in lists for port in ports}
    lacking = sorted(names - {port.rpartition(" ")[2] for port in own})
    special = [port for port in own if not all(port in ports for ports in lists)]
    return ", ".join([*special, *(f"no {name}" for name in lacking)])
