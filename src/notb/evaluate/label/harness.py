"""What every kind of trusted harness does: give one candidate a verdict, or say that it cannot."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

from notb.errors import Refusal
from notb.evaluate.label import guard
from notb.evaluate.label.icarus import Icarus
from notb.evaluate.label.tasks import TrustedTask
from notb.evaluate.process import Crash
from notb.source.candidate import Candidate

Outcome = Literal["pass", "fail", "compile-error", "timeout"]


class Verdict(NamedTuple):
    result: Outcome
    reason: str = ""


class BrokenHarness(Exception):
    """The harness is at fault, so the task's candidates get no label."""


class TrustedHarness(ABC):
    def __init__(self, task: TrustedTask, icarus: Icarus, timeout: float) -> None:
        self.task = task
        self.icarus = icarus
        self.timeout = timeout

    def verdict(self, candidate: Candidate) -> Verdict:
        """Raises Crash if the simulator dies twice."""
        try:
            return self._attempt(candidate)
        except Crash:
            return self._attempt(candidate)

    def _attempt(self, candidate: Candidate) -> Verdict:
        try:
            design = guard.confine(self.icarus, candidate, self.task.context, self.timeout)
            return self._run(design, {**self.task.context, **candidate.files})
        except Refusal as refusal:
            return Verdict("timeout" if refusal.kind == "limit" else "compile-error", refusal.reason)

    def check(self) -> None:
        """Raise BrokenHarness unless the task's own reference passes, or it has none."""
        if self.task.reference:
            result, reason = self.verdict(Candidate(id="", family="", code=self.task.reference))
            if result != "pass":
                raise BrokenHarness(
                    f"its own reference gets `{result}` on Icarus {self.icarus.version}: {reason}"
                )

    def _timed_out(self) -> Verdict:
        return Verdict("timeout", f"it ran for {self.timeout:g} s, or printed without end")

    @abstractmethod
    def _run(self, design: str, files: dict[str, str]) -> Verdict:
        """The verdict on a confined design, which may read these files."""
