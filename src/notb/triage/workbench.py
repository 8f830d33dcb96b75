"""What every stage works with: the user's options, the workers, the cache, and a tally of the work done."""

import logging
from dataclasses import dataclass, field

from notb.errors import Refusal, Unfinished
from notb.options import Options
from notb.prove.verdicts import Undecided
from notb.results import Checks, Obstacle
from notb.runtime.cache import Cache
from notb.runtime.jobs import Failure
from notb.runtime.workers import Workers

progress = logging.getLogger("notb.progress")
"""Says what is being worked on, at the level INFO."""


@dataclass
class Workbench:
    options: Options
    workers: Workers
    cache: Cache
    checks: Checks = field(default_factory=Checks)
    spent: float = 0
    """Seconds spent on equivalence proofs."""
    obstacle: Obstacle = None

    def note_failure(self, outcome: object) -> None:
        """Remembers what stopped a proof, so that the result does not blame the time limit for it."""
        if isinstance(outcome, Failure) and outcome.cause == "memory":
            self.obstacle = self.obstacle or "memory"
        elif (isinstance(outcome, Failure) and outcome.cause != "time") or (
            isinstance(outcome, Undecided) and outcome.crashed
        ):
            self.obstacle = "crash"

    def refusal(self, outcome: object) -> Refusal | None:
        """Why a job on one design gave no result, if it gave none."""
        if not isinstance(outcome, Failure):
            return outcome if isinstance(outcome, Refusal) else None
        if outcome.cause == "time":
            return Unfinished(
                "limit", f"it took more than {self.options.elaboration_timeout:g} s to elaborate"
            )
        if outcome.cause == "memory":
            return Unfinished("limit", f"it needs more than {self.options.memory_limit} MB")
        if outcome.cause == "killed":
            self.note_failure(outcome)
            return Unfinished("limit", "the process that worked on it was killed, perhaps for lack of memory")
        return Refusal("unsupported", "NoTB crashed on it")
