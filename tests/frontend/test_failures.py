"""What the user reads when Yosys dies without a word."""

from notb.frontend.failures import refusal_from, suspect_loops
from notb.frontend.inspection import inspect
from notb.frontend.syntax import Parsed

SHIFTING = """module t(input [7:0] a, output reg [7:0] q);
    always @* begin
        for (int i = 0; i < 8; i++) q[i] = a[7 - i];
        while (q > 1) q = q >> 1;
    end
endmodule"""


def test_a_crash_names_the_loop_that_ends_on_a_signal(capsys):
    _, facts = inspect(Parsed(SHIFTING), "t", {}, {})
    suspect_loops(facts.open_loops)
    refusal = refusal_from(capsys.readouterr().out)
    assert (refusal.kind, refusal.line) == ("unsupported", 4)
    assert refusal.reason == "the front end crashed, probably on this loop: give it a constant bound"


def test_a_crash_without_such_a_loop_names_no_line():
    assert refusal_from("").line is None
