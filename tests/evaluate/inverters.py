"""A small task to label."""

import json
import shutil

import pytest

needs_icarus = pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus Verilog is not installed")

TESTBENCH = """
module tb;
  reg a; wire y; integer errors = 0, samples = 0;
  inv dut(.a(a), .y(y));
  initial begin
    repeat (2) begin
      a = samples; #1 samples++;
      if (y !== !a) errors++;
    end
    $finish;
  end
  final $display("Mismatches: %1d in %1d samples", errors, samples);
endmodule
"""
PASS_LINE = '"Mismatches: 0 in 2 samples"'


def inverter(body, before=""):
    return f"{before}\nmodule inv(input a, output y);\n{body}\nendmodule\n"


RIGHT = inverter("assign y = !a;")
WRONG = inverter("assign y = 1;")
HANGS = inverter("reg r = 0; initial forever r = !r;")


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
