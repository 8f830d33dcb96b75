"""Everyday blocks in several styles, and pairs of them, for growth.py, the audit and the prover's tests."""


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


def _uart(body):
    return f"module t(input clk, rst, go, input [7:0] data, output tx, busy); {body} endmodule"


def shifting_uart(divisor):
    return _uart(f"""logic [9:0] sh; logic [3:0] n; logic [15:0] c; assign tx = sh[0], busy = n != 0;
    always @(posedge clk) if (rst) begin sh <= '1; n <= 0; c <= 0; end
    else if (!busy) begin if (go) begin sh <= {{1'b1, data, 1'b0}}; n <= 10; c <= {divisor - 1}; end end
    else if (c == 0) begin sh <= {{1'b1, sh[9:1]}}; n <= n - 1; c <= {divisor - 1}; end else c <= c - 1;""")


def indexing_uart(divisor):
    return _uart(f"""enum logic [1:0] {{IDLE, START, DATA, STOP}} s; logic [7:0] d; logic [2:0] i;
    logic [15:0] c; wire t = c == {divisor - 1}; assign busy = s != IDLE,
    tx = s == START ? 0 : s == DATA ? d[i] : 1;
    always @(posedge clk) if (rst) begin s <= IDLE; {{c, i, d}} <= 0; end else begin
      c <= s == IDLE || t ? 0 : c + 1;
      case (s) IDLE: if (go) begin d <= data; s <= START; end START: if (t) s <= DATA;
      DATA: if (t) begin i <= i + 1; if (i == 7) s <= STOP; end STOP: if (t) s <= IDLE; endcase end""")


def accumulator(product_bits):
    return f"""module t(input clk, rst, input signed [15:0] a, b, output logic signed [39:0] acc);
    logic signed [{product_bits - 1}:0] p;
    always @(posedge clk) if (rst) {{p, acc}} <= 0; else begin p <= a * b; acc <= acc + p; end endmodule"""


def formula(expression, width=16):
    ports = f"input [{width - 1}:0] a, b, c, output [{width - 1}:0] y"
    return f"module t({ports}); assign y = {expression}; endmodule"


def pipelined(expression):
    return f"""module t(input clk, input [23:0] i, j, k, output logic [23:0] y); logic [23:0] a, b, c;
    always @(posedge clk) begin {{a, b, c}} <= {{i, j, k}}; y <= {expression}; end endmodule"""


def consumer(idle, odd, even):
    """A state machine behind a FIFO. Were a word that it reads X, each code would spread that differently."""
    return (
        wrapping_fifo(32).replace("module t", "module fifo")
        + f"""
    module t(input clk, rst, push, input [7:0] din, output busy); reg [1:0] s; reg valid;
    wire [7:0] d; wire e; fifo f(.clk, .rst, .push, .pop(!busy), .din, .dout(d), .full(), .empty(e));
    assign busy = s != {idle};
    always @(posedge clk) begin valid <= !rst && !busy && !e;
    s <= rst ? {idle} : valid ? d[0] ? {odd} : {even} : s == {odd} ? {even} : {idle}; end endmodule"""
    )


def _filter(body, y="signed [23:0] y"):
    return f"module t(input clk, rst, en, input signed [11:0] x, output logic {y}); {body} endmodule"


def moving_sum(running, leaving=15):
    window = """logic signed [11:0] w [16];
    always @(posedge clk) if (rst) for (int i = 0; i < 16; i++) w[i] <= 0;
    else if (en) begin w[0] <= x; for (int i = 1; i < 16; i++) w[i] <= w[i - 1]; end """
    kept = f"always @(posedge clk) if (rst) y <= 0; else if (en) y <= y + x - w[{leaving}];"
    anew = "always_comb begin y = 0; for (int i = 0; i < 16; i++) y = y + w[i]; end"
    return _filter(window + (kept if running else anew), "signed [15:0] y")


def fir(bits, step):
    return _filter(f"""logic signed [{bits - 1}:0] a, b, c;
    always @(posedge clk) if (rst) {{a, b, c, y}} <= 0; else if (en) begin {step} end""")


def stack(body):
    return f"""module t(input clk, rst, push, pop, input [7:0] d, output [7:0] top); logic [7:0] m [8];
    logic [3:0] n; wire up = push && n != 8, down = pop && !push && n != 0;
    always @(posedge clk) n <= rst ? 0 : n + up - down; {body} endmodule"""


