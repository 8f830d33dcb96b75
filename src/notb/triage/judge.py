"""What the judges of latency and of streams share. Each cluster of exact equals is known by one member."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from msgspec import structs

from notb.circuit.netlist import Netlist
from notb.errors import Refusal
from notb.results import ChannelLog, Difference, Witness
from notb.runtime.cache import digest
from notb.runtime.jobs import Failure, Job
from notb.text import listed, with_parameters
from notb.timing.outcomes import Apart, Outcome, Unsettled
from notb.triage.analysis import Analysis
from notb.triage.reading import Reading

T = TypeVar("T")
_SHAPE: Any = Outcome


class Judge(ABC):
    def __init__(self, analysis: Analysis, ids: Sequence[str]) -> None:
        self.analysis, self.ids = analysis, list(ids)
        self._known: dict[str, Any] = {}

    def refusal(self, id: str) -> Refusal | None:
        """Why a design can join nothing, not even its exact equals."""
        return None

    def promising(self, centre: str, other: str) -> bool:
        """A cheap guess at whether `other` could follow `centre`."""
        return True

    @abstractmethod
    def followers(self, centre: str, others: Sequence[str]) -> dict[str, int]:
        """Those that are proven to agree with the centre, each with its lag."""

    @abstractmethod
    def apart(self, a: str, b: str) -> bool:
        """For two designs that differ cycle for cycle: whether they also do with their timing left open."""

    @abstractmethod
    def difference(self, exact: Difference) -> Difference:
        """For designs that are apart: what to show in place of their difference cycle for cycle."""

    def comparable(self, a: str, b: str) -> bool:
        readings = self.analysis.readings
        return all(each.designs[a].interface == each.designs[b].interface for each in readings)

    def in_cycles(self, a: str, b: str) -> bool:
        """Whether whole cycles show all that both designs do. If not, the user is told."""
        others = [
            id for id in sorted({a, b}) if not all(_in_cycles(each, id) for each in self.analysis.readings)
        ]
        if others:
            self.analysis.warn(
                f"the timing of {listed(others)} is not left open, which needs the rising edge of one clock "
                "and no latch, inout or black box"
            )
        return not others

    def from_zeros_alone(self, a: str, b: str) -> bool:
        """Their own clusters rest on no other power-up, which the rest might then not share."""
        return not any(each.needs_other_power_up(id) for each in self.analysis.partitions for id in (a, b))

    def work(self, job: Job[T], shape: type[T], settled: Callable[[T], bool]) -> T | None:
        """Runs a job once, within the pool's time. What it settles is cached."""
        bench, key = self.analysis.bench, digest(job.key)
        if key in self._known:
            return self._known[key]  # type: ignore[no-any-return]
        found = bench.cache.get(key, shape)
        bench.checks.cached += found is not None
        if found is None and bench.spent < bench.options.pool_timeout:
            start, limit = (
                bench.workers.clock(),
                bench.options.proof_timeout + bench.options.elaboration_timeout,
            )
            (outcome,) = bench.workers.map([job.within(limit)])
            bench.spent += bench.workers.clock() - start
            bench.checks.calls += 1
            bench.note_failure(outcome)
            found = None if isinstance(outcome, Failure | Refusal) else outcome
            if found is not None and settled(found):
                bench.cache.put(key, found)
        self._known[key] = found
        return found

    def outcome(self, job: Job[Outcome], a: str, b: str) -> Outcome:
        found: Outcome = self.work(job, _SHAPE, lambda found: not isinstance(found, Unsettled)) or Unsettled()
        if isinstance(found, Unsettled) and found.why:
            self.analysis.warn(f"{' and '.join(sorted((a, b)))} are undecided: {found.why}")
        return found


def _in_cycles(reading: Reading, id: str) -> bool:
    design: Netlist = reading.designs[id]
    if design.boxes or design.box_ports or any(port.direction == "inout" for port in design.ports):
        return False
    return reading.machine(id).by_cycle or not (design.stores or reading.environment(id).clocks)


def described(found: Apart, exact: Difference, params: dict[str, str], flip: bool = False) -> Difference:
    """With `flip`, the finding has the designs in the other order."""
    if not found.witness:
        return (
            structs.replace(exact, summary=found.summary + with_parameters(params))
            if found.summary
            else exact
        )
    witness = structs.replace(_flipped(found.witness) if flip else found.witness, parameters=params)
    summary = found.summary + with_parameters(params)
    if witness.power_up:
        summary += ", from a power-up of all zeros and with X as 0"
    return Difference(between=exact.between, summary=summary, witness=witness)


def _flipped(witness: Witness) -> Witness:
    steps = [
        structs.replace(step, outputs={name: both[::-1] for name, both in step.outputs.items()})
        for step in witness.steps
    ]
    logs: list[ChannelLog] = [structs.replace(log, transfers=log.transfers[::-1]) for log in witness.channels]
    return structs.replace(witness, steps=steps, values=witness.values[::-1], lag=-witness.lag, channels=logs)
