"""The user's --assume and --compare, as a design of their own that reads the ports."""

import re

from notb.circuit.environment import ASSUMED, compared
from notb.circuit.netlist import Netlist
from notb.errors import Refusal
from notb.frontend.elaborate import elaborate
from notb.frontend.faults import HINT
from notb.frontend.names import is_one_expression
from notb.frontend.types import declaration
from notb.source.source import Source


def elaborate_conditions(
    declarations: dict[str, str], assume: list[str], compare: list[tuple[str, str]]
) -> Netlist:
    conditions: dict[str, list[str]] = {ASSUMED: assume} if assume else {}
    for port, expression in compare:
        conditions.setdefault(compared(port), []).append(expression)
    ports = [f"input var {declaration(kind, name)}" for name, kind in declarations.items()]
    ports += [f"output wire \\{name} " for name in conditions]
    lines = ["`default_nettype none", f"module conditions({', '.join(ports)});"]
    for name, expressions in conditions.items():
        for expression in expressions:
            if not is_one_expression(expression):
                raise Refusal("invalid", f"{expression!r} is not one Verilog expression")
        terms = [f"(|({_with_members(expression, declarations)}))" for expression in expressions]
        lines.append(f"assign \\{name} = {' && '.join(terms)};")
    try:
        netlist = elaborate(Source.of("\n".join([*lines, "endmodule\n"])), "conditions", {})
    except Refusal as refusal:
        raise Refusal(refusal.kind, refusal.reason.removesuffix(HINT)) from None
    return netlist


def _with_members(expression: str, declarations: dict[str, str]) -> str:
    """`bus.valid` is one name here, since each member of an interface is a port of its own."""
    for name in (name for name in declarations if "." in name):
        expression = re.sub(rf"(?<![\w$.\\])({re.escape(name)})(?![\w$])", r"\\\1 ", expression)
    return expression
