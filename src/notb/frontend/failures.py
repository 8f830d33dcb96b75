"""What the caller of a front-end worker needs, without loading the front end."""

import re

from notb.errors import NotbError, Refusal

DESIGN_FILE = "design.sv"
IDENTIFIER = re.compile(r"[A-Za-z_][\w$]*", re.A)
_NUMBER = re.compile(r"-?\d[\d_]*(\.\d+)?|\d*'[sS]?[bodhBODH][\da-fA-F_]+", re.A)
_SUSPECTS = "open loops: line "
_ERROR = re.compile(
    rf"^(?:\S*?{re.escape(DESIGN_FILE)}:(\d{{1,9}})[:.\d-]*: )?ERROR: (.*)", re.M | re.I | re.A
)


def check_names(top: str | None, params: dict[str, list[str]]) -> None:
    """These reach a Yosys command, so nothing but plain names and numbers may pass."""
    for name in [*([] if top is None else [top]), *params]:
        if not IDENTIFIER.fullmatch(name):
            raise NotbError(f"{name!r} is not a plain Verilog name")
    for name, values in params.items():
        for value in values:
            if not _NUMBER.fullmatch(value):
                raise NotbError(f"the parameter {name} takes numbers such as 8 or 4'hf, not {value!r}")


def suspect_loops(lines: set[int]) -> None:
    """Yosys nests the turns of a loop that it finds no end to, until its stack overflows without a word.

    So a worker says beforehand where to look, for `refusal_from`.
    """
    print(f"{_SUSPECTS}{min(lines)} of {len(lines)}", flush=True)


def refusal_from(output: str) -> Refusal:
    """Why Yosys gave up, from what it printed. slang had found the design legal."""
    found = _ERROR.search(output)
    if found is None:
        if loops := re.search(rf"^{_SUSPECTS}(\d{{1,9}}) of (\d+)$", output, re.M | re.A):
            which = "this loop" if loops[2] == "1" else "this loop or a later one"
            reason = f"the front end crashed, probably on {which}: give it a constant bound"
            return Refusal("unsupported", reason, int(loops[1]))
        return Refusal("unsupported", "the front end crashed on it")
    if found[2].startswith("Feature unimplemented"):
        line = re.search(r"Source line \S*?:(\d{1,9})", output)
        return Refusal(
            "unsupported", "Yosys cannot synthesize this construct", int(line[1]) if line else None
        )
    too_big = re.search("unroll limit|maximum|too large", found[2])
    return Refusal("limit" if too_big else "unsupported", found[2].strip(), int(found[1] or 0) or None)
