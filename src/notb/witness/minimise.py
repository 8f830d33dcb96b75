"""The witness that users see: short, quiet, and with what each design shows in every step."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from notb.circuit.driver import Pace
from notb.circuit.environment import LIVE
from notb.circuit.machine import Machine
from notb.circuit.netlist import Netlist
from notb.circuit.observation import OutputRows, digits_of, lanes_apart
from notb.circuit.replay import Row
from notb.circuit.sharing import map_shared
from notb.circuit.stimulus import Stimulus
from notb.circuit.witness import Shown, steps_of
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


def minimal_run(a: Machine, b: Machine, hint: Stimulus, seconds: float) -> FoundRun:
    """In a worker. It prefers whole cycles, and a difference in known values, which any simulator shows."""
    budget = TimeBudget(seconds)
    for pace in dict.fromkeys([Pace.of([a, b]), Pace()]):
        for known in (True, False):
            search = RunSearch(contest([a, b], hint.environment, pace, a.outputs, known), budget)
            found = search.simulated([hint])
            if not found and known:  # the hint may differ only in X
                found, _ = search.proven()
            if found:
                return search.minimal(found)
    return FoundRun(hint, shortest=False)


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
    order = list(dict.fromkeys([*(clock.port for clock in environment.clocks), *environment.resets, *ports]))
    names = [name for name in order if name in machines[0].outputs]
    seen = [OutputRows(machine, levels, names) for machine in machines]

    @cache
    def values(exact: bool, *parts: Row) -> tuple[list[str], bool]:
        """Of one output, and whether they are apart."""
        shown = [digits_of(part) if exact else "x" * (len(part) // 3) for part in parts]
        return shown, any(lanes_apart(parts[0], part) for part in parts[1:])

    def outputs(live: int | None, *rows: Row) -> Shown:
        # Outputs are not modelled exactly during the opening reset, so they are shown as X.
        found = {
            name: values(bool(live) or name in environment.box_inputs, *[row[part] for row in rows])
            for name, part in seen[0].parts.items()
        }
        return {name: found[name][0] for name in names}, [name for name in names if found[name][1]]

    live = [frame.get(LIVE) for frame in levels.frames]
    return steps_of(levels, order, map_shared(outputs, live, *(each.rows for each in seen)))


def regular_clock(stimulus: Stimulus, steps: list[Step]) -> str | None:
    """The one clock, if a table loses nothing by leaving out the steps in which it is high."""
    if len(stimulus.environment.clocks) != 1:
        return None
    name = stimulus.environment.clocks[0].port
    low_and_high_in_turn = ["0", "1"] * (len(steps) // 2) + ["0"]
    if [step.inputs[name] for step in steps] != low_and_high_in_turn:
        return None
    cycles = zip(steps[::2], steps[1::2], strict=False)
    held = (high.inputs == low.inputs | {name: "1"} for low, high in cycles)
    return name if stimulus.pace.by_cycle or all(held) else None
