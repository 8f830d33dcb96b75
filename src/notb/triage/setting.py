"""The environment of a pool: inferred, overridden by the user, and fitted to each interface."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from notb.circuit.environment import Environment, Pin
from notb.circuit.netlist import Netlist
from notb.circuit.roles import Roles, roles_of
from notb.errors import NotbError, Refusal
from notb.options import Options
from notb.runtime import remote
from notb.runtime.jobs import Job
from notb.triage.context import Context
from notb.triage.elaboration import front_end
from notb.triage.votes import vote_on_clocks, vote_on_resets


class Setting(NamedTuple):
    clocks: list[Pin]
    resets: dict[str, int]
    clock_names: list[str]
    notes: list[str]


def infer_setting(voters: Sequence[tuple[str, Netlist]], options: Options) -> Setting:
    """From each candidate's family and design, at every choice of parameter values."""
    designs = [design for _, design in voters]
    memo: dict[int, Roles] = {}
    for design in designs:
        if id(design) not in memo:
            memo[id(design)] = roles_of(design)
    roles = [(family, memo[id(design)]) for family, design in voters]
    bits = {
        port.name if port.width == 1 else f"{port.name}[{bit}]": Pin("in", port.name, bit)
        for design in designs
        for port in design.ports
        if port.direction == "input"
        for bit in range(min(port.width, 64))
    }
    for role, names in (("clock", options.clocks), ("reset", options.resets)):
        choices = sorted(name for name in bits if role == "clock" or not name.endswith("]"))
        for name in sorted(set(names or ()) - set(choices)) if designs else ():
            listed = ", ".join(choice for choice in choices if not choice.endswith("]")) or "none"
            raise NotbError(f"the {role} {name} is no one-bit input of any design. They have: {listed}.")
    for name in set(options.clocks or ()) & set(options.resets or ()):
        raise NotbError(f"{name} cannot be both a clock and a reset")

    notes = []
    if options.resets is None:
        resets, tied = vote_on_resets(roles)
        resets = {name: level for name, level in resets.items() if name not in (options.clocks or ())}
        notes = [f"the families tie on whether or how {name} resets, so it is left free" for name in tied]
    else:
        resets = {name: int(level == "high") for name, level in sorted(options.resets.items())}
    if options.clocks is None:
        clocks = vote_on_clocks(roles, resets)
    else:
        clocks = sorted({bits[name] for name in options.clocks if name in bits})
    if not clocks and any(register.clock for design in designs for register in design.registers):
        notes.append("no input was found to be a clock, so no reset waits for one; name it with --clock")
    names_of = {pin: name for name, pin in sorted(bits.items(), reverse=True)}
    return Setting(clocks, resets, [names_of.get(pin, f"{pin.port}[{pin.bit}]") for pin in clocks], notes)


def environment_for(
    context: Context, setting: Setting, designs: Sequence[Netlist], loads_follow: bool = False
) -> Environment:
    """For designs that have the same ports. Raises a Refusal if the user's conditions do not fit them."""
    ports = designs[0].ports
    widths = {port.name: port.width for port in ports if port.direction == "input"}
    return Environment(
        ports=ports,
        clocks=[clock for clock in setting.clocks if clock.bit < widths.get(clock.port, 0)],
        resets={name: level for name, level in setting.resets.items() if widths.get(name) == 1},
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
    if isinstance(found, Refusal):
        raise Refusal("unsupported", f"--assume or --compare does not fit the ports: {found.reason}")
    return found
