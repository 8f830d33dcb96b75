"""RAMs, FIFOs and timers of any size, in several styles, for growth.py and the prover's tests."""


def ram(words=65536, read="rd <= m[ra];", write="if (we) m[wa] <= wd;", more=""):
    top = (words - 1).bit_length() - 1
    return f"""module t(input clk, clk2, we, we2, input [3:0] be, input [{top}:0] wa, ra, input [31:0] wd,
    output logic [31:0] rd); logic [31:0] m [{words}];
    always @(posedge clk) begin {write} {read} end {more} endmodule"""


def _fifo(body):
    return f"""module t(input clk, rst, push, pop, input [7:0] din,
    output logic [7:0] dout, output full, empty);
    wire dw = push && !full, dr = pop && !empty; {body} endmodule"""


def counting_fifo(words, full=None):
    bits = (words - 1).bit_length()
    return _fifo(f"""logic [7:0] m [{words}]; logic [{bits}:0] n; logic [{bits - 1}:0] r, w;
    assign full = n == {full or words}, empty = n == 0;
    always @(posedge clk) if (rst) begin {{n, r, w, dout}} <= 0; end else begin
      if (dw) begin m[w] <= din; w <= w == {words - 1} ? 0 : w + 1; end
      if (dr) begin dout <= m[r]; r <= r == {words - 1} ? 0 : r + 1; end
      n <= n + dw - dr; end""")


def wrapping_fifo(words):
    bits = (words - 1).bit_length()
    return _fifo(f"""reg [7:0] m [{words}]; reg [{bits}:0] r, w;
    assign empty = r == w, full = (r ^ w) == {words};
    always @(posedge clk) if (rst) {{r, w, dout}} <= 0; else begin
      if (dw) begin m[w[{bits - 1}:0]] <= din; w <= w + 1; end
      if (dr) begin dout <= m[r[{bits - 1}:0]]; r <= r + 1; end end""")


def flagged_fifo(words):
    bits = (words - 1).bit_length()
    return _fifo(f"""reg [7:0] m [{words}]; reg [{bits - 1}:0] r, w; reg filling;
    assign empty = r == w && !filling, full = r == w && filling;
    always @(posedge clk) if (rst) {{r, w, dout, filling}} <= 0; else begin
      if (dw) begin m[w] <= din; w <= w == {words - 1} ? 0 : w + 1; end
      if (dr) begin dout <= m[r]; r <= r == {words - 1} ? 0 : r + 1; end
      if (dw != dr) filling <= dw; end""")


def _timer(body):
    return f"module t(input clk, rst, en, output tick); {body} endmodule"


def up_timer(period, test="=="):
    return _timer(f"""logic [31:0] c; assign tick = c {test} {period - 1};
    always @(posedge clk) if (rst) c <= 0; else if (en) c <= tick ? 0 : c + 1;""")


def down_timer(period):
    return _timer(f"""logic [{period.bit_length() - 1}:0] c; assign tick = c == 0;
    always @(posedge clk) if (rst) c <= {period - 1}; else if (en) c <= tick ? {period - 1} : c - 1;""")
