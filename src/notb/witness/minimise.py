"""The witness that users see: short, quiet, and with what each design shows in every step."""

from collections.abc import Sequence
from typing import NamedTuple

from notb.circuit.driver import Pace
from notb.circuit.environment import Environment
from notb.circuit.machine import Machine
from notb.circuit.netlist import Netlist
from notb.circuit.observation import run, shown
from notb.circuit.relation import output_view
from notb.circuit.stimulus import Stimulus
from notb.circuit.witness import steps_of, stimulus_of
from notb.errors import NotbError
from notb.results import Step, Witness
from notb.witness.contest import contest
from notb.witness.ranges import declared_ranges
from notb.witness.run_search import FoundRun, RunSearch, TimeBudget
from notb.witness.values import differing_bits


class Side(NamedTuple):
    name: str
    """What the user sees it called, such as `cluster 2`."""
    design: Netlist
    machine: Machine


def minimal_witness(a: Side, b: Side, environment: Environment, raw: Witness, seconds: float) -> Witness:
    """In a worker. It prefers whole cycles, and a difference in known values, which any simulator shows."""
    machines, budget = [a.machine, b.machine], TimeBudget(seconds)
    hint = stimulus_of(raw.steps, environment)
    for pace in dict.fromkeys([Pace.of(machines), Pace()]):
        for known in (True, False):
            search = RunSearch(contest(machines, environment, pace, a.machine.outputs, known), budget)
            found = search.simulated([hint])
            if not found and known:  # the hint may differ only in X
                found, _ = search.proven()
            if found:
                return witness_from(a, b, search.minimal(found), raw.parameters)
    return witness_from(a, b, FoundRun(hint, shortest=False), raw.parameters)


def witness_from(a: Side, b: Side, found: FoundRun, parameters: dict[str, str]) -> Witness:
    steps = traced([a.machine, b.machine], found.run, list(a.design.declarations))
    if not (last := steps[-1]).apart:
        raise NotbError(
            f"the stored witness does not tell {a.name} from {b.name}. Compare the designs again."
        )

    values = {name: (both[0], both[1]) for name, both in last.outputs.items()}
    in_known_bits = [name for name in last.apart if differing_bits(*values[name], known=True)]
    in_any_bits = [name for name in last.apart if differing_bits(*values[name])]
    output = (in_known_bits or in_any_bits or last.apart)[0]
    return Witness(
        steps=steps,
        output=output,
        cycle=last.cycle,
        values=values[output],
        parameters=parameters,
        regular_clock=regular_clock(found.run, steps),
        hardware_only=found.run.environment.loads_follow,
        power_up=found.run.environment.power_up,
        shortest=found.shortest,
        ranges=declared_ranges(a.design, b.design),
        unknown=bool(in_any_bits) and not in_known_bits,
    )


def traced(machines: Sequence[Machine], stimulus: Stimulus, ports: list[str]) -> list[Step]:
    """The steps of a run, with each machine's outputs. Clocks and resets come before the other `ports`."""
    environment, levels = stimulus.environment, stimulus.in_levels()
    order = dict.fromkeys([*(clock.port for clock in environment.clocks), *environment.resets, *ports])
    steps = steps_of(levels)
    for step, *values in zip(steps, *(run(machine, levels) for machine in machines), strict=True):
        step.inputs = {name: step.inputs[name] for name in order if name in step.inputs}
        for name in (name for name in order if name in machines[0].outputs):
            seen = [(machine.outputs[name], each) for machine, each in zip(machines, values, strict=True)]
            # Outputs are not modelled exactly during the opening reset, so they are shown as X.
            exact = step.compared or name in environment.box_inputs
            step.outputs[name] = [shown(*each) if exact else "x" * len(each[0].one) for each in seen]
            if any(output_view(*each) != output_view(*seen[0]) for each in seen[1:]):
                step.apart.append(name)
    return steps


def regular_clock(stimulus: Stimulus, steps: list[Step]) -> str | None:
    """The one clock, if a table loses nothing by leaving out the steps in which it is high."""
    if len(stimulus.environment.clocks) != 1:
        return None
    name = stimulus.environment.clocks[0].port
    low_and_high_in_turn = ["0", "1"] * (len(steps) // 2) + ["0"]
    if [step.inputs[name] for step in steps] != low_and_high_in_turn:
        return None
    cycles = zip(steps[::2], steps[1::2], strict=False)
    held = all(high.inputs == low.inputs | {name: "1"} for low, high in cycles)
    return name if held or stimulus.pace.by_cycle else None
