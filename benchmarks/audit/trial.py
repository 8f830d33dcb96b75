"""One circuit of ours under random inputs, against any texts that are said to behave like it."""

import os
import re
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from benchmarks.audit.simulators import SimulatorError, simulated
from benchmarks.audit.waves import Trace, Waves, X, gating_inputs, output_bits, predicted
from notb.engine.analysis import Analysis
from notb.engine.cache import digest

CYCLES = 10_000
BRIEFLY = 500
"""Cycles for a design that nothing was merged with: only its own circuit is on trial."""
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
    note: str = ""


def bare(text: str) -> str:
    """Without comments and blank lines."""
    text = _TOKEN.sub(lambda found: found[0] if found[0][0] == '"' else " ", text)
    return "\n".join(line.rstrip() for line in text.splitlines() if line.strip()) + "\n"


class Trial:
    """The inputs are free of races for all the ids. The first id's circuit decides how they are run."""

    def __init__(self, analysis: Analysis, ids: Sequence[str], cycles: int, seen: dict[str, Trace]) -> None:
        """`seen` keeps what circuits showed, for later trials under the same inputs."""
        self._configuration, self._top, self._seen = analysis.configurations[0], analysis.top or "", seen
        machine, environment = self._configuration.machine(ids[0]), self._configuration.environment(ids[0])
        designs = [self._configuration.designs[id] for id in ids]
        # Our simulator is slow but runs in parallel, so a large circuit gets more runs, and shorter ones.
        runs = min(64, max(4, machine.circuit.graph.size * cycles // 500_000)) if designs[0].registers else 1
        gates = gating_inputs(designs, environment)
        self._waves = Waves.random(environment, cycles, runs, gates=gates)
        self._key = digest(environment, cycles, runs, gates)

    def run(self, text: str, *ids: str) -> list[Outcome]:
        """Simulates the text once, and holds the circuit of each id against it."""
        errors: list[SimulatorError] = []
        for simulator in ["icarus", *["icarus 13"] * ("ICARUS_13" in os.environ), "verilator"]:
            if simulator == "icarus 13" and errors[-1].slow:
                continue
            try:
                theirs = simulated(text, self._top, self._waves, simulator)
            except SimulatorError as error:
                errors.append(error)
            else:
                return [self._judge(self._ours(id), theirs, simulator) for id in ids]
        return [Outcome(None, note="; ".join(str(error).partition("\n")[0] for error in errors))] * len(ids)

    def _ours(self, id: str) -> Trace:
        machine = self._configuration.machine(id)
        if (key := digest(self._key, machine)) not in self._seen:
            self._seen[key] = predicted(machine, self._waves)
        return self._seen[key]

    def _judge(self, ours: Trace, theirs: Trace, simulator: str) -> Outcome:
        known = (ours != X) & (ours != ord("z")) if simulator == "verilator" else ours != X
        unknown = known & (theirs == X)
        wrong = known & (theirs != ours) & ~unknown
        outcome = Outcome(simulator, int(known.sum()), int(wrong.sum()), int(unknown.sum()))
        if outcome.wrong or outcome.unknown:
            run, step, bit = np.unravel_index((wrong if outcome.wrong else unknown).argmax(), ours.shape)
            name, index = output_bits(self._waves.environment)[bit]
            values = f"ours {chr(ours[run, step, bit])}, simulated {chr(theirs[run, step, bit])}"
            outcome.note = f"bit {index} of {name} in step {step} of run {run}: {values}"
        return outcome
