"""One circuit of ours under random inputs, against any texts that are said to behave like it."""

import contextlib
import os
import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from benchmarks.audit import subject
from benchmarks.audit.simulators import Design, Simulator, SimulatorError, simulated
from benchmarks.audit.waves import Trace, Waves, X, Z, first_mismatch
from notb import Result

_INSIDE = r"(?:(?!\b(?:end)?module\b).)*+"
_NESTED = re.compile(rf"\bmodule\b{_INSIDE}(module\b{_INSIDE}endmodule)(?=.*endmodule)", re.S)
_TOKEN = re.compile(r'"(?:\\.|[^"\\\n])*"|//.*|/\*[\s\S]*?\*/')


class Outcome(Struct):
    """Counts are of output bits over all steps, among those that our circuit calls known."""

    simulator: str | None
    """None if no simulator could run it."""
    known: int = 0
    wrong: int = 0
    """The simulator shows another 0, 1 or Z."""
    unknown: int = 0
    """The simulator shows X."""
    apart: int = 0
    """The simulator shows something else for the reference text, X included."""
    two_state: int | None = None
    """If Icarus disagrees with us: the wrong bits in Verilator, which gives each X a random value."""
    note: str = ""

    @property
    def refutes(self) -> bool:
        """Icarus takes `else` on an unknown condition, even one that always holds. Verilator does not."""
        return bool(self.two_state) or (self.wrong > 0 and self.two_state is None)

    @property
    def told_apart(self) -> bool:
        """From the reference, unless only by X that Verilator shows to be harmless."""
        return self.apart > 0 and (self.wrong > 0 or self.two_state != 0)


def bare(text: str) -> str:
    """Without comments and blank lines. Nested modules, which neither simulator takes, move to the end."""
    text = _TOKEN.sub(lambda found: found[0] if found[0][0] == '"' else " ", text)
    for _ in range(text.count("endmodule") - 1):
        if found := _NESTED.search(text):
            text = f"{text[: found.start(1)]}{text[found.end(1) :]}\n{found[1]}"
    return "\n".join(line.rstrip() for line in text.splitlines() if line.strip()) + "\n"


def distinct(texts: dict[str, str], ids: Sequence[str]) -> list[list[str]]:
    """The ids, in groups whose texts differ only in comments and spacing."""
    copies: dict[str, list[str]] = {}
    for id in ids:
        copies.setdefault(" ".join(re.findall(r"\w+|[^\w\s]+", bare(texts[id]))), []).append(id)
    return list(copies.values())


class Trial:
    """The reference's circuit, under the clocks and resets of a result."""

    def __init__(self, reference: str, result: Result, cycles: int) -> None:
        self._reference, self._top = reference, result.assumptions.top or ""
        design = subject.circuit_of(reference, self._top)
        self._waves = Waves.random(subject.interface_of([design], result), cycles, 4 if design.stores else 1)
        self._ours = subject.predicted(design, self._waves)

    @cached_property
    def reference_run(self) -> tuple[Simulator, Trace]:
        return self._first_to_run(self._reference)

    def run(self, text: str) -> Outcome:
        try:
            simulator, theirs = self.reference_run if text == self._reference else self._first_to_run(text)
        except SimulatorError as error:
            return Outcome(None, note=str(error))
        outcome = self._judge(theirs, simulator)
        with contextlib.suppress(SimulatorError):
            other, reference = self.reference_run
            outcome.apart = int((self._known(simulator, other) & (theirs != reference)).sum())
            if outcome.note and simulator != "verilator":
                outcome.two_state = self._judge(self._simulated(text, "verilator"), "verilator").wrong
        return outcome

    def _simulated(self, text: str, simulator: Simulator) -> Trace:
        return simulated(
            [Design(bare(text), self._top, self._waves.interface.ports)], self._waves, simulator
        )[0]

    def _first_to_run(self, text: str) -> tuple[Simulator, Trace]:
        errors: list[SimulatorError] = []
        for simulator in ["icarus", *["icarus 13"] * ("ICARUS_13" in os.environ), "verilator"]:
            if simulator == "icarus 13" and errors[-1].slow:
                continue
            try:
                return simulator, self._simulated(text, simulator)
            except SimulatorError as error:
                errors.append(error)
        raise SimulatorError("; ".join(str(error).partition("\n")[0] for error in errors))

    def _known(self, *simulators: str) -> NDArray[np.bool_]:
        known = self._ours != X
        return known & (self._ours != Z) if "verilator" in simulators else known

    def _judge(self, theirs: Trace, simulator: str) -> Outcome:
        known = self._known(simulator)
        unknown = known & (theirs == X)
        wrong = known & (theirs != self._ours) & ~unknown
        outcome = Outcome(simulator, int(known.sum()), int(wrong.sum()), int(unknown.sum()))
        if outcome.wrong or outcome.unknown:
            where = wrong if outcome.wrong else unknown
            outcome.note = first_mismatch(self._waves.interface.ports, where, self._ours, theirs)
        return outcome
