"""Witnesses are short and quiet, and show their difference outside NoTB."""

import io
import json

import pytest
from vcd.reader import TokenKind, tokenize

from notb import Candidate, NotbError, Options
from notb.triage.entries import entries_of
from notb.witness.explain import explain
from notb.witness.exports import files_of
from notb.witness.rivals import rivals_of
from notb.witness.values import number, read_number

COUNTER = """module m(input clk, rst, up, input [7:0] noise, output hit, output [7:0] echo);
  reg [9:0] count;
  always @(posedge clk) if (rst) count <= 0; else count <= count + up;
  assign hit = count == {};
  assign echo = noise;
endmodule"""


def loud(witness):
    """For each cycle, the inputs that are not 0."""
    return [
        {name: int(digits, 2) for name, digits in step.inputs.items() if "1" in digits}
        for step in witness.steps[::2]
    ]


@pytest.mark.parametrize("count", [5, 70])
def test_a_witness_has_the_fewest_cycles_and_no_noise(explained, icarus, count):
    difference, files = explained(COUNTER.format(count), COUNTER.format(count + 1))
    assert loud(difference.witness) == [{"rst": 1}, *[{"up": 1}] * count, {}]
    assert difference.summary == f"hit differs in cycle {count + 1}"
    assert difference.witness.shortest == (count == 5)  # no proof is tried for a long one
    assert "DIFFERENT: hit is 1 in a, and 0 in b" in icarus(files).stdout


def test_the_prover_finds_a_shorter_run_than_simulation_does(explained):
    design = """module m(input clk, rst, input [31:0] key, output y);
      reg [3:0] count;
      always @(posedge clk) count <= rst ? 0 : count + 1;
      assign y = {};
    endmodule"""
    difference, _ = explained(design.format("count == 9 || key == 32'hc0ffee42"), design.format("0"))
    assert loud(difference.witness) == [{"rst": 1}, {"key": 0xC0FFEE42}]
    assert difference.witness.shortest


def test_a_wide_bus_keeps_only_the_bits_that_matter(explained):
    design = "module m(input [255:0] a, b, output y); assign y = {}; endmodule"
    difference, _ = explained(design.format("a[200] & b[3]"), design.format("0"))
    assert loud(difference.witness) == [{"a": 1 << 200, "b": 8}]


def test_known_values_are_preferred_and_unknown_ones_are_marked(explained):
    design = "module m(input clk, d, output reg q{}); always @(posedge clk) q <= {}; endmodule"
    both, _ = explained(design.format(" = 0", "d"), design.format("", "!d"))
    assert (both.witness.values, both.witness.unknown) == (("0", "1"), False)
    only_x, files = explained(design.format(" = 0", "d"), design.format("", "d"))
    assert (only_x.witness.values, only_x.witness.unknown) == (("0", "x"), True)
    assert "depends on an unknown value" in files["difference_tb.sv"]


