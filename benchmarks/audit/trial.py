"""One circuit of ours under random inputs, against any texts that are said to behave like it."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from benchmarks.audit.simulators import SimulatorError, simulated
from benchmarks.audit.waves import Trace, Waves, X, gating_inputs, output_bits, predicted
from notb.runtime.cache import digest
from notb.triage.analysis import Analysis

CYCLES = 10_000
BRIEFLY = 500
"""Cycles for a design that nothing was merged with: only its own circuit is on trial."""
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


def bare(text: str) -> str:
    """Without comments and blank lines. Nested modules, which neither simulator takes, move to the end."""
    text = _TOKEN.sub(lambda found: found[0] if found[0][0] == '"' else " ", text)
    for _ in range(text.count("endmodule") - 1):
        if found := _NESTED.search(text):
            text = f"{text[: found.start(1)]}{text[found.end(1) :]}\n{found[1]}"
    return "\n".join(line.rstrip() for line in text.splitlines() if line.strip()) + "\n"


Seen = dict[str, tuple[str, Trace]]


class Trial:
    """Inputs with no races for any of the ids. The first id is the reference, and has the given text."""

    def __init__(self, analysis: Analysis, ids: Sequence[str], text: str, cycles: int, seen: Seen) -> None:
        """`seen` keeps what was shown, and by what, for later trials under the same inputs."""
        self._reading, self._top, self._seen = analysis.readings[0], analysis.top or "", seen
        machine, environment = self._reading.machine(ids[0]), self._reading.environment(ids[0])
        designs = [self._reading.designs[id] for id in ids]
        # Our simulator is slow but runs in parallel, so a large circuit gets more runs, and shorter ones.
        runs = min(64, max(4, machine.circuit.graph.size * cycles // 500_000)) if designs[0].registers else 1
        gates = gating_inputs(designs, environment)
        self._waves = Waves.random(environment, cycles, runs, gates=gates)
        self._key, self._reference = digest(environment, cycles, runs, gates), text

    def run(self, text: str, *ids: str) -> list[Outcome]:
        """Simulates the text once, and holds the circuit of each id against it."""
        try:
            simulator, theirs = self._simulated(text)
        except SimulatorError as error:
            return [Outcome(None, note=str(error))] * len(ids)
        outcomes = [self._judge(self._ours(id), theirs, simulator) for id in ids]
        with contextlib.suppress(SimulatorError):
            other, reference = self._simulated(self._reference)
            known = _known(self._ours(ids[0]), simulator, other)
            if "verilator" in (simulator, other):
                known &= (theirs != X) & (reference != X)
            outcomes[0].apart = int((known & (theirs != reference)).sum())
            if outcomes[-1].note and simulator != "verilator":
                second = simulated(text, self._top, self._waves, "verilator")
                outcomes[-1].two_state = self._judge(self._ours(ids[-1]), second, "verilator").wrong
        return outcomes

    def _simulated(self, text: str) -> tuple[str, Trace]:
        if (key := digest(self._key, text)) in self._seen:
            return self._seen[key]
        errors: list[SimulatorError] = []
        for simulator in ["icarus", *["icarus 13"] * ("ICARUS_13" in os.environ), "verilator"]:
            if simulator == "icarus 13" and errors[-1].slow:
                continue
            try:
                shown = simulator, simulated(text, self._top, self._waves, simulator)
            except SimulatorError as error:
                errors.append(error)
            else:
                return self._seen.setdefault(key, shown) if text == self._reference else shown
        raise SimulatorError("; ".join(str(error).partition("\n")[0] for error in errors))

    def _ours(self, id: str) -> Trace:
        machine = self._reading.machine(id)
        if (key := digest(self._key, machine)) not in self._seen:
            self._seen[key] = "notb", predicted(machine, self._waves)
        return self._seen[key][1]

    def _judge(self, ours: Trace, theirs: Trace, simulator: str) -> Outcome:
        known = _known(ours, simulator)
        unknown = known & (theirs == X)
        wrong = known & (theirs != ours) & ~unknown
        outcome = Outcome(simulator, int(known.sum()), int(wrong.sum()), int(unknown.sum()))
        if outcome.wrong or outcome.unknown:
            run, step, bit = np.unravel_index((wrong if outcome.wrong else unknown).argmax(), ours.shape)
            name, index = output_bits(self._waves.environment)[bit]
            values = f"ours {chr(ours[run, step, bit])}, simulated {chr(theirs[run, step, bit])}"
            outcome.note = f"bit {index} of {name} in step {step} of run {run}: {values}"
        return outcome


def _known(ours: Trace, *simulators: str) -> NDArray[np.bool_]:
    known: NDArray[np.bool_] = ours != X
    return known & (ours != ord("z")) if "verilator" in simulators else known


def summarise(outcomes: Sequence[Outcome]) -> None:
    print(f"  texts by simulator: {dict(Counter(outcome.simulator for outcome in outcomes))}")
    print(f"  known bits compared: {sum(outcome.known for outcome in outcomes):,}")
    print(f"  texts with another value for a known bit: {sum(outcome.wrong > 0 for outcome in outcomes)}")
    print(f"  texts with only X for a known bit: {sum(o.unknown > 0 and not o.wrong for o in outcomes)}")
    print(f"  of those two, agreeing with us in Verilator: {sum(o.two_state == 0 for o in outcomes)}")
