"""One way to read a pool's designs, and the machines that they become in it."""

from collections.abc import Iterable
from functools import cached_property

from msgspec import structs

from notb.circuit.environment import Environment
from notb.circuit.machine import Machine
from notb.circuit.netlist import Netlist
from notb.circuit.timing import build_machine
from notb.errors import NotbError, Refusal
from notb.results import PowerUp
from notb.runtime.cache import digest
from notb.runtime.jobs import Job
from notb.triage.workbench import Workbench


class Reading:
    """One choice of parameter values, and of what an asynchronous load does. Candidates go by their ids.

    Candidates join only if they are equivalent in every such reading.
    """

    def __init__(
        self,
        bench: Workbench,
        params: dict[str, str],
        designs: dict[str, Netlist],
        environments: dict[str, Environment],
    ) -> None:
        self._bench, self.params, self.designs, self._environments = bench, params, designs, environments
        self._shapes: dict[str, str] = {}
        self._built: dict[str, tuple[str, Machine]] = {}

    @cached_property
    def two_valued(self) -> "Reading":
        """The same designs with no X, from a power-up of all zeros."""
        environments = {id: structs.replace(each, two_valued=True) for id, each in self._environments.items()}
        return Reading(self._bench, self.params, self.designs, environments)

    @cached_property
    def with_open_unknowns(self) -> "Reading":
        """The same designs with a free input for each X, and for each bit that has no initial value."""
        environments = {
            id: structs.replace(each, two_valued=True, open_unknowns=True)
            for id, each in self._environments.items()
        }
        return Reading(self._bench, self.params, self.designs, environments)

    def may_show_x(self, id: str) -> bool:
        """False only if the design behaves the same in the two-valued reading."""
        design, outputs = self.designs[id], self.machine(id).outputs.values()
        return bool(design.four_state or design.boxes) or any(any(output.unknown) for output in outputs)

    def at(self, power_up: PowerUp) -> "Reading":
        return self.two_valued if power_up else self

    def environment(self, id: str) -> Environment:
        return self._environments[id]

    def shape(self, id: str) -> str:
        """A hash of the design. It is the same for designs that differ only in names."""
        if id not in self._shapes:
            self._shapes[id] = digest(self.designs[id].shape())
        return self._shapes[id]

    def build(self, ids: Iterable[str]) -> dict[str, Refusal]:
        """Has workers build the machines that are missing. Returns why some could not be built."""
        bench, missing = self._bench, [id for id in ids if self.shape(id) not in self._built]
        jobs = {self.shape(id): Job(build_machine, self.designs[id], self.environment(id)) for id in missing}
        outcomes = bench.workers.map(job.within(bench.options.elaboration_timeout) for job in jobs.values())
        refusals = {}
        for shape, outcome in zip(jobs, outcomes, strict=True):
            if isinstance(outcome, Machine):
                self._built[shape] = digest(outcome), outcome
            elif refusal := bench.refusal(outcome):
                refusals[shape] = refusal
        return {id: refusals[self.shape(id)] for id in missing if self.shape(id) in refusals}

    def machine(self, id: str) -> Machine:
        if self.shape(id) not in self._built and (refusals := self.build([id])):
            raise NotbError(f"{id} can no longer be compared: {refusals[id].reason}")
        return self._built[self.shape(id)][1]

    def key(self, id: str) -> str:
        """A hash of the machine, once it is built."""
        return self._built[self.shape(id)][0]
