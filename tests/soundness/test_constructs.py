"""Faithful or refused: the corners of the language where synthesis and simulation tend to part."""

import re
from pathlib import Path

import pytest

from benchmarks.audit.waves import X
from notb import Candidate, Options
from notb.errors import Refusal


def cases(name):
    parts = re.split(r"^//: (.*)\n", Path(__file__).with_name(name).read_text(encoding="utf-8"), flags=re.M)
    pairs = zip(parts[1::2], parts[2::2], strict=True)
    return [pytest.param(text, title.partition(": ")[2], id=title.partition(":")[0]) for title, text in pairs]


@pytest.mark.parametrize(("text", "_"), cases("faithful.sv"))
def test_agrees_with_icarus(elaborate, check, text, _):
    ours, theirs = check(elaborate(text), text)
    assert (ours != X).sum() >= 0.7 * (theirs != X).sum() > 0


@pytest.mark.parametrize(("text", "words"), cases("refused.sv"))
def test_is_refused(elaborate, text, words):
    refusal = elaborate(text)
    assert isinstance(refusal, Refusal)
    assert words in refusal.reason
    assert refusal.kind == ("invalid" if words in ("redefinition", "a continuous driver") else "unsupported")


@pytest.mark.parametrize("params", [{"W": "1"}, {"W": "5", "K": "-3"}, {"W": "37", "K": "4'hf", "S": "2"}])
def test_parameters_are_set_as_in_an_instance(elaborate, check, params):
    text = """module t #(parameter W = 4, K = 1, parameter signed [1:0] S = 1)
      (input signed [W-1:0] a, output [W+3:0] y, z);
      localparam H = W / 2;
      assign y = (a + K) >>> H, z = a * S;
    endmodule"""
    ours, _ = check(elaborate(text, params), text, params=params)
    assert ours.shape[1] == 2 * (int(params["W"]) + 4)
    assert (ours != X).all()


# Icarus lacks these features, or breaks the standard in them. Each is proven against plain Verilog.
TWINS = {
    "interface": (
        """interface bus; logic [3:0] v; logic r; modport m(output v, input r); endinterface
        module s(bus.m p, input [3:0] d); assign p.v = p.r ? d : ~d; endmodule
        module t(input [3:0] a, output [3:0] y); bus i(); s u(i, a); assign i.r = a[0], y = i.v; endmodule""",
        "assign y = a[0] ? a : ~a;",
    ),
    "stream": ("assign y = {<<{a}};", "assign y = {a[0], a[1], a[2], a[3]};"),
    "foreach": ("always_comb begin y = 0; foreach (a[i]) y = {y[2:0], a[i]}; end", "assign y = a;"),
    "case-inside": (
        "always_comb case (a) inside [1:3]: y = 1; 4'b1?0?: y = 2; default: y = 0; endcase",
        "assign y = a >= 1 && a <= 3 ? 1 : a[3] && !a[1] ? 2 : 0;",
    ),
    "break": (
        "always_comb begin y = 4; for (int i = 0; i < 4; i++) if (a[i]) begin y = i; break; end end",
        "assign y = a[0] ? 0 : a[1] ? 1 : a[2] ? 2 : a[3] ? 3 : 4;",
    ),
    "array-copy": (
        "wire [1:0] m [0:1], k [1:0]; assign {m[0], m[1]} = a, k = m, y = {k[1], k[0]};",
        "assign y = a;",
    ),
    "write-out-of-range-in-two-dimensions": (
        "logic m [0:1][0:1]; always_comb begin m = '{2{'{2{1'b0}}}}; m[a[3:2]][a[1:0]] = 1;"
        " y = {m[1][1], m[1][0], m[0][1], m[0][0]}; end",
        "assign y = a[3] || a[1] ? 0 : 1 << {a[2], a[0]};",
    ),
    "keyed-pattern-on-a-descending-range": (
        "logic v [3:0]; assign v = '{3: a[0], 1: a[1], default: 0}, y = {v[3], v[2], v[1], v[0]};",
        "assign y = {a[0], 1'b0, a[1], 1'b0};",
    ),
    "negative-bounds": (
        "typedef logic row [-3:0]; row v; assign v = '{a[0], a[1], a[2], a[3]}, y = {4{v[-3]}};",
        "assign y = {4{a[0]}};",
    ),
    "assignment-in-an-index": (
        "logic [1:0] k; always_comb begin k = 1; y = a; y[k++] ^= 1; y[k] = 0; end",
        "assign y = (a ^ 2) & 11;",
    ),
    "call-that-can-be-skipped": (
        "function f; y = y + 1; f = 1; endfunction logic b; always_comb begin y = a; b = a[0] && f(); end",
        "assign y = a + a[0];",
    ),
    "loop-that-only-a-solver-bounds": (
        "logic [3:0] v; always_comb begin y = 0; for (v = a; v != 0; v &= v - 1) y++; end",
        "assign y = $countones(a);",
    ),
    "wide-base-to-a-negative-power": (
        "wire signed [32:0] base = $signed(a | 4'd1), power = -1, r = base ** power; assign y = r[32:29];",
        "assign y = a >= 14 ? 15 : 0;",
    ),
    "unsigned-base-to-a-negative-power": (
        "wire [3:0] base = a | 4'd1; wire signed [1:0] power = -1; assign y = base ** power;",
        "assign y = a < 2;",
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_equals_its_plain_twin(session, name):
    texts = [
        text if "module" in text else f"module t(input [3:0] a, output logic [3:0] y); {text} endmodule"
        for text in TWINS[name]
    ]
    a, b = (Candidate(id=id, family=id, code=text) for id, text in zip("ab", texts, strict=True))
    comparison, _ = session.compare(a, b, Options(top="t"))
    assert (comparison.verdict, comparison.unknown_outputs) == ("equivalent", [])
