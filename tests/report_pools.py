"""Small pools, each with something that a report has to show."""

from click.testing import CliRunner

from notb.cli._main import cli

MARKUP = "</noscript><img/src=x/onerror=document.title=1>|`@team`[a](b)"
SPECIFICATION = f"Count.\n{MARKUP}"
LONG = """module m(input clk, rst, input a, output [5:0] count, output [256:1] y);
  reg [5:0] n;
  always @(posedge clk) n <= rst ? 0 : n + 1;
  assign count = n;
  assign y = n == 30 ? {} : n;
endmodule"""
COUNTER = """module m(input clk, rst_n, output reg [3:0] q, output alive);
  assign alive = rst_n;
  always @(posedge clk or negedge rst_n)
    if (!rst_n) q <= 0;
    else if (q == 2) q <= {};
    else if (q == 9) q <= {};
    else q <= q + 1;
endmodule"""
LATE = """module m(input clk, rst, output [1:0] y);
  reg [1:0] n;
  always @(posedge clk) n <= rst ? 0 : n + 1;
  assign y = {};
endmodule"""
POOLS = {
    "long": {"a": LONG.format("~256'd0"), "b": LONG.format("~256'd8")},
    "agreed": dict.fromkeys("abc", "module m(input a, output y); assign y = a; endmodule // é"),
    MARKUP: {
        MARKUP: f"module m(input a, output \\{MARKUP} ); // <script>\n assign \\{MARKUP} = a; endmodule",
        "b": f"module m(input a, output \\{MARKUP} ); assign \\{MARKUP} = 0; endmodule",
        "c": f"module m(input a, output y);\n assign y = \\{MARKUP} ; endmodule",
    },
    "broken": {"a": ""},
    "counter": {
        "a": COUNTER.format(0, 0),
        "b": COUNTER.format(7, 1),
        "c": COUNTER.format(7, 5),
        "d": COUNTER.format(4, 0),
    },
    "late": {"a": LATE.format("n"), "b": LATE.format("n == 1 ? 2'bx : n == 3 ? 0 : n")},
    "floating": {
        "a": "module m(input a, output y); assign y = a; endmodule",
        "b": "module m(input a, output y); assign y = a ? a : 1'bz; endmodule",
    },
    "unknown": {
        "a": "module m(input a, output y); assign y = a; endmodule",
        "b": "module m(input a, output y); assign y = a ? a : 1'bx; endmodule",
    },
}


def run(*args):
    outcome = CliRunner().invoke(
        cli, [*map(str, args), "--no-cache", "--proof-timeout", "100"], catch_exceptions=False
    )
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout
