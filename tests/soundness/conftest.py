import shutil

import numpy as np
import pytest

from benchmarks.audit.simulators import simulated
from benchmarks.audit.waves import Waves, X, gating_inputs, output_bits, predicted
from notb.circuit.environment import Environment
from notb.circuit.roles import roles_of
from notb.circuit.timing import build_machine
from notb.errors import Refusal
from notb.frontend.failures import refusal_from
from notb.runtime import remote
from notb.runtime.jobs import Failure, Job
from notb.runtime.workers import Workers


@pytest.fixture(scope="session")
def elaborate():
    """The design that module t becomes, or the Refusal."""
    workers = Workers(1)

    def run(text, params=None):
        (outcome,) = workers.map([Job(remote.elaborate.elaborate, text, {}, "t", params or {})])
        return refusal_from(outcome.output) if isinstance(outcome, Failure) else outcome

    yield run
    workers.close()


@pytest.fixture
def check():
    """Asserts that Icarus shows each bit that our circuit calls known. Returns the two traces, once live."""
    if not shutil.which("iverilog"):
        pytest.skip("needs Icarus Verilog")

    def run(design, text, cycles=200, params=None):
        assert not isinstance(design, Refusal), design.reason
        roles = roles_of(design)
        environment = Environment(ports=design.ports, clocks=roles.clocks, resets=roles.resets)
        waves = Waves.random(environment, cycles, runs=2, gates=gating_inputs([design], environment))
        ours = predicted(build_machine(design, environment), waves)
        theirs = simulated(text, "t", waves, params=params or {})
        for run, step, bit in np.argwhere((ours != X) & (ours != theirs)):
            values = f"we say {chr(ours[run, step, bit])}, Icarus {chr(theirs[run, step, bit])}"
            pytest.fail(
                f"{output_bits(environment)[bit]} in step {step} of run {run}: {values}\n{text[-9000:]}"
            )
        return ours[waves.live], theirs[waves.live]

    return run
