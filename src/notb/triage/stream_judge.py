"""--stream: designs that keep the rules and cannot lock up join if their transfers are proven equal."""

from collections.abc import Sequence

from msgspec import structs

from notb.circuit.graph import FALSE
from notb.errors import Refusal
from notb.results import Difference
from notb.runtime.jobs import Job
from notb.timing.conduct import Conduct, conduct_of
from notb.timing.outcomes import Apart, Joined, Outcome, Unsettled
from notb.timing.running import assumes_of_outputs
from notb.timing.streams import breach_witness, same_transfers
from notb.triage.judge import Judge, described
from notb.triage.reading import Reading


class StreamJudge(Judge):
    def _conduct(self, reading: Reading, id: str) -> Conduct:
        """A two-state variable makes X into 0, so a design that has one must also behave without X."""
        found, seconds = Conduct(), self.analysis.bench.options.proof_timeout
        for each in [reading, reading.two_valued] if reading.designs[id].four_state != FALSE else [reading]:
            job = Job(conduct_of, each.machine(id), each.environment(id), seconds)
            found = self.work(job, Conduct, lambda conduct: conduct.settled) or Conduct()
            if not found.proven:
                break
        return found

    def refusal(self, id: str) -> Refusal | None:
        """The user is also warned of any rule that the design breaks."""
        for reading in self.analysis.readings if self.in_cycles(id, id) else ():
            conduct = self._conduct(reading, id)
            if conduct.stall:
                return Refusal("stalls", conduct.stall + self._under_assumptions())
            if conduct.breach:
                self.analysis.warn(f"{id} breaks the handshake's rules: it {conduct.breach}")
            elif not conduct.proven:
                self.analysis.warn(f"{id} is not proven to keep the handshake's rules and never to lock up")
        return None

    def _under_assumptions(self) -> str:
        return " (under --assume)" if self.analysis.bench.options.assume else ""

    def followers(self, centre: str, others: Sequence[str]) -> dict[str, int]:
        others = [id for id in others if self.comparable(centre, id) and self.in_cycles(centre, id)]
        return {id: 0 for id in others if self._joins(*sorted((centre, id)))}

    def _joins(self, a: str, b: str) -> bool:
        return all(
            self._conduct(reading, a).proven
            and self._conduct(reading, b).proven
            and isinstance(self._transfers(reading, a, b), Joined)
            for reading in self.analysis.readings
        )

    def _transfers(self, reading: Reading, a: str, b: str) -> Outcome:
        """Where no word can be X, the proof without X holds from any power-up, and is the only one."""
        seconds = self.analysis.bench.options.proof_timeout
        x_matters = assumes_of_outputs(reading.environment(a)) or any(
            self._conduct(reading, id).may_send_x or reading.designs[id].four_state != FALSE for id in (a, b)
        )
        found: Outcome = Unsettled()
        for each in [reading, reading.two_valued] if x_matters else [reading.two_valued]:
            if each.build([a, b]):
                return Unsettled()
            job = Job(same_transfers, each.machine(a), each.machine(b), each.environment(a), seconds)
            if not isinstance(found := self.outcome(job, a, b), Joined):
                break
        if isinstance(found, Apart) and found.witness and not x_matters:
            return structs.replace(found, witness=structs.replace(found.witness, power_up=None))
        return (
            Unsettled()
            if isinstance(found, Joined) and x_matters and not self.from_zeros_alone(a, b)
            else found
        )

    def _breaker(self, reading: Reading, a: str, b: str) -> str | None:
        """The one of them that breaks a rule, if the other keeps them all."""
        for one, other in ((a, b), (b, a)):
            if self._conduct(reading, one).breach and self._conduct(reading, other).proven:
                return one
        return None

    def _telling(self, a: str, b: str) -> Reading | None:
        for reading in self.analysis.readings:
            if self._breaker(reading, a, b) or isinstance(self._transfers(reading, *sorted((a, b))), Apart):
                return reading
        return None

    def apart(self, a: str, b: str) -> bool:
        return not self.comparable(a, b) or (self.in_cycles(a, b) and self._telling(a, b) is not None)

    def difference(self, exact: Difference) -> Difference:
        a, b = exact.between
        if not self.comparable(a, b) or (reading := self._telling(a, b)) is None:
            return exact
        if breaker := self._breaker(reading, a, b):
            conduct, machines = self._conduct(reading, breaker), [reading.machine(a), reading.machine(b)]
            witness = breach_witness(machines, reading.environment(a), conduct)
            return described(Apart(f"{breaker} {conduct.breach}", witness), exact, reading.params)
        found = self._transfers(reading, a, b)
        return described(found, exact, reading.params) if isinstance(found, Apart) else exact
