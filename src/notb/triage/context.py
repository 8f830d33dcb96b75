"""What every stage of one pool's analysis shares."""

from dataclasses import dataclass, field

from notb.errors import Refusal
from notb.frontend.failures import refusal_from
from notb.options import Options
from notb.results import Checks
from notb.runtime.cache import Cache
from notb.runtime.jobs import Failure
from notb.runtime.workers import Workers


@dataclass
class Context:
    options: Options
    workers: Workers
    cache: Cache
    checks: Checks = field(default_factory=Checks)
    spent: float = 0
    """Seconds spent on equivalence proofs."""
    disturbed: bool = False
    """A tool was killed or crashed, so another try could do better."""

    def refusal(self, outcome: object) -> Refusal | None:
        """Why a job gave no result, if it gave none."""
        if not isinstance(outcome, Failure):
            return outcome if isinstance(outcome, Refusal) else None
        if outcome.cause == "time":
            return Refusal("limit", f"it took more than {self.options.elaboration_timeout:g} s to elaborate")
        if outcome.cause == "memory":
            return Refusal("limit", f"it needs more than {self.options.memory_limit} MB")
        if outcome.cause == "killed":
            self.disturbed = True
            return Refusal("limit", "the process that worked on it was killed, perhaps for lack of memory")
        return refusal_from(outcome.output)
