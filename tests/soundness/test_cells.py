"""Each cell that we lower, against the model of it that Yosys ships, run in Icarus."""

import random
import re
from importlib.metadata import distribution
from pathlib import Path

import pytest

import notb.frontend
from benchmarks.audit.waves import X
from notb.frontend.facts import Facts
from notb.frontend.lower import lower
from notb.frontend.rtlil import parse_rtlil

UNARY = ["not", "pos", "neg", "logic_not", *(f"reduce_{op}" for op in ("and", "or", "xor", "xnor", "bool"))]
PAIRED = [
    *("and", "or", "xor", "xnor", "add", "sub", "mul", "div", "mod", "logic_and", "logic_or"),
    *("eq", "ne", "eqx", "nex", "lt", "le", "gt", "ge", "pow"),
]
SHIFTS = ["shl", "sshl", "shr", "sshr", "shift", "shiftx"]
STORAGE = ["dff", "dffe", "dlatch"]
KINDS = [*UNARY, *PAIRED, *SHIFTS, *STORAGE, "buf", "mux", "bwmux", "bmux", "demux", "tribuf", "_TBUF_"]
WIDTHS = [1, 1, 2, 3, 3, 4, 5, 7, 8, 13, 33]
INPUTS = 48


def shape(kind, rng):
    """Parameters, the widths of the inputs, and the width of the output."""
    a, b, y = rng.choices(WIDTHS, k=3)
    signed, other, select = rng.randrange(2), rng.randrange(2), rng.randint(1, 3)
    if kind in UNARY:
        return {"A_SIGNED": signed, "A_WIDTH": a, "Y_WIDTH": y}, {"A": a}, y
    if kind in PAIRED + SHIFTS:
        b = min(b, 4) if kind == "pow" or (kind in SHIFTS and rng.random() < 0.8) else b
        # Icarus mistakes which bases are -1 under a negative exponent, if unsigned or past 32 bits.
        # test_constructs.py has those two cases.
        negative = signed * other * (max(a, y) <= 32)
        signs = {"shift": (signed, other), "shiftx": (0, other), "pow": (signed, negative)}
        signs = signs.get(kind, (signed, signed * (kind in PAIRED)))
        params = {"A_SIGNED": signs[0], "B_SIGNED": signs[1], "A_WIDTH": a, "B_WIDTH": b, "Y_WIDTH": y}
        return params, {"A": a, "B": b}, y
    return {
        "buf": ({"WIDTH": y}, {"A": y}, y),
        "mux": ({"WIDTH": y}, {"A": y, "B": y, "S": 1}, y),
        "bwmux": ({"WIDTH": y}, {"A": y, "B": y, "S": y}, y),
        "bmux": ({"WIDTH": y, "S_WIDTH": select}, {"A": y << select, "S": select}, y),
        "demux": ({"WIDTH": y, "S_WIDTH": select}, {"A": y, "S": select}, y << select),
        "tribuf": ({"WIDTH": y}, {"A": y, "EN": 1}, y),
        "_TBUF_": ({}, {"A": 1, "E": 1}, 1),
        "dff": ({"WIDTH": y, "CLK_POLARITY": signed}, {"D": y, "CLK": 1}, y),
        "dffe": ({"WIDTH": y, "CLK_POLARITY": signed, "EN_POLARITY": other}, {"D": y, "EN": 1, "CLK": 1}, y),
        "dlatch": ({"WIDTH": y, "EN_POLARITY": signed}, {"D": y, "EN": 1}, y),
    }[kind]


def operand(port, kind, width, rng, unknowns):
    """Each bit as RTLIL and as Verilog. Where we are given X, Icarus is given a random input."""
    if port == "CLK" or (kind, port) == ("dlatch", "EN"):
        return [("\\clk", "clk")]
    constants = rng.choice([0, 0, 0, 0.4, 1]) if width > 1 else 0
    bits = []
    for _ in range(width):
        index, level = rng.randrange(INPUTS), rng.randrange(2)
        if unknowns and rng.random() < 1 / (2 + width):
            bits.append(("1'x", f"i[{index}]"))
        elif rng.random() < constants:
            bits.append((f"1'{level}", f"1'b{level}"))
        else:
            bits.append((f"\\i [{index}]", f"i[{index}]"))
    return bits


def bench(kind, unknowns):
    rng = random.Random(f"{kind} {unknowns}")
    wires = ["  wire input 1 \\clk", f"  wire width {INPUTS} input 2 \\i"]
    cells, ports, instances = [], [f"input clk, input [{INPUTS - 1}:0] i"], []
    for n in range(30):
        params, widths, width = shape(kind, rng)
        inputs = {port: operand(port, kind, size, rng, unknowns) for port, size in widths.items()}
        output = "Q" if kind in STORAGE else "Y"
        wires.append(f"  wire width {width} output {n + 3} \\y{n}")
        cells += [
            f"  cell ${kind} $c{n}",
            *(f"    parameter \\{name} {value}" for name, value in params.items()),
        ]
        cells += [f"    connect \\{p} {{ {' '.join(bit for bit, _ in bits)} }}" for p, bits in inputs.items()]
        cells += [f"    connect \\{output} \\y{n}", "  end"]
        ports.append(f"output [{width - 1}:0] y{n}")
        overrides = ", ".join(f".{name}({value})" for name, value in params.items())
        pins = "".join(f".{p}({{{', '.join(bit for _, bit in bits)}}}), " for p, bits in inputs.items())
        instances.append(f"\\${kind} {f'#({overrides})' if params else ''} c{n}({pins}.{output}(y{n}));")
    rtlil = "\n".join(["attribute \\top 1", "module \\t", *wires, *cells, "end", ""])
    return rtlil, "\n".join([model_of(kind), f"module t({', '.join(ports)});", *instances, "endmodule"])


def model_of(kind):
    library = "simcells.v" if kind.startswith("_") else "simlib.v"
    text = distribution("pyosys").locate_file(f"pyosys/share/{library}").read_text()
    return re.search(rf"^module \\\${kind} .*?^endmodule", text, re.M | re.S)[0]


def test_every_lowered_cell_is_tested():
    folder = Path(notb.frontend.__file__).parent
    text = "".join((folder / name).read_text() for name in ("cells.py", "nets.py", "lower.py"))
    assert set(re.findall(r'"\$(\w+)"', text)) == set(KINDS)


@pytest.mark.parametrize("kind", KINDS)
def test_cell_agrees_with_icarus(check, kind):
    rtlil, verilog = bench(kind, unknowns=False)
    ours, theirs = check(lower(parse_rtlil(rtlil), Facts()), verilog)
    assert (ours == theirs).all()


@pytest.mark.parametrize("kind", KINDS)
def test_known_bits_hold_whatever_the_unknowns_are(check, kind):
    rtlil, verilog = bench(kind, unknowns=True)
    ours, _ = check(lower(parse_rtlil(rtlil), Facts()), verilog)
    assert 0 < (ours == X).mean() < 0.95
