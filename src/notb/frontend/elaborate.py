"""RTL text to a design, or a refusal. These run in a worker, whose working directory is scratch space."""

import re

from notb.circuit.environment import ASSUMED, compared
from notb.circuit.netlist import Netlist
from notb.errors import Refusal
from notb.frontend.failures import suspect_loops
from notb.frontend.hazards import check_hazards
from notb.frontend.inspection import inspect
from notb.frontend.lifetimes import release
from notb.frontend.lower import lower
from notb.frontend.rtlil import parse_rtlil
from notb.frontend.syntax import Parsed, as_synthesis_sees
from notb.frontend.yosys import read_rtlil


def top_modules(text: str) -> list[str]:
    release()
    return Parsed(text).roots()


def elaborate(text: str, data: dict[str, str], top: str, params: dict[str, str]) -> Netlist:
    release()
    design = _elaborate(Parsed(text), data, top, params)
    if (visible := as_synthesis_sees(text)) is not None:
        try:
            same = design.shape() == _elaborate(Parsed(visible, ["SYNTHESIS"]), data, top, params).shape()
        except Refusal:
            same = False
        if not same:
            reason = "translate_off or SYNTHESIS hides logic, so simulation and hardware would differ"
            raise Refusal("unsupported", reason, _line_of(r"(translate|synthesis)[_ ]off|SYNTHESIS", text))
    pragma = _line_of(r"(//|/\*|\(\*).*\bfull_case\b", text)
    if pragma and any(register.clock == 0 for register in design.registers):
        raise Refusal(
            "unsupported", "full_case tells synthesis to drop a latch that a simulator keeps", pragma
        )
    return design


def _elaborate(parsed: Parsed, data: dict[str, str], top: str, params: dict[str, str]) -> Netlist:
    rewriter, facts = inspect(parsed.expanded().only(top), top, params, data)
    if facts.open_loops:
        suspect_loops(facts.open_loops)
    netlist = parse_rtlil(read_rtlil(rewriter.text(), rewriter.files, top, params))
    design = lower(netlist, facts)
    check_hazards(netlist, design, facts)
    if facts.delayed:
        design.notes.append("delays are ignored")
    return design


def _line_of(pattern: str, text: str) -> int | None:
    found = re.search(pattern, text)
    return text.count("\n", 0, found.start()) + 1 if found else None


def elaborate_conditions(
    declarations: dict[str, str], assume: list[str], compare: list[tuple[str, str]]
) -> Netlist:
    """The user's conditions over the ports, as a design of their own."""
    conditions: dict[str, list[str]] = {ASSUMED: assume} if assume else {}
    for port, expression in compare:
        conditions.setdefault(compared(port), []).append(expression)
    ports = [f"input wire {kind} \\{name} " for name, kind in declarations.items()]
    ports += [f"output wire \\{name} " for name in conditions]
    lines = ["`default_nettype none", f"module conditions({', '.join(ports)});"]
    for name, expressions in conditions.items():
        for expression in expressions:
            if re.search(r'[;`"]|//|/\*', expression) or not _balanced(expression):
                raise Refusal("invalid", f"{expression!r} is not one Verilog expression")
        lines.append(f"assign \\{name} = {' && '.join(f'(|({e}))' for e in expressions)};")
    return elaborate("\n".join([*lines, "endmodule\n"]), {}, "conditions", {})


def _balanced(expression: str) -> bool:
    depth = 0
    for character in expression:
        depth += (character == "(") - (character == ")")
        if depth < 0:
            return False
    return depth == 0