DIRECT = fir(12, "a <= x; b <= a; c <= b; y <= x * 3 - a * 17 + b * 45 + c * 7;")
TRANSPOSED = "c <= x * 7; b <= c + x * 45; a <= b - x * 17; y <= a + x * 3;"
SHIFTING = """assign top = n ? m[0] : 0; always @(posedge clk)
    if (up) begin m[0] <= d; for (int i = 1; i < 8; i++) m[i] <= m[i - 1]; end
    else if (down) for (int i = 0; i < 7; i++) m[i] <= m[i + 1];"""
POINTING = "assign top = n ? m[3'(n - 1)] : 0; always @(posedge clk) if (up) m[n[2:0]] <= d;"
BYTES = "for (int i = 0; i < 4; i++) if (we && be[i]) m[wa][8 * i +: 8] <= wd[8 * i +: 8];"
MASK = "{{8{be[3]}}, {8{be[2]}}, {8{be[1]}}, {8{be[0]}}}"
ZEROED = "initial for (int i = 0; i < 1024; i++) m[i] = 0;"
SECOND = "always @(posedge {}) if (we2) m[ra] <= ~wd;"
EQUIVALENT = {
    "a bypass against a registered address": (
        ram(read="rd <= we && wa == ra ? wd : m[ra];"),
        ram(read="", more="logic [15:0] at; always @(posedge clk) at <= ra; assign rd = m[at];"),
    ),
    "bytes against a mask": (
        ram(1024, write=BYTES, more=ZEROED),
        ram(1024, write=f"if (we) m[wa] <= m[wa] & ~{MASK} | wd & {MASK};", more=ZEROED),
    ),
    "two clocks": (
        ram(more=SECOND.format("clk2")),
        ram(write="", more=SECOND.format("clk2") + " always @(posedge clk) if (we) m[wa] <= wd;"),
    ),
    "a count against wrap bits": (counting_fifo(4096), wrapping_fifo(4096)),
    "a count against a flag, at an odd depth": (counting_fifo(100), flagged_fifo(100)),
    "a new state code behind a FIFO": (consumer(0, 2, 3), consumer(0, 1, 2)),
    "up against down": (up_timer(50_000_000, ">="), down_timer(50_000_000)),
    "a shift against an index": (shifting_uart(5208), indexing_uart(5208)),
    "a wider product": (accumulator(32), accumulator(40)),
    "a square": (formula("(a + b) * (a + b)", 32), formula("a * a + 2 * a * b + b * b", 32)),
    "a remainder": (formula("b ? a % b : c"), formula("b ? a - a / b * b : c")),
    "a remainder by ten": (formula("a % 10", 32), formula("a - a / 10 * 10", 32)),
    "products between registers": (pipelined("a * (b - c) * a"), pipelined("a * a * b - c * (a * a)")),
    "a shared multiplier": (formula("c[0] ? a * b : b * c", 32), formula("b * (c[0] ? a : c)", 32)),
    "a running sum": (moving_sum(running=True), moving_sum(running=False)),
    "a transposed filter": (DIRECT, fir(24, TRANSPOSED)),
    "a stack that shifts": (stack(SHIFTING), stack(POINTING)),
}
DIFFERENT = {
    "a multiplier that is shared wrongly once": (
        formula("c[0] ? a * b : b * c", 32),
        formula("b * (c[0] || c == 32'hdeadbeee ? a : c)", 32),
    ),
    "a running sum of a shorter window": (moving_sum(running=True, leaving=14), moving_sum(running=False)),
    "a transposed filter that overflows": (DIRECT, fir(18, TRANSPOSED)),
    "one rare address": (ram(), ram(write="if (we && wa != 16'hbeef) m[wa] <= wd;")),
    "another clock": (ram(16, more=SECOND.format("clk2")), ram(16, more=SECOND.format("clk"))),
    "one word of its contents": (
        ram(1024, more=ZEROED),
        ram(1024, more=ZEROED.replace("] = 0", "] = i == 777")),
    ),
    "full a word early": (counting_fifo(256, full=255), wrapping_fifo(256)),
    "a timer that is off by one": (up_timer(5000), down_timer(5001)),
    "a narrower product": (accumulator(31), accumulator(40)),
}