FLOP = "module m(input clk, rst_n, d, output reg q); always @({}) if (!rst_n) q <= 0; else q <= d; endmodule"
PAIRS = {
    "reset-style": (FLOP.format("posedge clk"), FLOP.format("posedge clk, negedge rst_n")),
    "clock-edge": (FLOP.format("posedge clk"), FLOP.format("negedge clk")),
    "latch": (
        "module m(input clk, d, output reg q = 0); always @(posedge clk) q <= d; endmodule",
        "module m(input clk, d, output reg q = 0); always @* if (clk) q = d; endmodule",
    ),
    "no-edge-at-power-up": (
        "module m(input clk, d, output reg q = 1); always @(negedge clk) q <= d; endmodule",
        "module m(input clk, d, output reg q = 0); always @(negedge clk) q <= d; endmodule",
    ),
    "two-clocks": (
        "module m(input clk_a, clk_b, d, output reg q = 0); always @(posedge clk_a) q <= d; endmodule",
        "module m(input clk_a, clk_b, d, output reg q = 0); always @(posedge clk_b) q <= d; endmodule",
    ),
    "inout": (
        "module m(input en, inout [1:0] io); assign io = en ? 2'd1 : 2'bz; endmodule",
        "module m(input en, inout [1:0] io); assign io = en ? 2'd1 : 2'd0; endmodule",
    ),
    "same-names": tuple(
        f"""`define OP {op}
        `default_nettype none
        package p; localparam int W = 2; endpackage
        typedef logic [1:0] pair_t;
        module inner(input wire pair_t a, output wire y); assign y = `OP a; endmodule
        module parity(input wire [p::W-1:0] a, output wire parity); inner u(.a, .y(parity)); endmodule
        module tb; initial $finish; endmodule"""
        for op in "^|"
    ),
    "other-top-names": (
        "module one(input a, output y); assign y = a; endmodule",
        "module two(input a, output y); assign y = 0; endmodule",
    ),
    "escaped-names": tuple(
        f'module m(input \\begin , output \\y"%d ); assign \\y"%d  = {value}; endmodule'
        for value in ("\\begin ", "0")
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_the_testbench_shows_the_predicted_values_on_icarus(explained, icarus, name):
    difference, files = explained(*PAIRS[name])
    a, b = map(number, difference.witness.values)
    assert f"DIFFERENT: {difference.witness.output} is {a} in a, and {b} in b" in icarus(files).stdout


def test_the_testbench_sets_the_parameters_and_brings_its_data(explained, icarus, tmp_path):
    (tmp_path / "rom.hex").write_text("3\n5\n")
    design = """module m #(parameter W = 2) (input a, output [W-1:0] y);
      reg [3:0] rom [0:1];
      initial $readmemh("rom.hex", rom);
      assign y = rom[a] & {};
    endmodule"""
    difference, files = explained(
        design.format(15), design.format(3), params={"W": ["2", "4"]}, include=[tmp_path]
    )
    assert difference.summary == "y differs, with W=4"
    assert "DIFFERENT: y is 5 in a, and 1 in b" in icarus(files).stdout


def test_the_vcd_file_holds_every_step(explained):
    _, files = explained(COUNTER.format(1), COUNTER.format(2))
    names, scopes, now, changes = {}, [], 0, {}
    for token in tokenize(io.BytesIO(files["difference.vcd"].encode())):
        if token.kind is TokenKind.SCOPE:
            scopes.append(token.data.ident)
        elif token.kind is TokenKind.VAR:
            names[token.data.id_code] = f"{scopes[-1]}.{token.data.reference}"
        elif token.kind is TokenKind.CHANGE_TIME:
            now = token.data
        elif token.kind is TokenKind.CHANGE_SCALAR:
            changes.setdefault(names[token.data.id_code], []).append((now, token.data.value))
    assert changes["inputs.clk"] == [(0, "0"), (10, "1"), (20, "0"), (30, "1"), (40, "0")]
    assert changes["A.hit"] == [(0, "x"), (20, "0"), (30, "1")]
    assert changes["B.hit"] == [(0, "x"), (20, "0")]
    assert (changes["witness.differs"], now) == ([(0, "0"), (30, "1")], 50)


def test_out_replaces_old_witnesses_and_keeps_other_files(notb, pool, tmp_path):
    folder = pool({"a.sv": COUNTER.format(1), "b.sv": COUNTER.format(2)})
    out = tmp_path / "out"
    assert notb("equiv", folder / "a.sv", folder / "b.sv", "--out", out).exit_code == 1
    assert sorted(path.name for path in (out / "witnesses").iterdir()) == [
        "difference.vcd",
        "difference_tb.sv",
    ]
    (out / "witnesses" / "notes.txt").touch()
    assert notb("equiv", folder / "a.sv", folder / "a.sv", "--out", out).exit_code == 0
    assert [path.name for path in (out / "witnesses").iterdir()] == ["notes.txt"]
    assert json.loads((out / "result.json").read_text())["verdict"] == "equivalent"


@pytest.mark.parametrize(
    ("digits", "text"),
    [
        ("1010", "10"),
        ("0" * 32, "0"),
        ("1" * 20, "'hfffff"),
        ("xxx", "x"),
        ("1z0", "'b1z0"),
        ("1xxxx10x0" + "0" * 8, "'h1xX00"),
    ],
)
def test_buses_are_shown_as_numbers(digits, text):
    assert number(digits) == text


def test_numbers_are_read_as_people_write_them():
    assert {read_number(text, 5) for text in ("31", "-1", "0x1F", "5'h1f", "'b1_1111")} == {"11111"}
    assert [read_number(text, 5) for text in ("", "f", "1f", "'b2")] == [None] * 4
    with pytest.raises(NotbError, match="32 does not fit in 5 bits"):
        read_number("32", 5)


def test_with_no_time_at_all_every_rival_still_has_a_true_witness(session, icarus):
    pool = [Candidate(id=str(n), family="a", code=COUNTER.format(n)) for n in range(1, 6)]
    options = Options(proof_timeout=1e-9)
    result, analysis = session.examine(entries_of(pool, options), options, "task")
    rivals = rivals_of(result)
    explain(analysis, rivals)
    assert [rival.difference.witness.steps[-1].apart for rival in rivals] == [["hit"]] * 4
    assert not any(rival.difference.witness.shortest for rival in rivals)
    assert "DIFFERENT" in icarus(files_of(analysis, rivals[-1])).stdout
