"""Both simulators against the cross-check's own, on circuits with memories, products and divisions."""

import random

from benchmarks.crosscheck import brute_force
from benchmarks.crosscheck.circuits import random_question
from notb.circuit import simulation
from notb.circuit.graph import FALSE
from notb.circuit.native import LANES, Simulator

STEPS = 12


def expected(circuit, frames, lane):
    state = brute_force.power_up(circuit)
    for frame in frames:
        inputs = [frame[pin] >> lane & 1 for pin, _ in circuit.inputs]
        values, state = brute_force.step(circuit, state, inputs)
        yield values


def test_the_simulator_in_python(monkeypatch):
    monkeypatch.setattr(simulation, "_LONG_RUN", STEPS // 2)  # the second half is compiled
    for seed in range(80):
        rng, circuit = random.Random(seed), random_question(seed).circuit
        lanes = rng.choice([1, 5])
        frames = [{pin: rng.getrandbits(lanes) for pin, _ in circuit.inputs} for _ in range(STEPS)]
        run = [
            [value >> lanes - 1 for value in values] for values in simulation.simulate(circuit, frames, lanes)
        ]
        assert run == list(expected(circuit, frames, lanes - 1)), seed


def test_the_simulator_in_machine_code():
    for seed in range(80):
        question = random_question(seed)
        circuit, pins = question.circuit, [pin for pin, _ in question.circuit.inputs]
        recorded = [
            *(leaf for _, leaf in circuit.inputs),
            *(s.next for s in circuit.states),
            *question.targets,
        ]
        simulator = Simulator(circuit, FALSE, recorded, address_bits=8)
        for start in (1, 2):  # a second power-up must forget the first run
            simulator.power_up(start)
            assert simulator.run(STEPS) == (STEPS, 0)
        trace, lane = iter(simulator.trace(STEPS)), seed % LANES
        rows = [[next(trace) for _ in recorded] for _ in range(STEPS)]
        frames = [dict(zip(pins, row, strict=False)) for row in rows]
        wanted = [[values[literal] for literal in recorded] for values in expected(circuit, frames, lane)]
        assert [[value >> lane & 1 for value in row] for row in rows] == wanted, seed
