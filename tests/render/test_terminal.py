"""What triage and equiv print."""

import re

import pytest


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def test_the_deferred_example(notb, examples):
    run = notb("triage", examples / "fifo", "--proof-timeout", 100)
    assert run.exit_code == 1
    assert re.sub(r"\d+ checker calls.*\n", "", run.stdout) == (
        """\
DEFER  fifo
4 designs from 2 families are proven equivalent, but 3 families are needed.

  cluster  alpha  beta  delta  gamma  against cluster 1
  ───────────────────────────────────────────────────────────
  1          2     2      ·      ·
  2          ·     ·      1      1    full differs in cycle 4

Cluster 1 against cluster 2
  alpha/1.sv against delta/1.sv

  cycle  rst  push  pop  full in cluster 1  full in cluster 2
  ───────────────────────────────────────────────────────────
      0    1     0    0                  -                  -
      1    0     1    0                  0                  0
      2    0     1    0                  0                  0
      3    0     1    1                  1                  1
      4    0     0    0                  0                  1
  din stays 0.

Assumptions
  top    fifo
  clock  clk
  reset  rst active high, asserted for the first cycle

Next: after --out DIR, `notb resolve DIR` asks you which behaviour is right.
"""
    )


def test_the_accepted_example(notb, examples):
    run = notb("triage", examples / "arbiter", "--proof-timeout", 100)
    assert run.exit_code == 0
    assert run.stdout.startswith("ACCEPT  arbiter\n5 designs from 4 families are proven equivalent")
    assert "grant differs in cycle 2" in run.stdout
    assert "delta/2.v:12: invalid: " in run.stdout


def test_long_runs_wide_buses_and_long_names_fit_and_stay_text(notb, pool):
    design = """module m #(W = 400) (input clk, rst, input [W-1:0] \\[red]key , output [W-1:0] y);
      reg [7:0] count;
      always @(posedge clk) count <= rst ? 0 : count + 1;
      assign y = count == 90 && \\[red]key [399] ? {} : 0;
    endmodule"""
    families = [f"[bold]a-family-with-a-long-name-{n}" for n in range(4)]
    folder = pool({f"{family}/1.sv": design.format(4 + n % 2) for n, family in enumerate(families)})
    lines = notb("triage", folder, "--proof-timeout", 100).stdout.splitlines()
    text = "\n".join(lines)
    assert max(map(len, lines)) <= 80 and len(lines) < 45
    for expected in (families[3], "[red]key='h8000", "cycles 2-88  the same inputs", "y differs in bit 0."):
        assert expected in text
    assert "parameters  checked only at their defaults: W=400" in text


def test_a_bus_keeps_one_radix_in_the_witness_the_question_and_the_summary(notb, pool, tmp_path):
    design = """module m(input clk, rst, output reg [31:0] y);
      always @(posedge clk) y <= rst ? 1 : y == 1 ? 2 : {};
    endmodule"""
    folder, out = pool({"a/1.sv": design.format(3), "b/1.sv": design.format(300)}), tmp_path / "out"
    witness = notb("triage", folder, "--out", out, "-j1").stdout
    assert re.findall(r"'h\w+", witness) == ["'h001"] * 2 + ["'h002"] * 2 + ["'h003", "'h12c"]
    assert re.findall(r"\([ab]\) (\S+):", notb("resolve", out, "-j1").stdout) == ["'h003", "'h12c"]
    assert "| **'h003** | **'h12c** |" in notb("report", out, "--markdown").stdout
