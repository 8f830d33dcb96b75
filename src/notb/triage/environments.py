"""Fits the pool's clocks and resets, and the user's conditions, to the ports of some designs."""

from collections import Counter
from collections.abc import Sequence

from notb.circuit.environment import Environment
from notb.circuit.netlist import Netlist
from notb.errors import NotbError, Refusal, Unfinished
from notb.runtime import remote
from notb.runtime.jobs import Job
from notb.triage.clocking import Clocking
from notb.triage.context import Context
from notb.triage.elaboration import front_end


def environment_for(
    context: Context, clocking: Clocking, designs: Sequence[Netlist], loads_follow: bool = False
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
        reset_cycles=context.options.reset_cycles,
        conditions=_conditions(context, designs),
        loads_follow=loads_follow,
    )


def _conditions(context: Context, designs: Sequence[Netlist]) -> Netlist | None:
    options = context.options
    if not options.assume and not options.compare:
        return None
    compare = []
    for setting in options.compare:
        output, colon, expression = (part.strip() for part in setting.partition(":"))
        if not (output and colon and expression):
            raise NotbError(f"cannot read --compare {setting!r}. Write it like 'data:valid'.")
        if output not in designs[0].outputs:
            raise Refusal("unsupported", f"--compare names {output}, which is not an output")
        compare.append((output, expression))
    # Ranges and signs may differ where widths agree. The expressions follow the most common declaration.
    declarations = {
        port.name: Counter(sorted(design.declarations[port.name] for design in designs)).most_common(1)[0][0]
        for port in designs[0].ports
    }
    job = Job(remote.elaborate.elaborate_conditions, declarations, options.assume, compare)
    (found,) = front_end(context, [job], Netlist)
    if isinstance(found, Unfinished):
        raise found
    if isinstance(found, Refusal):
        raise Refusal("unsupported", f"--assume or --compare does not fit the ports: {found.reason}")
    return found
