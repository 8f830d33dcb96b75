"""Blocks with handshakes, in several styles each. The top module is always `t`."""

CHANNELS = ["iv:ir:id", "ov:ordy:od"]


def block(body, width=8, ports=""):
    return (
        f"module t(input clk, rst, input iv, output ir, input [{width - 1}:0] id,\n"
        f"  output ov, input ordy, output [{width - 1}:0] od{ports});\n{body}\nendmodule\n"
    )


WIRE = "assign ov = iv, ir = ordy, od = id;"


def stage(result="id", width=8, when="iv"):
    return f"""reg v; reg [{width - 1}:0] d;
  assign ov = v, od = d, ir = !v || ordy;
  always @(posedge clk) if (rst) v <= 0; else if (ir) begin v <= {when}; d <= {result}; end"""


def skid(result="id", width=8):
    return f"""reg v, sv; reg [{width - 1}:0] d, sd;
  assign ov = v, od = d, ir = !sv;
  always @(posedge clk)
    if (rst) begin v <= 0; sv <= 0; end
    else if (!v || ordy) begin v <= sv || iv; d <= sv ? sd : {result}; sv <= 0; end
    else if (iv && !sv) begin sv <= 1; sd <= {result}; end"""


def fifo(bits=2, result="id", width=8, when="1"):
    """With a wrap bit in each pointer."""
    return f"""reg [{width - 1}:0] m [0:{2**bits - 1}]; reg [{bits}:0] w, r;
  assign ov = w != r, ir = (w ^ r) != {2**bits}, od = m[r[{bits - 1}:0]];
  always @(posedge clk)
    if (rst) begin w <= 0; r <= 0; end
    else begin
      if (iv && ir && {when}) begin m[w[{bits - 1}:0]] <= {result}; w <= w + 1; end
      if (ov && ordy) r <= r + 1;
    end"""


def counted_fifo(depth=3, width=8):
    return f"""reg [{width - 1}:0] m [0:{depth - 1}]; reg [3:0] w, r, n;
  assign ov = n != 0, ir = n != {depth}, od = m[r];
  wire put = iv && ir, get = ov && ordy;
  always @(posedge clk)
    if (rst) begin w <= 0; r <= 0; n <= 0; end
    else begin
      if (put) begin m[w] <= id; w <= w == {depth - 1} ? 0 : w + 1; end
      if (get) r <= r == {depth - 1} ? 0 : r + 1;
      n <= n + put - get;
    end"""


def pipeline(first="id", second="d1", width=8):
    """Two stages that stall together."""
    return f"""reg v1, v2; reg [{width - 1}:0] d1, d2;
  assign ov = v2, od = d2, ir = !v2 || ordy;
  always @(posedge clk)
    if (rst) begin v1 <= 0; v2 <= 0; end
    else if (ir) begin v1 <= iv; v2 <= v1; d1 <= {first}; d2 <= {second}; end"""


def ones_in_turn(width=8):
    return f"""reg busy, v; reg [{width - 1}:0] x, n;
  assign ir = !busy && !v, ov = v, od = n;
  always @(posedge clk)
    if (rst) begin busy <= 0; v <= 0; end
    else if (iv && ir) begin busy <= 1; x <= id; n <= 0; end
    else if (busy && x == 0) begin busy <= 0; v <= 1; end
    else if (busy) begin n <= n + x[0]; x <= x >> 1; end
    else if (ordy) v <= 0;"""


def halves_unbuffered():
    """Sends each half of a word, and takes the word only with the second."""
    return """reg high;
  assign ov = iv, od = high ? id[7:4] : id[3:0], ir = high && ordy;
  always @(posedge clk) if (rst) high <= 0; else if (ov && ordy) high <= !high;"""


def halves_buffered():
    return """reg [1:0] left; reg [7:0] d;
  assign ov = left != 0, od = d[3:0], ir = left == 0;
  always @(posedge clk)
    if (rst) left <= 0;
    else if (iv && ir) begin left <= 2; d <= id; end
    else if (ov && ordy) begin left <= left - 1; d <= d >> 4; end"""


JOIN_CHANNELS = ["av:ar:a", "bv:br:b", "ov:ordy:od"]
_JOIN = """module t(input clk, rst, av, bv, ordy, input [{top}:0] a, b,
  output ar, br, ov, output [{top}:0] od);
{body}
endmodule"""


def join_at_once(result="a + b", width=4):
    body = f"assign ov = av && bv, od = {result}, ar = ov && ordy, br = ar;"
    return _JOIN.format(top=width - 1, body=body)


def join_buffered(result="x + y", width=4):
    body = f"""reg hx, hy; reg [{width - 1}:0] x, y;
  assign ar = !hx, br = !hy, ov = hx && hy, od = {result};
  always @(posedge clk)
    if (rst || (ov && ordy)) begin hx <= 0; hy <= 0; end
    else begin if (av && ar) begin hx <= 1; x <= a; end if (bv && br) begin hy <= 1; y <= b; end end"""
    return _JOIN.format(top=width - 1, body=body)


FORK_CHANNELS = ["iv:ir:id", "ov:ordy:od", "pv:prdy:pd"]
_FORK_PORTS = ", output pv, input prdy, output [7:0] pd"


def fork_unbuffered():
    body = """reg so, sp;
  assign ov = iv && !so, pv = iv && !sp, od = id, pd = ~id, ir = (so || ordy) && (sp || prdy);
  always @(posedge clk)
    if (rst || (iv && ir)) begin so <= 0; sp <= 0; end
    else begin so <= so || (ov && ordy); sp <= sp || (pv && prdy); end"""
    return block(body, ports=_FORK_PORTS)


def fork_buffered(second="~d"):
    body = f"""reg o, p; reg [7:0] d;
  assign ov = o, pv = p, od = d, pd = {second}, ir = !o && !p;
  always @(posedge clk)
    if (rst) begin o <= 0; p <= 0; end
    else if (iv && ir) begin o <= 1; p <= 1; d <= id; end
    else begin if (ordy) o <= 0; if (prdy) p <= 0; end"""
    return block(body, ports=_FORK_PORTS)


START_CHANNELS = ["start:!busy:a,b", "done::y"]
_START = """module t(input clk, rst, start, input [{top}:0] a, b,
  output reg busy, done, output reg [{wide}:0] y);
{body}
endmodule"""


def product_at_once(width=4):
    body = """always @(posedge clk) begin
    busy <= 0; done <= !rst && start && !busy;
    y <= a * b;
  end"""
    return _START.format(top=width - 1, wide=2 * width - 1, body=body)


def product_in_turn(width=4):
    body = f"""reg [{2 * width - 1}:0] m; reg [{width - 1}:0] q;
  always @(posedge clk)
    if (rst) begin busy <= 0; done <= 0; end
    else if (!busy) begin done <= 0; if (start) begin busy <= 1; m <= a; q <= b; y <= 0; end end
    else if (q == 0) begin busy <= 0; done <= 1; end
    else begin if (q[0]) y <= y + m; m <= m << 1; q <= q >> 1; end"""
    return _START.format(top=width - 1, wide=2 * width - 1, body=body)
