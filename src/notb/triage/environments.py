"""Fits the pool's clocks and resets, and the user's conditions, to the ports of some designs."""

from collections.abc import Sequence

from notb.circuit.conditions import in_any_meaning
from notb.circuit.environment import Environment
from notb.circuit.netlist import Netlist
from notb.errors import NotbError, Refusal, Unfinished
from notb.runtime import remote
from notb.runtime.jobs import Job
from notb.triage.clocking import Clocking
from notb.triage.elaboration import front_end
from notb.triage.workbench import Workbench


def environment_for(
    bench: Workbench, clocking: Clocking, designs: Sequence[Netlist], loads_follow: bool = False
) -> Environment:
    """For designs that have the same ports. Raises a Refusal if the user's conditions do not fit them."""
    ports = designs[0].ports
    widths = {port.name: port.width for port in ports if port.direction == "input"}
    clocks = [clock for clock in clocking.clocks if clock.bit < widths.get(clock.port, 0)]
    return Environment(
        ports=ports,
        clocks=clocks,
        idle_clocks=[clock for clock in clocks if clock in clocking.idle_clocks],
        resets={name: level for name, level in clocking.resets.items() if widths.get(name) == 1},
        reset_cycles=bench.options.reset_cycles,
        box_inputs=sorted(designs[0].box_ports.keys() & designs[0].outputs.keys()),
        conditions=_conditions(bench, designs),
        loads_follow=loads_follow,
    )


def _conditions(bench: Workbench, designs: Sequence[Netlist]) -> Netlist | None:
    options = bench.options
    if not options.assume and not options.compare:
        return None
    compare = [_output_and_condition(text, designs[0]) for text in options.compare]
    expressions = [*options.assume, *(expression for _, expression in compare)]
    jobs = [
        Job(remote.conditions.elaborate_conditions, declarations, options.assume, compare)
        for declarations in _declarations(designs, " ".join(expressions))
    ]
    outcomes = front_end(bench, jobs, Netlist)
    refusals = [outcome for outcome in outcomes if isinstance(outcome, Refusal)]
    for refusal in refusals:
        if isinstance(refusal, Unfinished):
            raise refusal
    if meanings := [outcome for outcome in outcomes if isinstance(outcome, Netlist)]:
        return in_any_meaning(meanings)
    raise Refusal("unsupported", f"--assume or --compare does not fit the ports: {refusals[0].reason}")


def _output_and_condition(text: str, design: Netlist) -> tuple[str, str]:
    output, colon, expression = (part.strip() for part in text.partition(":"))
    if not (output and colon and expression):
        raise NotbError(f"cannot read --compare {text!r}. Write it like 'data:valid'.", "options")
    if output not in design.outputs or output in design.box_ports:
        raise Refusal("unsupported", f"--compare names {output}, which is not an output")
    return output, expression


def _declarations(designs: Sequence[Netlist], expressions: str) -> list[dict[str, str]]:
    """Each way in which some design declares the ports that the expressions may name."""
    plain = {port.name: f"logic [{port.width - 1}:0]" for port in designs[0].ports}
    named = [name for name in plain if name in expressions]
    ways = {tuple(design.declarations[name] for name in named) for design in designs}
    return [plain | dict(zip(named, way, strict=True)) for way in sorted(ways)]
